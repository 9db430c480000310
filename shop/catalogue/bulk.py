"""Bulk reads and writes in raw SQL. The ORM would take most of the import benchmark's time."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from operator import attrgetter
from typing import Any

from django.db import connection, connections
from django.db.models import Field, Model

from core import db
from core.batches import batched

LINKS_AT_ONCE = 20_000
KEYS_AT_ONCE = 900  # From 1,000, MariaDB turns the list into a temporary table.
ROWS_AT_ONCE = 100
# Every database driver takes values of these types without conversion.
NATIVE_TYPES = {str, int, float, bool, type(None)}


def select(
    model: type[Model], columns: Sequence[str], *, where: str, among: Collection[Any]
) -> list[Any]:
    """Like `filter(where__in=among).values_list(*columns)`, in no particular order."""
    rows: list[Any] = []
    for batch in batched(among, KEYS_AT_ONCE):
        rows += db.fetch(
            f"SELECT {_quoted(columns)} FROM {_table(model)} "
            f"WHERE {_quoted([where])} IN {db.placeholders(batch)}",
            *batch,
        )
    return rows


def insert_rows(rows: Sequence[Model]) -> None:
    """Like `bulk_create`, but the rows are not given their ids."""
    if not rows:
        return
    model = type(rows[0])
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    columns, placeholders = (
        _quoted(field.column for field in fields),
        ", ".join(["%s"] * len(fields)),
    )
    with connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {_table(model)} ({columns}) VALUES ({placeholders})",
            list(zip(*(_values(field, rows, add=True) for field in fields), strict=True)),
        )


def insert_links(
    model: type[Model], columns: Sequence[str], links: Iterable[tuple[int, ...]]
) -> None:
    """Inserts rows that consist of integers only."""
    numbers = f"({','.join(['%d'] * len(columns))})"  # %d lets nothing but a number through.
    for batch in batched(links, LINKS_AT_ONCE):
        values = ",".join([numbers % link for link in batch])
        db.execute(f"INSERT INTO {_table(model)} ({_quoted(columns)}) VALUES {values}")


def update_columns(changed: Iterable[tuple[Model, Sequence[str]]]) -> None:
    """Like `save(update_fields=...)` on each row."""
    by_field: dict[Any, list[Model]] = defaultdict(list)
    for row, names in changed:
        for name in names:
            by_field[row._meta.get_field(name)].append(row)
    for field, every_row in by_field.items():
        for rows in batched(every_row, ROWS_AT_ONCE):
            cases = " ".join(f"WHEN {row.pk:d} THEN %s" for row in rows)
            ids = ",".join(f"{row.pk:d}" for row in rows)
            db.execute(
                f"UPDATE {_table(field.model)} SET {_quoted([field.column])} = "
                f"CASE id {cases} END WHERE id IN ({ids})",
                *_values(field, rows, add=False),
            )


def _values(field: "Field[Any, Any]", rows: Sequence[Model], *, add: bool) -> list[Any]:
    database = connections[connection.alias]
    if type(field).pre_save is Field.pre_save:
        values: Iterable[Any] = map(attrgetter(field.attname), rows)
    else:
        values = (field.pre_save(row, add) for row in rows)
    return [v if type(v) in NATIVE_TYPES else field.get_db_prep_save(v, database) for v in values]


def _table(model: type[Model]) -> str:
    return connection.ops.quote_name(model._meta.db_table)


def _quoted(columns: Iterable[Any]) -> str:
    return ", ".join(map(connection.ops.quote_name, columns))
