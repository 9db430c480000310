from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from core.batches import batched
from core.tables.command import TableCommand
from social.imports.likes import COLUMNS, LikesImport

ROWS_AT_ONCE = 5000


class Command(TableCommand):
    help = "Bring in who likes which book, from a file with the columns member and sku."

    def handle(self, *, file: Path, **options: Any) -> None:
        table, likes = self.open(file, COLUMNS, COLUMNS, options), LikesImport()
        added = unchanged = skipped = 0
        with self.reading(table) as reached_line:
            for rows in batched(table, ROWS_AT_ONCE):
                tally = likes.take(rows)
                for line, reason in tally.skipped:
                    self.skip(line, reason)
                added, unchanged = added + tally.added, unchanged + tally.unchanged
                skipped += len(tally.skipped)
                reached_line(rows[-1].line)
        self.stdout.write(f"{added:,} added, {unchanged:,} unchanged, {skipped:,} skipped.")
        if not (added or unchanged):
            raise CommandError(f"{file} has no row that could be imported.")
