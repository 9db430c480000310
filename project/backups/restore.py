"""Restores an archive into an empty home, after checking both."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.recorder import MigrationRecorder
from django.db.utils import ConnectionHandler
from django.utils import timezone
from redis import Redis, RedisError

from analytics.visits.models import Site
from analytics.visits.services import discard_build
from core import hold
from core.batches import batched
from core.errors import Refusal
from core.files import locked, replacing
from core.jobs import JobStatus
from core.progress import progress_bar
from core.redis.keys import DECLARED
from project.backups import backup, database, upgrades
from project.backups.archive import Entry, Manifest, Reader
from project.backups.backup import ENV_FILE, SECRET_KEY, TABLES, back_up
from project.backups.database import table_in_use
from project.backups.files import ANALYTICS, FOLDERS, STORAGE_FOLDERS, files_in
from project.celery import app
from project.environment import sqlite
from project.home import Home
from project.launcher.servers import private_servers
from project.launcher.service import Service
from shop.orders.models import Order
from shop.search import phrases

SPARE_NUMBERS = 1000


def restore(home: Home, file: Path, *, migrate: bool = True) -> Manifest:
    if not file.is_file():
        raise Refusal(f"There is no file {file}.")
    try:
        with ExitStack() as stack:
            progress = stack.enter_context(progress_bar())
            archive = Reader(file, stack.enter_context(file.open("rb")), progress)
            layout = check_archive(archive)
            stack.enter_context(nothing_running(home))
            stack.enter_context(locked(home.shared / "schema.lock"))
            if not home.restore_marker.exists():
                require_no_files(home)
            require_no_sqlite_left_behind(home)
            stack.enter_context(private_servers(home))
            stack.callback(connections.close_all)
            require_no_other_machine(home)
            redis = stack.enter_context(_connect_to_redis(settings.REDIS_URL))
            redis.ping()

            _begin_restore(home)
            _clear_redis(redis)
            hold.begin()
            database.load_database(
                _skip_order_numbers(archive.manifest), layout, _unpack(archive, home)
            )
            if migrate:
                upgrades.migrate()
                _resume_work()
            # A new machine may lack the nightly job, and this archive is the last until it runs.
            backup.record_backup(datetime.fromisoformat(archive.manifest.made_at))
            os.sync()
            home.restore_marker.unlink()
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        raise Refusal(f"Cannot restore {file}: {place}{error.strerror}.") from error
    return archive.manifest


def _skip_order_numbers(manifest: Manifest) -> Manifest:
    """Buyers, banks and Stripe know the numbers of orders that were placed after the backup.

    So we skip one number for each second since the backup. A later restore skips further still.
    """
    table, age = Order._meta.db_table, timezone.now() - datetime.fromisoformat(manifest.made_at)
    last = manifest.last_ids.get(table, 0) + SPARE_NUMBERS + max(int(age.total_seconds()), 0)
    skipped = {table: last} if table in manifest.columns else {}
    return replace(manifest, last_ids=manifest.last_ids | skipped)


def _connect_to_redis(url: str) -> Redis:
    """The site's own client gives up within a second, which a busy machine can take."""
    return Redis.from_url(url, socket_timeout=30, socket_connect_timeout=5)


def _begin_restore(home: Home) -> None:
    """The marker keeps other commands off a half-filled site, and lets a restore begin again.

    It names the database, so that a second attempt never empties another one.
    """
    database = "{HOST}:{PORT}/{NAME}".format_map(connection.settings_dict)
    if not home.restore_marker.exists() or home.restore_marker.read_text() != database:
        require_no_rows(connection)
    if not home.restore_marker.exists():
        _back_up_visits(home)
    with replacing(home.restore_marker) as marker:
        marker.write(database.encode())
    if home.has_private_mysql:
        upgrades.remember_mysql(home)
    for folder in FOLDERS:
        for name in files_in(home.shared, folder):
            (home.shared / name).unlink()
    shutil.rmtree(settings.MODEL_FOLDER, ignore_errors=True)  # It would pass as up to date.


