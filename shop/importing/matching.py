"""Decides which book a row is about."""

import re
from collections import defaultdict

from django.utils.translation import gettext as _

from core.errors import Invalid
from core.text import caseless, digest, tidy
from shop.catalogue.models import Book
from shop.importing.rows import Entry

ROUNDED = re.compile(r"\d([.,]\d+)?[eE]\+\d+")


class Matcher:
    """By SKU alone if the row has one; else by ISBN; lacking both, by title and authors."""

    def __init__(self, skus_in_file: set[str]) -> None:
        self._reserved = skus_in_file
        self._isbns: dict[str, str] = {}  # Of every known SKU.
        self._by_isbn: dict[str, set[str]] = defaultdict(set)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._new: set[str] = set()
        self._first_lines: dict[str, int] = {}
        self._untidy: dict[str, str] = {}  # SKUs typed into the admin with odd spacing.
        self._zero_padded: dict[str, str] = {}  # Each as a spreadsheet would save it.
        books = Book.objects.values_list("sku", "isbn", "title", "byline")
        for sku, isbn, title, byline in books.iterator():
            self._remember(sku, isbn, _name(title, byline))
            if tidy(sku) != sku:
                self._untidy[tidy(sku)] = sku
            if sku.startswith("0") and sku.isdecimal():
                self._zero_padded[sku.lstrip("0") or "0"] = sku

    def is_new(self, sku: str) -> bool:
        return sku in self._new

    def sku_for(self, entry: Entry, line: int) -> str:
        isbn, title = entry.values.get("isbn", ""), entry.values.get("title", "")
        name = _name(title, ", ".join((entry.authors or {}).values()))
        sku = self._named(entry.sku) or self._find(entry, name) or self._new_sku(isbn, name)
        if first := self._first_lines.get(sku):
            raise Invalid(_("It is the same book as line %(line)d.") % {"line": first})
        if sku not in self._isbns:
            if not title:
                raise Invalid(_("It has no title, and matches no book in the catalogue."))
            self._new.add(sku)
            self._remember(sku, isbn, name)
        elif isbn and isbn != self._isbns[sku]:
            self._by_isbn[self._isbns[sku]].discard(sku)
            self._by_isbn[isbn].add(sku)
            self._isbns[sku] = isbn
        self._first_lines[sku] = line
        return sku

    def _named(self, sku: str) -> str:
        if sku in self._isbns:
            return sku
        if ROUNDED.fullmatch(sku):
            raise Invalid(
                _("A spreadsheet rounded the SKU to %(sku)s. Format that column as text.")
                % {"sku": sku}
            )
        if (padded := self._zero_padded.get(sku)) and padded not in self._reserved:
            raise Invalid(
                _("Its SKU may be %(sku)s without its zeros. Format that column as text.")
                % {"sku": padded}
            )
        return self._untidy.get(sku, sku)

    def _find(self, entry: Entry, name: str) -> str | None:
        if isbn := entry.values.get("isbn"):
            skus = sorted(self._by_isbn[isbn])
        else:
            skus = [sku for sku in self._by_name[name] if not self._isbns[sku]]
            skus = skus or self._by_name[name]
        if len(skus) > 1:
            raise Invalid(
                _("It could be %(one)s or %(other)s. Give the row a SKU.")
                % {"one": skus[0], "other": skus[1]}
            )
        if skus and entry.has_damaged_isbn and self._isbns[skus[0]]:
            raise Invalid(
                _("Its ISBN is damaged, so it may be %(sku)s or another edition. Give it a SKU.")
                % {"sku": skus[0]}
            )
        return skus[0] if skus else None

    def _new_sku(self, isbn: str, name: str) -> str:
        # Never a bare number, which a spreadsheet would round in an export.
        stem = f"isbn-{isbn}" if isbn else f"book-{digest(name)[:10]}"
        sku, copy = stem, 1
        while sku in self._isbns or sku in self._reserved:
            copy += 1
            sku = f"{stem}-{copy}"
        return sku

    def _remember(self, sku: str, isbn: str, name: str) -> None:
        self._isbns[sku] = isbn
        self._by_isbn[isbn].add(sku)
        self._by_name[name].append(sku)


def _name(title: str, byline: str) -> str:
    return f"{caseless(title)}\n{caseless(byline)}"
