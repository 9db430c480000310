"""Many rows in one call. Making a model and a query for each would be most of an import's time."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from django.db import connection, connections
from django.db.models import Model


def insert_links(model: type[Model], columns: Sequence[str], rows: Iterable[Sequence[int]]) -> None:
    quote = connection.ops.quote_name
    names, blanks = ", ".join(map(quote, columns)), ", ".join(["%s"] * len(columns))
    _execute(f"INSERT INTO {quote(model._meta.db_table)} ({names}) VALUES ({blanks})", list(rows))


def update_columns(changed: Iterable[tuple[Model, Sequence[str]]]) -> None:
    """As `save(update_fields=...)` on each. Django's `bulk_update` is slower than that."""
    groups = defaultdict(list)
    for row, names in changed:
        if names:
            groups[type(row), tuple(names)].append(row)
    database = connections[connection.alias]
    quote = database.ops.quote_name
    for (model, names), rows in groups.items():
        fields: list[Any] = [model._meta.get_field(name) for name in names]
        columns = ", ".join(f"{quote(field.column)} = %s" for field in fields)
        _execute(
            f"UPDATE {quote(model._meta.db_table)} SET {columns} WHERE id = %s",
            [
                [*(f.get_db_prep_save(f.pre_save(row, False), database) for f in fields), row.pk]
                for row in rows
            ],
        )


def _execute(statement: str, rows: Sequence[Sequence[Any]]) -> None:
    if rows:
        with connection.cursor() as cursor:
            cursor.executemany(statement, rows)
