"""Gives books their covers from a folder of pictures named by SKU or ISBN."""

import os
import unicodedata
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

from django.core.management.base import BaseCommand, CommandError
from django.utils.translation import gettext as _

from core import images
from core.batches import batched
from core.errors import Invalid
from core.progress import track
from core.text import encodable
from shop.catalogue.isbn import read_isbn
from shop.catalogue.models import Book, Edition
from shop.catalogue.services import set_cover, set_edition_cover

THREADS = min(os.cpu_count() or 1, 4)
WINDOWS_SYSTEM_FILES = {"thumbs.db", "desktop.ini"}


class Outcome(Enum):
    ATTACHED = auto()
    KEPT = auto()
    SKIPPED = auto()


class Result(NamedTuple):
    path: Path
    outcome: Outcome
    reason: str = ""


class Command(BaseCommand):
    help = "Give books their covers from a folder of pictures named by SKU or ISBN."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path)
        parser.add_argument("--replace", action="store_true", help="also where a book has a cover")
        parser.add_argument("--dry-run", action="store_true", help="report, and change nothing")

    def handle(self, *, folder: Path, replace: bool, dry_run: bool, **options: Any) -> None:
        if not folder.is_dir():
            raise CommandError(f"{folder} is not a folder.")
        paths = _files_in(folder)
        attaching = _attach_covers(paths, replace=replace, dry_run=dry_run)
        results = sorted(track(attaching, "Resizing", len(paths)), key=lambda result: result.path)
        for path, outcome, reason in results:
            if outcome is Outcome.SKIPPED:
                self.stdout.write(f"{str(path.relative_to(folder))!r} skipped: {reason}")
        counts = Counter(result.outcome for result in results)
        if kept := counts[Outcome.KEPT]:
            self.stdout.write("Books that have a cover keep it, unless you add --replace.")
        self.stdout.write(
            f"{'Dry run, nothing saved: ' * dry_run}{counts[Outcome.ATTACHED]:,} attached, "
            f"{kept:,} kept, {counts[Outcome.SKIPPED]:,} skipped."
        )
        if counts[Outcome.SKIPPED] == len(paths):
            raise CommandError(f"{folder} has no picture that is named by a book's SKU or ISBN.")


def _files_in(folder: Path) -> list[Path]:
    """Includes subfolders, and leaves out hidden files."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file()
        and path.name.lower() not in WINDOWS_SYSTEM_FILES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def _attach_covers(paths: list[Path], *, replace: bool, dry_run: bool) -> Iterator[Result]:
    """Yields a result for each file. Covers are saved one by one, so a run can be interrupted."""
    done: set[Book | Edition] = set()
    with ThreadPoolExecutor(THREADS) as pool:
        for batch in batched(paths, 4 * THREADS):
            jobs = []
            for path in batch:
                named = _books_named(path)
                if books := [b for b in named if replace or not b.cover or b in done]:
                    jobs.append((path, books, pool.submit(_resize, path)))
                elif named:
                    yield Result(path, Outcome.KEPT)
                else:
                    yield Result(path, Outcome.SKIPPED, _("No book has this SKU or ISBN."))
            for path, books, resized in jobs:
                try:
                    _attach(resized.result(), books, done, dry_run)
                    yield Result(path, Outcome.ATTACHED)
                except Invalid as problem:
                    yield Result(path, Outcome.SKIPPED, str(problem))


def _attach(
    cover: images.Resized, books: list[Book | Edition], done: set[Book | Edition], dry_run: bool
) -> None:
    if not (waiting := [book for book in books if book not in done]):
        raise Invalid(_("An earlier file is the cover of the same book."))
    for book in waiting:
        done.add(book)
        if dry_run:
            continue
        if isinstance(book, Book):
            set_cover(book, cover)
        else:
            set_edition_cover(book, cover)


def _books_named(path: Path) -> list[Book | Edition]:
    """A picture is a book's cover if it names its first edition, and else that edition's own."""
    # macOS decomposes the accents in a file's name, and a name need not be valid UTF-8.
    stem = unicodedata.normalize("NFC", encodable(path.stem)).strip()
    editions = Edition.objects.select_related("book")
    try:
        named = list(editions.filter(sku=stem) or editions.filter(isbn=read_isbn(stem)))
    except Invalid:
        return list(Book.objects.unmerged().filter(sku=stem))
    books = {each.book for each in named if each.sku == each.book.sku}
    return [*books, *(each for each in named if each.book not in books)]


def _resize(path: Path) -> images.Resized:
    try:
        with path.open("rb") as file:
            return images.resize(file.read(images.MAX_BYTES + 1))
    except OSError as error:
        raise Invalid(f"{error.strerror}.") from error
