"""How a follow's weight decays. It halves every `HALF_LIFE`, without any row being rewritten.

A follow stores its strength: log2(weight) plus the time of the last contact, in half-lives. Since
all weights decay alike, ordering by strength is the same as ordering by today's weight.
"""

from datetime import datetime, timedelta
from math import log2
from typing import Any

from django.db import connection, models

# Stored strengths depend on it: a change needs a migration.
HALF_LIFE = timedelta(days=90)


def half_lives(moment: datetime) -> float:
    return moment.timestamp() / HALF_LIFE.total_seconds()


def half_lives_in_sql(column: str) -> str:
    """As `half_lives`, to about a second. Reading thousands of datetimes would be slower."""
    if connection.vendor == "sqlite":
        seconds = f"(julianday({column}) - julianday('1970-01-01')) * 86400"
    else:
        seconds = f"TIMESTAMPDIFF(SECOND, '1970-01-01', {column})"
    return f"{seconds} / {HALF_LIFE.total_seconds():e}"


def strength_of(weight: float, active_at: datetime) -> float:
    return log2(weight) + half_lives(active_at)


def weight_at(moment: datetime, strength: float) -> float:
    return float(f"{2 ** (strength - half_lives(moment)):.4g}")


class StrengthField(models.FloatField[float, float]):
    """Computed from `weight` and `active_at` by `save` and `bulk_create`."""

    def pre_save(self, model_instance: Any, add: bool) -> float:
        strength = strength_of(model_instance.weight, model_instance.active_at)
        setattr(model_instance, self.attname, strength)
        return strength


class FirstStrengthField(models.FloatField[float, float]):
    """The strength that a follow began with, which no message or like changes."""

    def pre_save(self, model_instance: Any, add: bool) -> float:
        if add:
            strength = strength_of(model_instance.weight, model_instance.since)
            setattr(model_instance, self.attname, strength)
        return float(getattr(model_instance, self.attname))
