"""Text columns on whose equality MySQL, MariaDB and SQLite agree."""

from typing import Any, TypeVar

from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper

# What django-stubs lets a field be set to and read as.
Set = TypeVar("Set", contravariant=True)
Get = TypeVar("Get", covariant=True)


class ExactCharField(models.CharField[Set, Get]):
    """Equal only to the same characters. MySQL's default would equate é with e, or two emoji.

    MySQL still ignores trailing spaces, so values are stripped or hashed before they are stored.
    """

    collations = {"mysql": "utf8mb4_bin"}

    def db_parameters(self, connection: BaseDatabaseWrapper) -> dict[str, Any]:
        collation = self.collations.get(connection.vendor)
        return {**super().db_parameters(connection), "collation": collation}


class CaselessCharField(ExactCharField[Set, Get]):
    """ASCII text that keeps its letter case and is compared without it."""

    collations = {"mysql": "utf8mb4_general_ci", "sqlite": "NOCASE"}
