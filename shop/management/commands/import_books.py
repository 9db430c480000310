import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from core.tables.command import TableCommand
from shop.imports.batches import Remark
from shop.imports.models import StockMode
from shop.imports.rows import open_catalogue
from shop.imports.services import import_books

LINES_SHOWN = 10


class Command(TableCommand):
    help = "Add or update books from a CSV or TSV file, or a workbook."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--dry-run", action="store_true", help="report, and change nothing")
        parser.add_argument(
            "--stock",
            choices=[mode for mode in StockMode.values if mode],
            default=StockMode.AUTO,
            help="whether a quantity is a count (set), a delivery (add), or ignored (keep)",
        )

    def handle(self, *, file: Path, dry_run: bool, verbosity: int, **options: Any) -> None:
        table = open_catalogue(file, options["encoding"], options["sheet"])
        with self.reading(table) as reached_line:
            report = import_books(
                table, dry_run=dry_run, stock_mode=options["stock"], reached_line=reached_line
            )
        shown = sys.maxsize if verbosity > 1 else LINES_SHOWN
        for line, text in report.changes[:shown]:
            self.say(f"Line {line} changes {text}")
        if more := len(report.changes[shown:]):
            self.stdout.write(f"{more:,} more books change. -v 2 lists them all.")
        self.list_remarks("taken without one cell", report.warnings[:shown])
        if more := len(report.warnings[shown:]):
            self.stdout.write(f"{more:,} more cells were left out. -v 2 lists them all.")
        self.list_remarks("skipped", report.skipped)
        if skus := report.restocked_while_ordered.values():
            self.stdout.write(
                "The file sets the stock of books that have copies set aside for open orders. "
                f"Check that it does not count those copies: {', '.join(skus)}"
            )
        self.stdout.write(
            f"{'Dry run, nothing saved: ' * dry_run}{report.added:,} added, "
            f"{report.updated:,} updated, {report.unchanged:,} unchanged, "
            f"{len(report.skipped):,} skipped."
        )
        if not (report.added or report.updated or report.unchanged):
            raise CommandError(f"{file} has no row that could be imported.")

    def list_remarks(self, outcome: str, remarks: list[Remark]) -> None:
        for line, text in remarks:
            self.say(f"Line {line} {outcome}: {text}")