def _back_up_visits(home: Home) -> None:
    """An empty shop may have logged visits. They do not stop a restore, but they are saved."""
    if any(files_in(home.shared, ANALYTICS)):
        require_own_visits(home, connection)
        file = home.shared / "backups" / f"before-restoring-{timezone.now():%Y%m%d-%H%M%S}.tar.gz"
        file.parent.mkdir(exist_ok=True)
        back_up(home, file)
        print(f"This home had logged some visits. They are kept in {file}", file=sys.stderr)


def _unpack(archive: Reader, home: Home) -> Iterator[tuple[str, bytes]]:
    """Gives the tables' rows, and puts each file in its place."""
    for entry in archive.entries("Restoring"):
        first, *rest = entry.name.split("/")
        if first == TABLES:
            yield rest[0], entry.content.read()
        elif first in FOLDERS:
            _write_file(entry, home.shared / entry.name)
        else:
            folder = home.path if entry.name == ENV_FILE else home.shared
            with replacing(folder / entry.name, mode=0o600) as secret:
                shutil.copyfileobj(entry.content, secret)
    if not os.environ.get("BOOKHALL_SECRET_KEY"):  # For the migrations that follow.
        settings.SECRET_KEY = (home.shared / SECRET_KEY).read_text()


def _write_file(entry: Entry, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        shutil.copyfileobj(entry.content, file)
    os.utime(path, ns=(entry.written_ns, entry.written_ns))


def _clear_redis(redis: Redis) -> None:
    """Deletes what an earlier site left in Redis. Derived keys are rebuilt when next read."""
    import_module(settings.ROOT_URLCONF)  # It leads to every key's declaration.
    ours = tuple(key.prefix.encode() for key in DECLARED.values())
    names = (name for name in redis.scan_iter(count=1000) if name.startswith(ours))
    for batch in batched(names, 1000):
        redis.unlink(*batch)
    caches: dict[str, Any] = settings.CACHES
    with _connect_to_redis(caches["default"]["LOCATION"]) as cache:
        cache.flushdb()


def _resume_work() -> None:
    with suppress(RedisError):  # Beat does it too.
        phrases.refill_prefix_sets()
    # The work folder of an unfinished build is not in the archive.
    for site in Site.objects.filter(build__status=JobStatus.WORKING):
        discard_build(site)


IMPORTED_FOLDERS = (*STORAGE_FOLDERS, "analytics/imports", "analytics/logs/others")


def check_archive(archive: Reader) -> database.Layout:
    """Refuses an archive that this version cannot load, or that would write outside the home."""
    manifest = archive.manifest
    try:
        layout = database.layout_after(manifest.migrations)
    except database.UnknownMigrations:
        raise archive.from_later_version() from None
    listed = {table: set(columns) for table, columns in manifest.columns.items()}
    if listed != {table: set(kinds) for table, kinds in layout.items()}:
        raise archive.damaged("its tables are not those of its migrations")
    for entry in archive.entries("Checking the contents"):
        if not _belongs(entry.name, layout):
            raise archive.damaged(f"{entry.name!r} has no place in a site")
    return layout


def _belongs(name: str, layout: database.Layout) -> bool:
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
    for folder in IMPORTED_FOLDERS:
        if name := next(files_in(home.shared, folder), None):
            raise _not_empty(f"{home.shared / name} exists")


def require_own_visits(home: Home, database: BaseDatabaseWrapper) -> None:
    """Visits beside a database that was never set up belong to another site."""
    was_on_sqlite = home.has_private_mysql and home.sqlite_file.exists()
    if not was_on_sqlite and not MigrationRecorder(database).has_table():
        raise _not_empty(f"{home.shared / ANALYTICS} holds visits")


def require_no_sqlite_left_behind(home: Home) -> None:
    if home.has_private_mysql and not home.mysql_marker.exists() and home.sqlite_file.exists():
        databases = ConnectionHandler({DEFAULT_DB_ALIAS: sqlite(home.sqlite_file)})
        with closing(databases[DEFAULT_DB_ALIAS]) as database:
            require_no_rows(database)


def require_no_rows(database: BaseDatabaseWrapper) -> None:
    if table := table_in_use(database):
        raise _not_empty(f"its database uses the table {table}")


def _not_empty(sign: str) -> Refusal:
    return Refusal(
        f"This site already has data: {sign}. Nothing was changed.\n"
        "Set BOOKHALL_HOME to a new folder, and DATABASE_URL, if you use it, to an empty database."
    )
