from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from core.tables.command import TableCommand
from social.imports.follows import COLUMNS, import_follows


class Command(TableCommand):
    help = "Import follows from a file with follower and followed, and optionally weight and since."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        order = parser.add_mutually_exclusive_group()
        order.add_argument("--day-first", action="store_true", help="01/02/2024 is in February")
        order.add_argument("--month-first", action="store_true", help="01/02/2024 is in January")

    def handle(self, *, file: Path, day_first: bool, month_first: bool, **options: Any) -> None:
        table = self.open(file, COLUMNS, ("follower", "followed"), options)
        with self.reading(table) as show_progress:
            counts = import_follows(
                table,
                day_first=day_first if day_first or month_first else None,
                skip=self.skip,
                show_progress=show_progress,
            )
        if counts.requested:
            self.stdout.write(f"Requests that await a private member: {counts.requested:,}.")
        self.stdout.write(
            f"{counts.added:,} added, {counts.unchanged:,} unchanged, {counts.skipped:,} skipped."
        )
        if not (counts.added or counts.requested or counts.unchanged):
            raise CommandError(f"{file} has no row that could be imported.")
