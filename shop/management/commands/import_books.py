from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from shop.imports.columns import COLUMNS, field_called
from shop.imports.command import ImportCommand
from shop.imports.models import BookImport, Outcome, StockMode
from shop.imports.readers import open_catalogue
from shop.imports.services import QUESTIONS, import_now

ANSWERS = {
    "columns": "Say which it is, as in --column 'Titel=title'.",
    "stock": "Say which, with --stock set (a count), --stock add (a delivery) or --stock keep.",
}


class Command(ImportCommand):
    help = "Add or update books from a table, a Shopify or WooCommerce export, or an ONIX feed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--dry-run", action="store_true", help="report, and change nothing")
        parser.add_argument(
            "--stock",
            choices=[mode for mode in StockMode.values if mode],
            default=StockMode.AUTO,
            help="whether a quantity is a count (set), a delivery (add), or ignored (keep)",
        )
        parser.add_argument(
            "--column",
            action="append",
            default=[],
            metavar="HEADING=FIELD",
            help="what a column holds; with no field, it is not used",
        )
        parser.add_argument(
            "--covers", action="store_true", help="let the worker download the covers it links to"
        )

    def handle(self, *, file: Path, dry_run: bool, verbosity: int, **options: Any) -> None:
        columns = [_read_column(text) for text in options["column"]]
        catalogue = open_catalogue(file, options["encoding"], options["sheet"], columns=columns)
        for heading, _field in columns:
            if not catalogue.table or heading not in catalogue.table.labels:
                raise CommandError(f"{file} has no column called {heading!r}.")
        if catalogue.kind:
            self.say(f"The file is {catalogue.kind}.")
        for note in catalogue.notes:
            self.say(note)
        if catalogue.table:
            self.describe(catalogue.table)
        with self.progress(catalogue.line_count) as reached_line:
            job = import_now(
                catalogue,
                reached_line,
                is_confirmed=not dry_run,
                stock_mode=options["stock"],
                fetches_covers=options["covers"],
            )
        try:
            self.report(job, verbosity)
        finally:
            if not (job.steps.exists() or job.covers.exists()):
                job.delete()

    def report(self, job: BookImport, verbosity: int) -> None:
        if question := job.preview.get("question"):
            raise CommandError(f"{QUESTIONS[question] % {'file': job.name}} {ANSWERS[question]}")
        self.list_remarks(job, set(Outcome), verbosity)
        if repeats := job.preview.get("repeats"):
            self.say(repeats)
        if job.unlisted:
            self.say(f"Added but not listed, so hidden from shoppers: {job.unlisted:,}.")
        if job.cover_count and job.fetches_covers and job.is_confirmed:
            self.say(f"The worker will download {job.cover_count:,} covers.")
        elif job.cover_count:
            self.say(f"It links to {job.cover_count:,} covers, which --covers downloads.")
        if job.can_be_undone:
            self.say(f"To take it back: bookhall undo_import {job.pk}")
        self.say(
            f"{'Dry run, nothing saved: ' * (not job.is_confirmed)}{job.added:,} added, "
            f"{job.updated:,} updated, {job.unchanged:,} unchanged, {job.skipped:,} skipped."
        )
        self.check_ended(job)
        if not (job.added or job.updated or job.unchanged):
            raise CommandError(f"{job.name} has no row that could be imported.")


def _read_column(text: str) -> tuple[str, str]:
    heading, _sign, name = text.rpartition("=")
    if not heading or (name and not field_called(name)):
        raise CommandError(f"Write --column HEADING=FIELD, with one of: {', '.join(COLUMNS)}.")
    return heading, field_called(name)
