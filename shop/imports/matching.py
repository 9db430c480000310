"""Decides which book a row is about."""

import re
from collections import defaultdict

from django.utils.translation import gettext as _

from core.errors import Invalid
from core.text import caseless, digest, tidy
from shop.catalogue.models import Book, FormerSku
from shop.imports.rows import FileProfile, ParsedRow

ROUNDED = re.compile(r"\d([.,]\d+)?[eE]\+\d+")
GENERATED = re.compile(r"(isbn-\d{13}|book-[0-9a-f]{10})(-\d+)?")


class Matcher:
    """Matches by SKU if the row has one, else by ISBN, else by title and authors.

    A SKU that is new to the shop replaces a generated SKU on the same book.
    """

    def __init__(self, profile: FileProfile) -> None:
        self._reserved, self._bare_titles = profile.skus, profile.bare_titles
        self._former = dict(FormerSku.objects.exclude(book=None).values_list("sku", "book__sku"))
        self._isbns: dict[str, str] = {}  # Of every known SKU.
        self._names: dict[str, str] = {}
        self._by_isbn: dict[str, set[str]] = defaultdict(set)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._new: set[str] = set()
        self._first_lines: dict[str, int] = {}
        self._untidy: dict[str, str] = {}  # SKUs typed into the admin with odd spacing.
        self._zero_padded: dict[str, str] = {}  # By the SKU without its leading zeros.
        books = Book.objects.values_list("sku", "isbn", "title", "byline")
        for sku, isbn, title, byline in books.iterator():
            self._index(sku, isbn, _name(title, byline))
            if tidy(sku) != sku:
                self._untidy[tidy(sku)] = sku
            if sku.startswith("0") and sku.isdecimal():
                self._zero_padded[sku.lstrip("0") or "0"] = sku

    def is_new(self, sku: str) -> bool:
        return sku in self._new

    def sku_for(self, parsed: ParsedRow, line: int) -> str:
        isbn, title = parsed.values.get("isbn", ""), parsed.values.get("title", "")
        name = _name(title, ", ".join((parsed.authors or {}).values()))
        sku = self._resolve_sku(parsed.sku) or self._find(parsed, name) or self._new_sku(isbn, name)
        if (
            parsed.sku
            and sku not in self._isbns
            and (known := self._book_with_generated_sku(parsed, name))
        ):
            self._index(sku, isbn or self._isbns[known], name)
            self._unindex(known)
            self._former[known] = parsed.values["sku"] = sku
            self._first_lines[sku] = line
            return known
        if first := self._first_lines.get(sku):
            raise Invalid(_("It is the same book as line %(line)d.") % {"line": first})
        if sku not in self._isbns:
            if not title:
                raise Invalid(_("It has no title, and matches no book in the catalogue."))
            self._new.add(sku)
            self._index(sku, isbn, name)
        elif isbn and isbn != self._isbns[sku]:
            self._by_isbn[self._isbns[sku]].discard(sku)
            self._by_isbn[isbn].add(sku)
            self._isbns[sku] = isbn
        self._first_lines[sku] = line
        return sku

    def _resolve_sku(self, sku: str) -> str:
        if sku in self._isbns:
            return sku
        if sku in self._former:
            return self._former[sku]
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

    def _find(self, parsed: ParsedRow, name: str) -> str | None:
        if isbn := parsed.values.get("isbn"):
            skus = sorted(self._by_isbn[isbn]) or self._same_title_without_isbn(parsed, name)
        else:
            skus = [sku for sku in self._by_name[name] if not self._isbns[sku]]
            skus = skus or self._by_name[name]
        skus = [sku for sku in skus if sku not in self._reserved] or skus
        if len(skus) > 1:
            raise Invalid(
                _("It could be %(one)s or %(other)s. Give the row a SKU.")
                % {"one": skus[0], "other": skus[1]}
            )
        if skus and parsed.has_damaged_isbn and self._isbns[skus[0]]:
            raise Invalid(
                _("Its ISBN is damaged, so it may be %(sku)s or another edition. Give it a SKU.")
                % {"sku": skus[0]}
            )
        return skus[0] if skus else None

    def _same_title_without_isbn(self, parsed: ParsedRow, name: str) -> list[str]:
        """The book that this row may have created before its ISBN was added or corrected."""
        skus = [sku for sku in self._by_name[name] if self._is_free(sku) and not self._isbns[sku]]
        is_wanted = caseless(parsed.values.get("title", "")) in self._bare_titles
        return skus if len(skus) == 1 and not is_wanted else []

    def _book_with_generated_sku(self, parsed: ParsedRow, name: str) -> str | None:
        skus = list(self._by_isbn[isbn]) if (isbn := parsed.values.get("isbn")) else []
        skus = skus or self._same_title_without_isbn(parsed, name)
        skus = [sku for sku in skus if GENERATED.fullmatch(sku) and self._is_free(sku)]
        return skus[0] if len(skus) == 1 else None

    def _is_free(self, sku: str) -> bool:
        """Whether no other row of the file uses this SKU."""
        return sku not in self._reserved and sku not in self._first_lines

    def _unindex(self, sku: str) -> None:
        self._by_isbn[self._isbns.pop(sku)].discard(sku)
        self._by_name[self._names.pop(sku)].remove(sku)

    def _new_sku(self, isbn: str, name: str) -> str:
        # Never a bare number, which a spreadsheet would round in an export.
        stem = f"isbn-{isbn}" if isbn else f"book-{digest(name)[:10]}"
        sku, copy = stem, 1
        while sku in self._isbns or sku in self._reserved or sku in self._former:
            copy += 1
            sku = f"{stem}-{copy}"
        return sku

    def _index(self, sku: str, isbn: str, name: str) -> None:
        self._isbns[sku], self._names[sku] = isbn, name
        self._by_isbn[isbn].add(sku)
        self._by_name[name].append(sku)


def _name(title: str, byline: str) -> str:
    return f"{caseless(title)}\n{caseless(byline)}"
