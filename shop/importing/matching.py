"""Decides which book a row is about."""

from collections import defaultdict

from django.utils.translation import gettext as _

from core.errors import Invalid
from core.text import caseless, digest, tidy
from shop.catalogue.models import Book
from shop.importing.rows import Entry


class Matcher:
    """By SKU alone if the row has one; else by ISBN; lacking both, by title and authors."""

    def __init__(self, skus_in_file: set[str]) -> None:
        self._reserved = skus_in_file
        self._isbns: dict[str, str] = {}  # Of every known SKU.
        self._by_isbn: dict[str, list[str]] = defaultdict(list)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._new: set[str] = set()
        self._first_lines: dict[str, int] = {}
        self._untidy: dict[str, str] = {}  # SKUs typed into the admin with odd spacing.
        books = Book.objects.values_list("sku", "isbn", "title", "byline")
        for sku, isbn, title, byline in books.iterator():
            self._remember(sku, isbn, _name(title, byline))
            if tidy(sku) != sku:
                self._untidy[tidy(sku)] = sku

    def is_new(self, sku: str) -> bool:
        return sku in self._new

    def sku_for(self, entry: Entry, line: int) -> str:
        isbn, title = entry.values.get("isbn", ""), entry.values.get("title", "")
        name = _name(title, ", ".join((entry.authors or {}).values()))
        sku = entry.sku or self._find(isbn, name) or self._new_sku(isbn or digest(name)[:10])
        if sku not in self._isbns:
            sku = self._untidy.get(sku, sku)
        if first := self._first_lines.get(sku):
            raise Invalid(_("It is the same book as line %(line)d.") % {"line": first})
        if sku not in self._isbns:
            if not title:
                raise Invalid(_("It has no title, and matches no book in the catalogue."))
            self._new.add(sku)
            self._remember(sku, isbn, name)
        self._first_lines[sku] = line
        return sku

    def _find(self, isbn: str, name: str) -> str | None:
        if isbn:
            skus = self._by_isbn[isbn]
        else:
            skus = [sku for sku in self._by_name[name] if not self._isbns[sku]]
            skus = skus or self._by_name[name]
        if len(skus) > 1:
            raise Invalid(
                _("It could be %(one)s or %(other)s. Give the row a SKU.")
                % {"one": skus[0], "other": skus[1]}
            )
        return skus[0] if skus else None

    def _new_sku(self, stem: str) -> str:
        sku, copy = stem, 1
        while sku in self._isbns or sku in self._reserved:
            copy += 1
            sku = f"{stem}-{copy}"
        return sku

    def _remember(self, sku: str, isbn: str, name: str) -> None:
        self._isbns[sku] = isbn
        self._by_isbn[isbn].append(sku)
        self._by_name[name].append(sku)


def _name(title: str, byline: str) -> str:
    return f"{caseless(title)}\n{caseless(byline)}"
