"""An edit to a book and one of its editions, and how it differs from what is stored."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext as _

from core.batches import grouped
from core.errors import Conflict
from core.text import tidy, tidy_lines
from shop.catalogue import bulk
from shop.catalogue.models import (
    MAX_STOCK,
    Book,
    Credit,
    Edition,
    EditionFormat,
    Publisher,
    Series,
    Tag,
    Tagging,
)
from shop.catalogue.names import Names, split_role, with_role
from shop.catalogue.summary import editions_by_book, summarize

# The fields of an edit that hold names.
NAME_FIELDS = ("authors", "tags", "series", "publisher")
# Of an edit's `values`, these are the edition's. The rest are the book's.
EDITION_FIELDS = {
    *("sku", "isbn", "format", "condition", "note", "is_signed", "weight", "pages"),
    *("price", "sale_price", "sale_from", "sale_until", "release_date", "preorder_limit"),
    *("stock", "imported_stock", "exported_stock", "has_own_sku"),
}


@dataclass(frozen=True)
class Edit:
    """What an edition and its book should become. Whatever is left out stays as it is.

    `values` may also hold `ebook_price`, for the book's e-book, which is made if need be.
    """

    sku: str
    values: dict[str, Any] = field(default_factory=dict)
    authors: Names | None = None
    tags: Names | None = None
    # Each holds one name, or none.
    series: Names | None = None
    publisher: Names | None = None
    # For a new edition: a SKU of the book that it joins. Without one, it is a new book's first.
    work: str = ""
    # Names the book outright. The SKU of a merged book leads to the one that it was merged into.
    book_id: int | None = None
    keeps_tags: bool = False  # `tags` are added to the book's, and replace none.


@dataclass
class EditionChange:
    edition: Edition
    is_new: bool
    before: dict[str, Any]  # The values that its changed columns had.
    after: dict[str, Any]


@dataclass
class Change:
    """How an edit differs from what is stored. It is false if nothing differs."""

    book: Book
    is_new: bool
    columns: list[str]
    authors: Names | None
    added_tags: Names
    removed_tags: list[str]
    series: Names | None
    publisher: Names | None
    before: dict[str, Any]  # The values that the book's edited columns had.
    authors_before: Names
    edition: Edition | None = None  # The one with the edit's SKU.
    editions: list[EditionChange] = field(default_factory=list)

    def __bool__(self) -> bool:
        relations = self.authors is not None or self.added_tags or self.removed_tags
        return bool(self.is_new or self.before or relations or self.editions)

    @property
    def adds_edition(self) -> bool:
        return any(each.is_new and each.edition is self.edition for each in self.editions)


@dataclass
class _Draft:
    """A book as the edits so far have left it, since several may be about its editions."""

    book: Book
    editions: list[Edition] = field(default_factory=list)
    authors: Names = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)
    labels: dict[str, list[str]] = field(default_factory=dict)  # Keys of series and publisher.


def compare_edits(edits: Sequence[Edit], *, lock: bool = False) -> list[Change]:
    """Returns one change for each edit, in order, and writes nothing."""
    by_id = _load(edits, lock=lock)
    by_sku = {draft.book.sku: draft for draft in by_id.values() if not draft.book.merged_into_id}
    by_sku |= {edition.sku: draft for draft in by_id.values() for edition in draft.editions}
    changes, last = [], {}
    for edit in edits:
        found = by_id.get(edit.book_id or 0) or by_sku.get(edit.sku) or by_sku.get(edit.work)
        if edit.book_id and not found:
            raise Conflict(_("This book has been deleted."))
        draft = by_sku[edit.sku] = found or _Draft(Book(sku=edit.sku))
        change = _compare_book(edit, draft, is_new=not found)
        _compare_editions(edit, draft, change)
        changes.append(change)
        last[id(draft)] = draft, change
    for draft, change in last.values():
        change.columns += summarize(draft.book, draft.editions)
    _make_skus_unique(changes)
    return changes


def _load(edits: Sequence[Edit], *, lock: bool) -> dict[int, _Draft]:
    skus = {sku for edit in edits for sku in (edit.sku, edit.work) if sku}
    found = dict(bulk.select(Edition, ["sku", "book_id"], where="sku", among=skus))
    found |= bulk.select(Book, ["sku", "id"], where="sku", among=skus - found.keys())
    ids = sorted({*found.values(), *(edit.book_id for edit in edits if edit.book_id)})
    stored = Book.objects.filter(pk__in=ids).order_by("pk")
    if lock:
        list(stored.select_for_update().values("pk"))
    books = list(stored.select_related("series", "publisher"))
    editions = editions_by_book(books)
    credits = Credit.objects.filter(book__in=ids)
    rows = credits.values_list("book_id", "author__key", "author__name", "role")
    authors = grouped([(pk, (key, with_role(name, role))) for pk, key, name, role in rows])
    tags = _tag_slugs(ids if any(edit.tags is not None for edit in edits) else [])
    return {
        book.pk: _Draft(
            book,
            editions[book.pk],
            dict(authors[book.pk]),
            tags[book.pk],
            {"series": _keys(book.series), "publisher": _keys(book.publisher)},
        )
        for book in books
    }


def _keys(label: Series | Publisher | None) -> list[str]:
    return [label.key] if label else []


def _tag_slugs(book_ids: list[int]) -> dict[int, list[str]]:
    # Two queries, because a join would look up and send each slug again for every book.
    links = bulk.select(Tagging, ["book_id", "tag_id"], where="book_id", among=book_ids)
    slugs = dict(bulk.select(Tag, ["id", "slug"], where="id", among={tag for _, tag in links}))
    return grouped([(book, slugs[tag]) for book, tag in links if tag in slugs])


def _compare_book(edit: Edit, draft: _Draft, *, is_new: bool) -> Change:
    book = draft.book
    own = edit.values.keys() - EDITION_FIELDS - {"ebook_price"}
    values = _tidied({name: value for name, value in edit.values.items() if name in own})
    if "sku" in edit.values and book.sku == edit.sku:
        values["sku"] = edit.values["sku"]
    authors, authors_before = None, draft.authors
    if edit.authors is not None:
        values.setdefault("byline", ", ".join(edit.authors.values()))
        if _credits(edit.authors) != _credits(draft.authors):
            authors = draft.authors = edit.authors
    before = _assign(book, values)
    labels: dict[str, Names] = {}
    for name in ("series", "publisher"):
        wanted = getattr(edit, name)
        if wanted is not None and list(wanted) != draft.labels.get(name, []):
            labels[name], draft.labels[name], before[name] = (
                wanted,
                list(wanted),
                getattr(book, name),
            )
    stored_tags = set(tags := draft.tags)
    kept = dict.fromkeys(tags, "") if edit.tags is None or edit.keeps_tags else {}
    wanted_tags = kept | (edit.tags or {})
    draft.tags = list(wanted_tags)
    return Change(
        book,
        is_new=is_new,
        columns=list(before),
        authors=authors,
        added_tags={slug: name for slug, name in wanted_tags.items() if slug not in stored_tags},
        removed_tags=[slug for slug in tags if slug not in wanted_tags],
        series=labels.get("series"),
        publisher=labels.get("publisher"),
        before=before,
        authors_before=authors_before,
    )


def _credits(authors: Names) -> list[tuple[str, str]]:
    return [(key, split_role(name)[1]) for key, name in authors.items()]


def _compare_editions(edit: Edit, draft: _Draft, change: Change) -> None:
    def apply(edition: Edition | None, sku: str, values: dict[str, Any]) -> Edition:
        if is_new := edition is None:
            draft.editions.append(edition := Edition(book=draft.book, sku=sku))
        assert edition
        if (before := _assign(edition, values)) or is_new:
            after = {name: values[name] for name in before}
            change.editions.append(EditionChange(edition, is_new, before, after))
        return edition

    values = {name: value for name, value in edit.values.items() if name in EDITION_FIELDS}
    edition = next((each for each in draft.editions if each.sku == edit.sku), None)
    ebook = next((each for each in draft.editions if each.is_ebook), None)
    is_ebook = values.get("format", edition and edition.format) == EditionFormat.EBOOK
    if edition and edition.is_ebook != is_ebook:
        raise Conflict(_("An e-book cannot become a printed edition, nor the other way round."))
    if is_ebook:
        values.pop("stock", None)
        if ebook and not edition:
            if ebook.has_own_sku:
                raise Conflict(_("“%s” has an e-book already.") % draft.book)
            edition, values = ebook, values | {"sku": edit.sku, "has_own_sku": True}
    if edition or values or change.is_new or edit.work:
        change.edition = apply(edition, edit.sku, values)
    if "ebook_price" in edit.values:
        price = {"price": edit.values["ebook_price"]}
        if is_ebook:
            if "price" not in values:
                apply(change.edition, "", price)
        elif ebook:
            apply(ebook, "", price)
        elif price["price"] is not None:
            plain = {"format": EditionFormat.EBOOK.value, "has_own_sku": False}
            ebook = apply(None, f"{draft.book.sku[:50]}-ebook", price | plain)
            # A forthcoming book's e-book must not open before the book is out.
            if (others := draft.editions[:-1]) and all(each.is_forthcoming for each in others):
                ebook.release_date = min(each.release_date for each in others if each.release_date)


def _assign(row: Book | Edition, values: dict[str, Any]) -> dict[str, Any]:
    """Returns the old value of each column that it changed."""
    before = {name: old for name, new in values.items() if (old := getattr(row, name)) != new}
    for name in before:
        setattr(row, name, values[name])
    return before


def _make_skus_unique(changes: list[Change]) -> None:
    added = [each.edition for change in changes for each in change.editions if each.is_new]
    if not (made_up := [edition for edition in added if not edition.has_own_sku]):
        return
    skus, taken = [each.sku for each in made_up], {each.sku for each in added if each.has_own_sku}
    for model in (Edition, Book):
        taken.update(sku for (sku,) in bulk.select(model, ["sku"], where="sku", among=skus))
    for edition in made_up:
        if edition.sku in taken:
            edition.sku += f"-{secrets.token_hex(3)}"
        taken.add(edition.sku)


def _tidied(values: dict[str, Any]) -> dict[str, Any]:
    """Normalises text, so that a browser and a file that say the same store the same."""
    values = values | {name: tidy(values[name]) for name in ("title", "language") if name in values}
    if text := values.get("description"):
        values["description"] = tidy_lines(text)
    return values


def adjusted_stock(stock: int, typed: int, seen: dict[str, Any]) -> int:
    """Applies an edited stock figure as a difference, so that sales made meanwhile still count.

    `seen` holds the figure that the person edited, and is updated for their next edit.
    """
    if typed == seen["stock"]:
        return stock
    # "short" counts the copies that could not be taken off because they were sold already.
    # A later correction must not give those back.
    wanted = stock + typed - seen["stock"] - seen.get("short", 0)
    seen.update(stock=typed, short=max(0, -wanted))
    return min(max(0, wanted), MAX_STOCK)
