"""Text columns on whose equality MySQL, MariaDB and SQLite agree."""

from typing import Any

from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper


class ExactCharField(models.CharField[str, str]):
    """Equal only to the same characters. MySQL's default would equate é with e, or two emoji."""

    collations = {"mysql": "utf8mb4_bin"}

    def db_parameters(self, connection: BaseDatabaseWrapper) -> dict[str, Any]:
        collation = self.collations.get(connection.vendor)
        return {**super().db_parameters(connection), "collation": collation}


class CaselessCharField(ExactCharField):
    """ASCII text that keeps its letter case and is compared without it."""

    collations = {"mysql": "utf8mb4_general_ci", "sqlite": "NOCASE"}
