"""A member's shelves as a table, which a library import can read again."""

import csv
from collections.abc import Iterator
from io import StringIO

from accounts.models import Member
from core.tables.writer import Cell
from social.shelves.queries import shelf_entries

HEADER = [
    *("sku", "title", "authors", "isbn", "status", "shelves", "liked", "rating"),
    *("finished", "audience", "review", "spoilers", "changed"),
]


def export_rows(member: Member) -> Iterator[list[Cell]]:
    for entry in shelf_entries(member, member).iterator(500):
        book, review = entry.book, getattr(entry, "review", None)
        yield [
            *(book.sku, book.title, book.byline, book.isbn, entry.status),
            "; ".join(_quoted(shelf.name) for shelf in entry.shelves.all()),
            "yes" if entry.is_liked else "",
            *(entry.rating, entry.finished_on, entry.audience),
            review.text if review else "",
            "yes" if review and review.has_spoilers else "",
            entry.changed_at,
        ]


def parse_shelves(cell: str) -> list[str]:
    return next(csv.reader([" ".join(cell.split())], delimiter=";", skipinitialspace=True), [])


def _quoted(name: str) -> str:
    """Quotes the name only if it has a semicolon or a quote."""
    csv.writer(text := StringIO(), delimiter=";", lineterminator="").writerow([name])
    return text.getvalue()
