"""What a restore makes sure of before it changes anything."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from django.apps import apps
from django.db import DEFAULT_DB_ALIAS
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.recorder import MigrationRecorder
from django.db.utils import ConnectionHandler

from analytics.traffic.folders import OWN_HOST
from core.errors import Refusal
from core.locks import locked
from project.backups import tables
from project.backups.archive import Reader
from project.backups.holding import ANALYTICS, FOLDERS, STORED, names_in
from project.backups.taking import ENV_FILE, SECRET_KEY, TABLES
from project.celery import app
from project.environment import sqlite
from project.home import Home
from project.launcher.service import Service

# A site that was only started, and looked at, has rows in these. They are no reason to refuse it.
FILLED_UNASKED = {
    *("auth_group", "auth_group_permissions", "auth_permission"),
    *("django_content_type", "django_migrations"),
    *("analytics_countedpage", "analytics_missedsearch", "analytics_savedbatch", "analytics_tally"),
    *("analytics_build", "analytics_day", "analytics_part", "analytics_run", "analytics_source"),
    *("messenger_bookmark", "shop_holdlock", "shop_phrase", "shop_stripeeventcursor"),
}
BROUGHT_IN = (*STORED, "analytics/imports", "analytics/logs/others")


def layout_of(archive: Reader) -> tables.Layout:
    """Refuses an archive that this version cannot load, or that would write outside the home."""
    manifest = archive.manifest
    try:
        layout = tables.layout_after(manifest.migrations)
    except tables.UnknownMigrations:
        raise archive.from_later_version() from None
    listed = {table: set(columns) for table, columns in manifest.columns.items()}
    if listed != {table: set(kinds) for table, kinds in layout.items()}:
        raise archive.damaged("its tables are not those of its migrations")
    for entry in archive.entries("Checking the contents"):
        if not _belongs(entry.name, layout):
            raise archive.damaged(f"{entry.name!r} has no place in a site")
    return layout


def _belongs(name: str, layout: tables.Layout) -> bool:
    first, *rest = name.split("/")
    if not rest:
        return name in (SECRET_KEY, ENV_FILE)
    if first == TABLES:
        return rest[0] in layout
    return first in FOLDERS and "\0" not in name and {"", ".", ".."}.isdisjoint(rest)


@contextmanager
def nothing_running(home: Home) -> Iterator[None]:
    """`up` cannot start meanwhile."""
    with locked(home.run / "up.lock", wait=False) as up_is_stopped:
        with locked(home.run / "servers.lease", wait=False) as is_only_command:
            names = "web", "worker", "short-worker"
            orphans = [name for name in names if Service(home, name).is_running()]
        if not up_is_stopped or not is_only_command or orphans:
            raise Refusal(f"Bookhall is running on {home.path}. Stop it, or use another home.")
        (home.run / "up.lock").write_text("a restore\n")
        yield


def require_no_other_machine(home: Home) -> None:
    if not home.has_private_redis and app.control.ping(timeout=3, limit=1):
        raise Refusal("A site is running on the Redis that REDIS_URL names. Stop it first.")


def require_no_files(home: Home) -> None:
    for folder in BROUGHT_IN:
        if name := next(names_in(home.shared, folder), None):
            raise _has_data(f"{home.shared / name} exists")


def require_own_visits(home: Home, database: BaseDatabaseWrapper) -> None:
    """Beside a database that was never set up, they are those of a site with another one."""
    was_on_sqlite = home.has_private_mysql and home.sqlite_file.exists()
    if not was_on_sqlite and not MigrationRecorder(database).has_table():
        raise _has_data(f"{home.shared / ANALYTICS} holds visits")


def require_no_sqlite_left_behind(home: Home) -> None:
    if home.has_private_mysql and not home.mysql_marker.exists() and home.sqlite_file.exists():
        databases = ConnectionHandler({DEFAULT_DB_ALIAS: sqlite(home.sqlite_file)})
        with closing(databases[DEFAULT_DB_ALIAS]) as database:
            require_no_rows(database)


def require_no_rows(database: BaseDatabaseWrapper) -> None:
    if table := table_in_use(database):
        raise _has_data(f"its database uses the table {table}")


def table_in_use(database: BaseDatabaseWrapper) -> str | None:
    """A table that holds data, or that is another program's."""
    ours = ("django_", *(f"{app.label}_" for app in apps.get_app_configs()))
    with database.cursor() as cursor:
        for table in sorted(set(database.introspection.table_names()) - FILLED_UNASKED):
            which = f"WHERE host <> '{OWN_HOST}'" if table == "analytics_site" else ""
            cursor.execute(f"SELECT 1 FROM {database.ops.quote_name(table)} {which} LIMIT 1")
            if cursor.fetchone() or not table.startswith(ours):
                return table
    return None


def _has_data(sign: str) -> Refusal:
    return Refusal(
        f"This site already has data: {sign}. Nothing was changed.\n"
        "Set BOOKHALL_HOME to a new folder, and DATABASE_URL, if you use it, to an empty database."
    )
