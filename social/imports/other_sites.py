"""The exports of LibraryThing, BookWyrm, Calibre and Open Library, turned into Goodreads' cells."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from core.tables.reader import Columns, Row, Table, plain_heading
from shop.imports.cells import YES

Cells = dict[str, str]


class OtherSite(NamedTuple):
    signs: set[str]  # Headings that only its export has.
    columns: Columns  # No column of private comments is among them.
    read: Callable[[Cells], Cells]  # The cells that differ from the file's, with the status.

    def translate(self, row: Row) -> Row:
        cells = dict.fromkeys(self.columns, "") | row.cells
        return row if row.problem else replace(row, cells=cells | self.read(cells))


def _librarything(cells: Cells) -> Cells:
    """It has no status. That shows in a book's dates and collections."""
    days = {name: cells[name].strip("[]") for name in ("read", "started", "added")}
    collections = [name.strip() for name in cells["collections"].split(",")]
    statuses = {
        "currently-reading": "Currently reading" in collections,
        "read": days["read"] or "Read but unowned" in collections,
        "to-read": {"To read", "Wishlist"}.intersection(collections),
    }
    status = next((status for status, holds in statuses.items() if holds), "")
    shelves = [name for name in collections if name not in ("", "Your library", "Read but unowned")]
    return days | {
        "status": status or ("currently-reading" if days["started"] else "LibraryThing"),
        "shelves": ",".join([*shelves, cells["shelves"]]),
        "others": ",".join(" ".join(n.split(", ")[::-1]) for n in cells["others"].split("|")),
    }


def _bookwyrm(cells: Cells) -> Cells:
    shelf = cells["shelf"]
    if shelf not in ("to-read", "read", "reading"):
        shelf = cells["shelf_name"] or shelf
    status = shelf if shelf in ("to-read", "read") else "read" if cells["read"] else ""
    review = "\n\n".join(filter(None, [cells["headline"], cells["review"]]))
    return {
        "status": "currently-reading" if shelf == "reading" else status or shelf or "BookWyrm",
        "shelves": "" if shelf == "reading" else shelf,
        "review": review if cells["review"] else "",
        "spoiler": "yes" if cells["warning"] else "",
    }


def _calibre(cells: Cells) -> Cells:
    """Its tags and comments are the publisher's, and not the member's shelves and reviews."""
    first, _and, others = cells["authors"].partition(" & ")
    return {
        "status": "read" if cells["is_read"].lower() in YES else "",
        "shelves": "Calibre",
        "author": first,
        "authors": others.replace(" & ", ","),
    }


def _open_library(cells: Cells) -> Cells:
    statuses = {"want to read": "to-read", "already read": "read"}
    return {
        "status": statuses.get(cells["status"].lower(), cells["status"] or "Open Library"),
        "authors": cells["authors"].replace("|", ","),
    }


SITES = [
    OtherSite(
        {"primaryauthor"},
        {
            "title": ["title"],
            "author": ["primaryauthor"],
            "others": ["secondaryauthor"],
            "isbn": ["isbn"],
            "rating": ["rating"],
            "review": ["review"],
            "read": ["dateread"],
            "started": ["datestarted"],
            "added": ["entrydate"],
            "shelves": ["tags"],
            "collections": ["collections"],
        },
        _librarything,
    ),
    OtherSite(
        {"authortext"},
        {
            "title": ["title"],
            "authors": ["authortext"],
            "isbn13": ["isbn13"],
            "isbn": ["isbn10"],
            "rating": ["rating"],
            "headline": ["reviewname"],
            "review": ["reviewcontent"],
            "warning": ["reviewcw"],
            "read": ["finishdate"],
            "added": ["shelfdate", "startdate"],
            "shelf": ["shelf"],
            "shelf_name": ["shelfname"],
        },
        _bookwyrm,
    ),
    OtherSite(
        {"authorsort", "titlesort", "libraryname", "pubdate"},
        {
            "title": ["title"],
            "authors": ["authors"],
            "isbn": ["isbn"],
            "rating": ["rating"],
            "added": ["timestamp"],
            "is_read": ["read"],
        },
        _calibre,
    ),
    OtherSite(
        {"editionid"},
        {
            "title": ["title"],
            "authors": ["authors", "author"],
            "status": ["bookshelf"],
            "rating": ["myratings", "myrating", "rating"],
            "added": ["createdon"],
        },
        _open_library,
    ),
]


def site_of(table: Table) -> OtherSite | None:
    headings = set(map(plain_heading, table.labels))
    if "title" not in headings or not headings.isdisjoint(["exclusiveshelf", "readstatus"]):
        return None
    return next((site for site in SITES if site.signs & headings), None)
