from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.template.defaultfilters import filesizeformat
from django.utils import timezone
from redis import RedisError

from analytics.logs import collector
from analytics.tasks import flush_views
from core.errors import Refusal
from project.backups import backup, upgrades
from project.backups.backup import back_up


class Command(BaseCommand):
    help = "Write the database, covers, books, analytics and keys to one archive (.tar.gz)."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **options: Any) -> None:
        if not MigrationRecorder(connection).applied_migrations():
            # Or a wrong BOOKHALL_HOME would replace a good archive with an empty one.
            raise Refusal(f"There is no site in {settings.HOME.path}. Is BOOKHALL_HOME right?")
        # A site of an earlier version is copied as it is, since that version may be running.
        if not upgrades.has_pending_migrations():
            with suppress(RedisError, OSError):  # The last minute's counts are not worth a backup.
                flush_views()
                collector.drain(collector.LAST_DRAIN_SECONDS)
        contents = back_up(settings.HOME, file)
        backup.record_backup(timezone.now())
        if file.is_file() and not file.is_relative_to("/dev"):
            size = filesizeformat(file.stat().st_size)
            self.stdout.write(f"{contents} written to {file} ({size}).")
