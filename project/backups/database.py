"""Reads a database's rows into an archive, and loads them back into any kind of database."""

import json
import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cached_property
from importlib import import_module
from typing import Any, cast

from django.apps import apps
from django.apps.registry import Apps
from django.db import DEFAULT_DB_ALIAS, DataError, IntegrityError, connection, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.utils import ConnectionHandler
from django.utils import timezone

from analytics.logs.files import OWN_HOST
from core.db import execute, fetch
from core.errors import Refusal
from project.backups.archive import Manifest

# Each table's columns, with the name of Django's field for each.
Layout = dict[str, dict[str, str]]
Converters = dict[str, Callable[[Any], Any]]

WRITERS: Converters = {
    "BinaryField": lambda value: b64encode(value).decode(),
    "UUIDField": lambda value: str(value).replace("-", ""),  # Only MariaDB has the dashes.
}
READERS: Converters = {"BinaryField": b64decode}
# `str` of a date, a time or a decimal is what Django stores in SQLite, and MySQL reads it too.
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode


class UnknownMigrations(Exception):
    pass


def _models_after(migrations: Collection[str]) -> Apps:
    """Each migration is named as `app.name`."""
    loader = MigrationLoader(None)
    known = {".".join(key): key for key in loader.graph.nodes}
    if not known.keys() >= set(migrations):
        raise UnknownMigrations
    state = loader.graph.make_state([known[name] for name in migrations], real_apps=set())
    return cast(Apps, state.apps)


def layout_after(migrations: Collection[str]) -> Layout:
    return {
        model._meta.db_table: {
            str(field.column): _field_type(field) for field in model._meta.local_fields
        }
        for model in _models_after(migrations).get_models(include_auto_created=True)
        if not model._meta.proxy
    }


def _field_type(field: Any) -> str:
    return _field_type(field.target_field) if field.is_relation else str(field.get_internal_type())


def to_lines(rows: Sequence[Sequence[Any]], kinds: Iterable[str]) -> bytes:
    """A JSON array on a line for each row, as a driver gives it."""
    return "".join([f"{_encode(row)}\n" for row in _converted(rows, kinds, WRITERS)]).encode()


def from_lines(lines: bytes, kinds: Iterable[str]) -> Sequence[Sequence[Any]]:
    return _converted(json.loads(b"[%b]" % b",".join(lines.splitlines())), kinds, READERS)


def _converted(
    rows: Sequence[Sequence[Any]], kinds: Iterable[str], converters: Converters
) -> Sequence[Sequence[Any]]:
    for place, kind in enumerate(kinds):
        if convert := converters.get(kind):
            rows = [
                row
                if row[place] is None
                else (*row[:place], convert(row[place]), *row[place + 1 :])
                for row in rows
            ]
    return rows


ROWS_AT_ONCE = 50
PART_BYTES = 2 * 1024 * 1024


class Snapshot:
    """Reads a database as it was at one moment, on its own connection. Writers do not wait."""

    def __init__(self, database: dict[str, Any]) -> None:
        self._connection = ConnectionHandler({DEFAULT_DB_ALIAS: {**database}})[DEFAULT_DB_ALIAS]
        self._made_at = timezone.now()
        if self._connection.vendor == "sqlite":
            self._fetch("BEGIN DEFERRED")  # The first read fixes the moment.
        else:
            self._fetch("SET SESSION net_write_timeout = 3600")  # The archive's disk may stall.
            self._fetch("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            self._fetch("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
        self.migrations: list[str] = []
        if "django_migrations" in self._connection.introspection.table_names():
            applied = self._fetch("SELECT app, name FROM django_migrations ORDER BY id")
            self.migrations = [".".join(each) for each in applied]

    def close(self) -> None:
        self._connection.close()

    @cached_property
    def layout(self) -> Layout:
        try:
            return layout_after(self.migrations)
        except UnknownMigrations:
            raise Refusal("A later version of Bookhall has migrated this site. Use that.") from None

    def manifest(self) -> Manifest:
        columns = {table: list(kinds) for table, kinds in self.layout.items()}
        last_ids = {table: last for table in columns if (last := self._last_id(table))}
        made_at = self._made_at.isoformat(timespec="seconds")
        return Manifest(made_at, self.migrations, columns, last_ids)

    def count(self) -> int:
        quoted = map(self._connection.ops.quote_name, self.layout)
        return sum(self._fetch(f"SELECT COUNT(*) FROM {table}")[0][0] for table in quoted)

    def parts(self) -> Generator[tuple[str, bytes], None, None]:
        """Each table's name with some of its rows, as lines, until all are given."""
        for table, kinds in self.layout.items():
            part = bytearray()
            for rows in self._rows(table):
                part += to_lines(rows, kinds.values())
                if len(part) >= PART_BYTES:
                    yield table, bytes(part)
                    part.clear()
            if part:
                yield table, bytes(part)

    def _rows(self, table: str) -> Iterator[list[Any]]:
        quote = self._connection.ops.quote_name
        # MySQL's usual cursor would hold the whole table.
        is_mysql = self._connection.vendor == "mysql"
        kind = [import_module("MySQLdb.cursors").SSCursor] if is_mysql else []
        with (
            self._connection.wrap_database_errors,
            closing(self._connection.connection.cursor(*kind)) as cursor,
        ):
            cursor.execute(
                f"SELECT {', '.join(map(quote, self.layout[table]))} FROM {quote(table)}"
            )
            while rows := cursor.fetchmany(ROWS_AT_ONCE):
                yield rows

    def _last_id(self, table: str) -> int:
        """Without it, the ids of deleted rows would be given out again."""
        if self._connection.vendor == "sqlite":
            return int(dict(self._fetch("SELECT name, seq FROM sqlite_sequence")).get(table, 0))
        # MySQL's information_schema is cached, and can be one short after a restart.
        [(_, definition)] = self._fetch(
            f"SHOW CREATE TABLE {self._connection.ops.quote_name(table)}"
        )
        found = re.search(r" AUTO_INCREMENT=(\d+)", definition)
        return int(found[1]) - 1 if found else 0

    def _fetch(self, sql: str) -> list[Any]:
        with self._connection.cursor() as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall())


