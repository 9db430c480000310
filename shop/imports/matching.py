"""Decides which edition a row is about, and which book that belongs to."""

import re
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from django.utils.translation import gettext as _

from core.batches import grouped
from core.errors import Invalid
from core.text import caseless, digest, tidy
from shop.catalogue.edits import EDITION_FIELDS
from shop.catalogue.models import Book, Condition, Edition, EditionFormat, FormerSku
from shop.imports.rows import FileProfile, ParsedRow

ROUNDED = re.compile(r"\d([.,]\d+)?[eE]\+\d+")
GENERATED = re.compile(r"(isbn-\d{13}|book-[0-9a-f]{10})(-\d+)?")


class Known(NamedTuple):
    work: str  # Its book's SKU.
    format: str
    condition: str
    is_signed: bool = False


class Matcher:
    """Matches by SKU if the row has one, else by ISBN, else by title and authors.

    A SKU that is new to the shop replaces a generated SKU on the same book.
    """

    def __init__(self, profile: FileProfile, *, may_repeat: bool = False) -> None:
        self._may_repeat, self._is_feed = may_repeat, profile.is_feed
        self._reserved, self._bare_titles = profile.skus, profile.bare_titles
        self._former = dict(
            FormerSku.objects.exclude(edition=None).values_list("sku", "edition__sku")
        )
        self._isbns: dict[str, str] = {}  # Of every known SKU.
        self._names: dict[str, str] = {}
        self._by_isbn: dict[str, list[str]] = defaultdict(list)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._new: dict[str, int] = {}  # The line that adds each.
        self._first_lines: dict[str, int] = {}
        self._untidy: dict[str, str] = {}  # SKUs typed into the admin with odd spacing.
        self._zero_padded: dict[str, str] = {}  # By the SKU without its leading zeros.
        self.known: dict[str, Known] = {}
        columns = "sku", "has_own_sku", "isbn", "book__title", "book__byline", "book__sku"
        editions = Edition.objects.values_list(*columns, "format", "condition", "is_signed")
        for sku, has_own_sku, isbn, title, byline, *known in editions.iterator():
            self.known[sku] = Known(*known)
            # A row without a SKU never means the e-book that `ebook_price` made.
            self._index(sku, isbn, _name(title, byline) if has_own_sku else "")
            if tidy(sku) != sku:
                self._untidy[tidy(sku)] = sku
            if sku.startswith("0") and sku.isdecimal():
                self._zero_padded[sku.lstrip("0") or "0"] = sku

    def is_new(self, sku: str, line: int) -> bool:
        return self._new.get(sku) == line

    def stored_work(self, sku: str) -> str | None:
        return self.known[sku].work if sku in self.known and sku not in self._new else None

    def works_called(self, parsed: ParsedRow) -> set[str]:
        """The stored books that have this row's title and authors."""
        name = _name(parsed.values["title"], ", ".join((parsed.authors or {}).values()))
        return {self.known[sku].work for sku in self._by_name[name] if sku not in self._new}

    def sku_for(self, parsed: ParsedRow, line: int, if_new: str = "") -> str:
        """`if_new` is the reason to skip a row whose edition the shop does not have."""
        isbn, title = parsed.values.get("isbn", ""), parsed.values.get("title", "")
        name = _name(title, ", ".join((parsed.authors or {}).values()))
        sku = self._resolve_sku(parsed.sku) or self._find(parsed, name) or self._new_sku(isbn, name)
        if (
            parsed.sku
            and sku not in self._isbns
            and (known := self._book_with_generated_sku(parsed, name))
        ):
            if (
                self._may_repeat
            ):  # A delivery note's SKU may be the supplier's, and renames nothing.
                return known
            self._index(sku, isbn or self._isbns[known], name)
            self._unindex(known)
            self.known[sku] = self.known[known]
            self._former[known] = parsed.values["sku"] = sku
            self._first_lines[sku] = line
            return known
        if (first := self._first_lines.get(sku)) and not self._may_repeat:
            raise Invalid(_("It is the same book as line %(line)d.") % {"line": first})
        if sku not in self._isbns:
            if if_new:
                raise Invalid(if_new)
            if not (title or parsed.work):
                raise Invalid(_("It has no title, and matches no book in the catalogue."))
            self._new[sku] = line
            format, condition = (parsed.values.get(name, "") for name in ("format", "condition"))
            self.known[sku] = Known(sku, format, condition)
            self._index(sku, isbn, name)
        elif isbn and isbn != self._isbns[sku]:
            self._by_isbn[self._isbns[sku]].remove(sku)
            self._by_isbn[isbn].append(sku)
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
        skus = [sku for sku in skus if self._is_same_kind(parsed, sku)]
        if self._is_feed:  # A signed copy has the shop's own price.
            skus = [sku for sku in skus if not self.known[sku].is_signed]
        skus = [sku for sku in skus if sku not in self._reserved] or skus
        if "condition" not in parsed.values:  # As on a delivery note, which means new copies.
            skus = [sku for sku in skus if self.known[sku].condition in ("", Condition.NEW)] or skus
        if len(skus) > 1:
            raise Invalid(
                _("It could be “%(one)s” or “%(other)s”. Give the row a SKU.")
                % {"one": skus[0], "other": skus[1]}
            )
        if skus and parsed.has_damaged_isbn and self._isbns[skus[0]]:
            raise Invalid(
                _("Its ISBN is damaged, so it may be “%(sku)s” or another edition. Give it a SKU.")
                % {"sku": skus[0]}
            )
        return skus[0] if skus else None

    def _is_same_kind(self, parsed: ParsedRow, sku: str) -> bool:
        known, unstated = self.known[sku], ("", EditionFormat.PRINT)
        format, condition = parsed.values.get("format"), parsed.values.get("condition")
        may_be_bound = known.format in unstated and format != EditionFormat.EBOOK
        # A publisher knows which format its ISBN is.
        is_same_format = format in (None, known.format) or may_be_bound or self._is_feed
        return is_same_format and condition in (None, known.condition or Condition.NEW)

    def _same_title_without_isbn(self, parsed: ParsedRow, name: str) -> list[str]:
        """The book that this row may have created before its ISBN was added or corrected."""
        skus = [sku for sku in self._by_name[name] if self._is_free(sku) and not self._isbns[sku]]
        is_wanted = caseless(parsed.values.get("title", "")) in self._bare_titles
        return skus if len(skus) == 1 and not is_wanted else []

    def _book_with_generated_sku(self, parsed: ParsedRow, name: str) -> str | None:
        skus = list(self._by_isbn[isbn]) if (isbn := parsed.values.get("isbn")) else []
        skus = skus or self._same_title_without_isbn(parsed, name)
        skus = [sku for sku in skus if GENERATED.fullmatch(sku) and self._is_free(sku)]
        skus = [sku for sku in skus if self._is_same_kind(parsed, sku)]
        return skus[0] if len(skus) == 1 else None

    def _is_free(self, sku: str) -> bool:
        """Whether no other row of the file uses this SKU."""
        return sku not in self._reserved and sku not in self._first_lines

    def _unindex(self, sku: str) -> None:
        self._by_isbn[self._isbns.pop(sku)].remove(sku)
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
        self._by_isbn[isbn].append(sku)
        self._by_name[name].append(sku)


