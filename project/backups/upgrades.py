"""Migrates a home's database, after backing it up, and moves it from SQLite to MariaDB."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.db.models.signals import pre_migrate
from django.utils import timezone

from core.errors import Refusal
from core.files import locked
from project.backups import database
from project.backups.backup import back_up
from project.backups.database import Snapshot
from project.environment import sqlite
from project.home import Home


def upgrade_home(home: Home) -> None:
    with locked(home.shared / "schema.lock"):
        home.require_whole()
        if home.has_private_mysql and not home.mysql_marker.exists():
            _move_to_mysql(home)
        with copy_before_migrating(home):
            migrate()


def has_pending_migrations() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def migrate() -> None:
    if has_pending_migrations():
        call_command("migrate", interactive=False, verbosity=0)


def remember_mysql(home: Home) -> None:
    home.mysql_marker.write_text("This home keeps its data in the private MariaDB in mysql/.\n")


def _move_to_mysql(home: Home) -> None:
    """Until the marker is written the home is still on SQLite, so this can be interrupted."""
    has_data, begun = home.sqlite_file.exists(), home.path / "moving-to-mysql"
    if has_data:
        if not begun.exists() and database.table_in_use(connection):
            raise Refusal(
                f"{home.path} has data in both SQLite and MariaDB. Nothing was changed.\n"
                f"Move the one that you do not want out of it: {home.sqlite_file.name}, or mysql/."
            )
        begun.touch()
        print("Moving this site from SQLite to MariaDB.", file=sys.stderr)
        with closing(Snapshot(sqlite(home.sqlite_file))) as source, closing(source.parts()) as rows:
            database.load_database(source.manifest(), source.layout, rows)
    remember_mysql(home)
    begun.unlink(missing_ok=True)
    if has_data:
        home.sqlite_file.rename(home.path / "before-mysql.sqlite3")


PREFIX = "before-migrating-"


@contextmanager
def copy_before_migrating(home: Home) -> Iterator[None]:
    """If `migrate` runs inside this and finds work, it first backs the site up.

    A retry after a failure takes no second copy, which would be of a half-migrated database.
    """
    folder = home.shared / "backups"
    unfinished = folder / "migrating"

    def before(plan: Sequence[object], **_: Any) -> None:
        if plan and not unfinished.exists():
            folder.mkdir(exist_ok=True)
            if settings.UPGRADE_COPIES and MigrationRecorder(connection).applied_migrations():
                _copy(home, folder)
            unfinished.touch()

    pre_migrate.connect(before)
    try:
        yield
    finally:
        pre_migrate.disconnect(before)
    unfinished.unlink(missing_ok=True)


def _copy(home: Home, folder: Path) -> None:
    file = folder / f"{PREFIX}{timezone.now():%Y%m%d-%H%M%S}.tar.gz"
    print(f"Before migrating, copying this site to {file}", file=sys.stderr)
    for draft in folder.glob(".export-*"):  # Of a copy that was killed.
        draft.unlink()
    try:
        back_up(home, file)
    except Refusal as refusal:
        raise Refusal(
            f"{refusal}\nNothing was migrated. BOOKHALL_UPGRADE_COPIES=0 goes on without a copy."
        ) from refusal
    earlier = sorted(set(folder.glob(f"{PREFIX}*.tar.gz")) - {file}, reverse=True)
    for old in earlier[settings.UPGRADE_COPIES - 1 :]:
        old.unlink()
