from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from core.files import replacing
from core.progress import track
from core.tables.writer import FORMATS, write_table
from shop.catalogue.models import Book
from shop.imports.export import HEADER, book_rows


class Command(BaseCommand):
    help = "Write every book to a CSV, TSV or xlsx file that import_books reads back."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--format", choices=FORMATS, help="by default, the file's extension")

    def handle(self, *, file: Path, format: str | None, **options: Any) -> None:
        format = format or file.suffix[1:].lower()
        if format not in FORMATS:
            raise CommandError("Name a file that ends in .csv, .tsv or .xlsx, or give --format.")
        count = Book.objects.unmerged().count()
        rows = track(book_rows(Book.objects.all()), "Exporting", total=count)
        try:
            with replacing(file) as output:
                write_table(output, format, HEADER, rows)
        except OSError as error:
            raise CommandError(f"Cannot write {file}: {error.strerror}.") from error
        if file.is_file():
            self.stdout.write(f"{count:,} {'book' if count == 1 else 'books'} written to {file}.")
