"""Imports an EPUB's details, cover and chapters."""

from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.urls import reverse

from core.errors import Invalid
from core.progress import track
from core.text import tidy
from shop.epub.services import import_epub


class Command(BaseCommand):
    help = "Give a book its chapters from an EPUB. Without --sku, make the book too."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--sku", default="", help="of a book that is in the catalogue")
        parser.add_argument(
            "--free",
            type=int,
            metavar="N",
            help="make the first N chapters free; by default, through the first real chapter",
        )

    def handle(self, *, file: Path, sku: str, free: int | None, **options: Any) -> None:
        if not file.is_file():
            raise CommandError(f"{file} is not a file.")
        progress = partial(track, description="Reading")
        try:
            with file.open("rb") as opened:
                imported = import_epub(opened, file.name, sku=sku, free=free, track=progress)
        except (Invalid, OSError) as error:
            raise CommandError(tidy(f"{file}: {error} Nothing was changed.")) from error
        book = imported.manuscript.book
        lines = [*imported.remarks, *imported.summary()]
        if imported.chose_sample:
            lines.append("To choose another sample, import it again with --free N.")
        if book.ebook_price is None:
            page = reverse("admin:shop_book_change", args=[book.pk])
            lines.append(f"To sell the e-book, give it an e-book price at {page}")
        self.stdout.write("\n".join(lines))