def load_database(manifest: Manifest, layout: Layout, parts: Iterable[tuple[str, bytes]]) -> None:
    """Fills the site's database from a snapshot or an archive, at that one's migrations.

    It drops every table first, so it can be run again after an interruption.
    """
    quote = connection.ops.quote_name
    with connection.constraint_checks_disabled():
        for table in connection.introspection.table_names():
            execute(f"DROP TABLE {quote(table)}")
    _create_tables(manifest.migrations)
    with connection.constraint_checks_disabled():
        for table, lines in parts:
            _insert(table, {name: layout[table][name] for name in manifest.columns[table]}, lines)
    for table, last_id in manifest.last_ids.items():
        _set_next_id(table, last_id)
    if connection.vendor == "mysql" and layout:  # Its planner still thinks the tables are empty.
        fetch(f"ANALYZE TABLE {', '.join(map(quote, layout))}")


def _create_tables(migrations: Collection[str]) -> None:
    """Creates each table as the migrations would leave it, which is much quicker than they are."""
    with connection.schema_editor() as editor:
        for model in _models_after(migrations).get_models():
            if not model._meta.proxy:
                editor.create_model(model)
    recorder = MigrationRecorder(connection)
    recorder.ensure_schema()
    recorder.migration_qs.bulk_create(
        recorder.Migration(app=app, name=name) for app, name in (m.split(".") for m in migrations)
    )


def _insert(table: str, kinds: dict[str, str], lines: bytes) -> None:
    quote = connection.ops.quote_name
    columns, blanks = ", ".join(map(quote, kinds)), ", ".join(["%s"] * len(kinds))
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.executemany(
                f"INSERT INTO {quote(table)} ({columns}) VALUES ({blanks})",
                from_lines(lines, kinds.values()),
            )
    except (DataError, IntegrityError) as error:  # SQLite, for one, lets any text be too long.
        raise Refusal(f"This database refuses a row of {table}: {error.args[-1]}") from error


def _set_next_id(table: str, last_id: int) -> None:
    if connection.vendor == "mysql":
        execute(f"ALTER TABLE {connection.ops.quote_name(table)} AUTO_INCREMENT = {last_id + 1:d}")
    else:
        execute("DELETE FROM sqlite_sequence WHERE name = %s", table)
        execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", table, last_id)


# A site that was only started and looked at has rows in these, and still counts as empty.
AUTO_FILLED_TABLES = {
    *("auth_group", "auth_group_permissions", "auth_permission"),
    *("django_content_type", "django_migrations"),
    *("analytics_countedpage", "analytics_missedsearch", "analytics_savedbatch", "analytics_tally"),
    *("analytics_build", "analytics_day", "analytics_part", "analytics_run", "analytics_source"),
    *("messenger_bookmark", "messenger_remindercursor"),  # The first is its name in older homes.
    *("shop_holdlock", "shop_phrase", "shop_stripeeventcursor"),
}


def table_in_use(database: BaseDatabaseWrapper) -> str | None:
    """A table that holds data, or that is another program's."""
    ours = ("django_", *(f"{app.label}_" for app in apps.get_app_configs()))
    with database.cursor() as cursor:
        for table in sorted(set(database.introspection.table_names()) - AUTO_FILLED_TABLES):
            which = f"WHERE host <> '{OWN_HOST}'" if table == "analytics_site" else ""
            cursor.execute(f"SELECT 1 FROM {database.ops.quote_name(table)} {which} LIMIT 1")
            if cursor.fetchone() or not table.startswith(ours):
                return table
    return None
