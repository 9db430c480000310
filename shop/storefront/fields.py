"""Model fields for the amounts and rates that the owner sets."""

from decimal import Decimal
from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _


def price_field(label: Any, **options: Any) -> "models.DecimalField[Any, Any]":
    validators = [MinValueValidator(Decimal(0))]
    return models.DecimalField(
        label, max_digits=12, decimal_places=2, validators=validators, **options
    )


def percent_field(label: Any, **options: Any) -> "models.DecimalField[Any, Any]":
    validators = [MinValueValidator(Decimal(0)), MaxValueValidator(Decimal(100))]
    return models.DecimalField(
        label, max_digits=7, decimal_places=4, validators=validators, **options
    )


def region_field() -> "models.CharField[str, str]":
    hint = _("Optional: its code or name, such as NY or New York.")
    return models.CharField(
        _("region"), max_length=100, blank=True, default="", db_default="", help_text=hint
    )


def postcodes_field() -> "models.CharField[str, str]":
    hint = _("Optional: such as 35*; 51001; 52000...52999")
    return models.CharField(
        _("postcodes"), max_length=500, blank=True, default="", db_default="", help_text=hint
    )
