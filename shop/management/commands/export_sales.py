"""The command that writes the sales export to a file."""

from argparse import ArgumentParser
from datetime import date
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.utils import timezone

from core.files import replacing
from core.tables.writer import FORMATS
from shop.desk.sales import LAYOUTS, DateRange, write_sales


def day(text: str) -> date:
    return date.fromisoformat(text)  # argparse names this function when it refuses a value.


class Command(BaseCommand):
    help = "Write the sales and refunds of a span of days, in the shop's time zone."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="ends in .csv, .tsv or .xlsx")
        parser.add_argument(
            "--from",
            dest="first",
            type=day,
            metavar="YYYY-MM-DD",
            help="by default, the first of the last day's month",
        )
        parser.add_argument(
            "--to", dest="last", type=day, metavar="YYYY-MM-DD", help="included; by default today"
        )
        parser.add_argument("--by", choices=list(LAYOUTS), default="order", help="one row for each")

    def handle(
        self, *, file: Path, first: date | None, last: date | None, by: str, **options: Any
    ) -> None:
        format = file.suffix.lower().removeprefix(".")
        if format not in FORMATS:
            raise CommandError("The file's name must end in .csv, .tsv or .xlsx.")
        last = last or timezone.localdate()
        days = DateRange(first or last.replace(day=1), last)
        try:
            with replacing(file) as output:
                write_sales(output, days, by, format)
        except OSError as error:
            raise CommandError(f"{file} cannot be written: {error.strerror}.") from error
        self.stdout.write(f"The sales of {days.first} to {days.last} are in {file}.")