def _name(title: str, byline: str) -> str:
    """The same for "Lee, Ann" and "Ann Lee", and whatever separates several people."""
    words = sorted(word for word in re.findall(r"\w+", caseless(byline)) if word != "and")
    return f"{caseless(title)}\n{' '.join(words)}"


class Grouper:
    """Decides which book each row's edition belongs to, and what the row may say of that book."""

    def __init__(self, profile: FileProfile, matcher: Matcher) -> None:
        self._profile, self._matcher = profile, matcher
        self._works: dict[str, str] = {}  # A book's SKU, by its label in this file.
        self._first: dict[str, tuple[ParsedRow, int]] = {}
        self._rows_left = {label: len(skus) for label, skus in profile.works.items()}
        merged = Book.objects.exclude(merged_into=None)
        self._merged = dict(merged.values_list("sku", "merged_into__sku"))
        ebooks = Edition.objects.filter(format=EditionFormat.EBOOK, has_own_sku=True)
        self._with_ebook = set(ebooks.values_list("book__sku", flat=True))

    def work_for(self, parsed: ParsedRow, sku: str, line: int, *, is_marked: bool) -> str:
        """The SKU of the book that the edition is to join, or "" if it joins none."""
        own, is_new = self._matcher.known[sku].work, self._matcher.is_new(sku, line)
        work = own
        may_merge = not (self._profile.groups_by_title or self._profile.is_feed)
        if parsed.work and (is_new or may_merge):
            work = self._works.get(parsed.work) or self._stored_work(parsed) or own
        if is_new:
            work = self._merged.get(work, work)
        if is_new and work == own and "title" not in parsed.values:
            raise Invalid(_("It has no title, and matches no book in the catalogue."))
        self._check_format(parsed, sku, work, is_new=is_new)
        if work in self._with_ebook and not is_marked and not parsed.values.get("ebook_price", 1):
            del parsed.values["ebook_price"]  # The e-book has its own row, with its price.
        is_later = self._works.get(parsed.work) == work
        if parsed.work and not (
            self._profile.groups_by_title and parsed.work not in self._rows_left
        ):
            self._works.setdefault(parsed.work, work)
        joins = work != own
        if is_marked:
            if is_new and joins:
                parsed.keep_only(EDITION_FIELDS)
        elif self._profile.is_feed:
            if work != sku:  # Each record has a title and a blurb. The book's own edition's count.
                parsed.keep_only(EDITION_FIELDS)
            elif not is_new:
                parsed.values.pop("work_key", None)
        elif sku in self._merged or (joins and not is_new):
            parsed.keep_only(EDITION_FIELDS)  # Its title and blurb are those of its former book.
        elif is_later and parsed.work in self._first:
            parsed.share_book(*self._first[parsed.work])
        else:
            if joins:
                parsed.drop_blanks()
            if parsed.work in self._rows_left:
                self._first.setdefault(parsed.work, (parsed, line))
        self._forget_if_last(parsed.work)
        return work if joins else ""

    def _stored_work(self, parsed: ParsedRow) -> str | None:
        if self._profile.groups_by_title:
            works = self._matcher.works_called(parsed)
            return works.pop() if len(works) == 1 else None
        # Another file may use the same label, such as 1, for another book. So the title counts.
        title = caseless(parsed.values.get("title", ""))
        for sku, stored_title in self._by_label.get(parsed.work, []):
            is_in_file = self._profile.is_feed or sku in self._profile.skus
            is_named = caseless(sku) == parsed.work and is_in_file
            if title in ("", caseless(stored_title)) or (is_named and not sku.isdecimal()):
                return sku
        stored = (
            self._matcher.stored_work(sku) for sku in self._profile.works.get(parsed.work, [])
        )
        return next(filter(None, stored), None)

    @cached_property
    def _by_label(self) -> dict[str, list[tuple[str, str]]]:
        books = Book.objects.unmerged().values_list("sku", "work_key", "title").iterator()
        return grouped(
            (label, (sku, title))
            for sku, key, title in books
            for label in {caseless(sku), key}
            if label
        )

    def _check_format(self, parsed: ParsedRow, sku: str, work: str, *, is_new: bool) -> None:
        known, format = self._matcher.known[sku].format, parsed.values.get("format")
        if (
            not is_new
            and format
            and (format == EditionFormat.EBOOK) != (known == EditionFormat.EBOOK)
        ):
            del parsed.values["format"]
            parsed.warnings.append(
                _("An e-book cannot become a printed edition, nor the other way round.")
            )
        if known == EditionFormat.EBOOK:
            if is_new and work in self._with_ebook:
                raise Invalid(_("Its book has an e-book already."))
            self._with_ebook.add(work)

    def _forget_if_last(self, label: str) -> None:
        if label in self._rows_left:
            self._rows_left[label] -= 1
            if not self._rows_left[label]:
                self._first.pop(label, None)
