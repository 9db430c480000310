from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from core.tables.command import TableCommand
from social.imports.likes import COLUMNS, import_likes


class Command(TableCommand):
    help = "Import who likes which book, from a file with the columns member and sku."

    def handle(self, *, file: Path, **options: Any) -> None:
        table = self.open(file, COLUMNS, COLUMNS, options)
        with self.reading(table) as show_progress:
            counts = import_likes(table, skip=self.skip, show_progress=show_progress)
        self.stdout.write(
            f"{counts.added:,} added, {counts.unchanged:,} unchanged, {counts.skipped:,} skipped."
        )
        if not (counts.added or counts.unchanged):
            raise CommandError(f"{file} has no row that could be imported.")
