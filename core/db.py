"""Database helpers: retried transactions, portable text fields, subqueries and raw SQL."""

import logging
import random
import time
from collections.abc import Callable, Sized
from datetime import datetime
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import django_stubs_ext
from django.db import (
    IntegrityError,
    InterfaceError,
    OperationalError,
    connection,
    models,
    transaction,
)
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Expression, F, Func, IntegerField, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils.translation import gettext as _
from redis import RedisError

from core.errors import Conflict
from core.redis.repair import repair_request

logger = logging.getLogger(__name__)

Params = ParamSpec("Params")
Result = TypeVar("Result")

# A deadlock, a lock wait that timed out, and a row that another writer inserted first.
RETRYABLE_ERRORS = {1213, 1205, 1062}
CONNECTION_LOST = {2006, 2013}
# A row that the write refers to was deleted after it was read: in MySQL, and in SQLite.
PARENT_DELETED = {1452, "FOREIGN KEY constraint failed"}
ATTEMPTS = 5


def atomic_write(write: Callable[Params, Result]) -> Callable[Params, Result]:
    """`transaction.atomic`, run again if it loses a race in MySQL.

    Only the outermost transaction can be repeated; an inner one passes the error up.
    """

    @wraps(write)
    def retrying(*args: Params.args, **kwargs: Params.kwargs) -> Result:
        retries = 0 if connection.in_atomic_block else ATTEMPTS - 1
        while True:
            try:
                with transaction.atomic():
                    return write(*args, **kwargs)
            except (OperationalError, IntegrityError) as error:
                if error.args[0] in PARENT_DELETED and not connection.in_atomic_block:
                    raise Conflict(_("Something that this needs has just been deleted.")) from error
                if error.args[0] in CONNECTION_LOST:  # Perhaps after the commit was made.
                    repair_request.start()
                if not retries or error.args[0] not in RETRYABLE_ERRORS:
                    raise
            retries -= 1
            time.sleep(random.uniform(0, 0.05))

    return retrying


def after_commit(
    effect: Callable[Params, object], *args: Params.args, **kwargs: Params.kwargs
) -> None:
    """Change Redis once SQL has committed. If that fails, the write stands and a repair runs."""

    def run() -> None:
        try:
            effect(*args, **kwargs)
        except (RedisError, OperationalError, InterfaceError) as error:
            logger.warning("Redis missed %s: %s", effect.__qualname__, error)
            repair_request.start()

    transaction.on_commit(run, robust=True)


# Makes `CharField` generic. The launcher imports this module before the settings, which do it too.
django_stubs_ext.monkeypatch()

# What django-stubs lets a field be set to and read as.
Set = TypeVar("Set", contravariant=True)
Get = TypeVar("Get", covariant=True)


class ExactCharField(models.CharField[Set, Get]):
    """Compared exactly on every database. MySQL's default would equate é with e, or two emoji.

    MySQL still ignores trailing spaces, so values are stripped or hashed before they are stored.
    """

    collations = {"mysql": "utf8mb4_bin"}

    def db_parameters(self, connection: BaseDatabaseWrapper) -> dict[str, Any]:
        collation = self.collations.get(connection.vendor)
        return {**super().db_parameters(connection), "collation": collation}


class CaselessCharField(ExactCharField[Set, Get]):
    """ASCII text that keeps its letter case and is compared without it."""

    collations = {"mysql": "utf8mb4_general_ci", "sqlite": "NOCASE"}


def sum_of(rows: QuerySet[Any], amount: Expression | F) -> Coalesce:
    total = Func(amount, function="SUM", output_field=IntegerField())
    return Coalesce(Subquery(rows.order_by().values(total=total)), 0)


def count_of(rows: QuerySet[Any]) -> Subquery:
    count = Func("pk", function="COUNT", output_field=IntegerField())
    return Subquery(rows.order_by().values(count=count))


def fetch(sql: str, *params: object) -> list[tuple[Any, ...]]:
    """Raw SQL, for the few paths where building a query takes longer than running it."""
    with connection.cursor() as cursor:
        cursor.execute(sql, _adapted(params))
        return list(cursor.fetchall())


def execute(sql: str, *params: object) -> int:
    """Returns how many rows it matched."""
    with connection.cursor() as cursor:
        cursor.execute(sql, _adapted(params))
        return int(cursor.rowcount)


def placeholders(values: Sized) -> str:
    """Goes after IN. With no values, it matches nothing."""
    return f"({', '.join(['%s'] * len(values)) or 'NULL'})"


def for_update(select: str) -> str:
    """SQLite has no row locks: a transaction there holds the whole database."""
    return f"{select} FOR UPDATE" if connection.features.has_select_for_update else select


def force_index(name: str) -> str:
    """Goes after a table's name. MySQL can take longer to choose an index than to read it."""
    return f"FORCE INDEX ({name})" if connection.vendor == "mysql" else ""


def _adapted(params: tuple[object, ...]) -> list[Any]:
    adapt = connection.ops.adapt_datetimefield_value
    return [adapt(value) if isinstance(value, datetime) else value for value in params]
