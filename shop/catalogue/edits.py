"""An edit to a book, and how it differs from what is stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from core.batches import grouped
from core.text import tidy, tidy_lines
from shop.catalogue import bulk
from shop.catalogue.models import MAX_STOCK, Book, Credit, Publisher, Series, Tag, Tagging
from shop.catalogue.names import Names

# The fields of an edit that hold names.
NAME_FIELDS = ("authors", "tags", "series", "publisher")


@dataclass(frozen=True)
class Edit:
    """What a book should become. Whatever is left out stays as it is."""

    sku: str
    values: dict[str, Any] = field(default_factory=dict)
    authors: Names | None = None
    tags: Names | None = None
    # Each holds one name, or none.
    series: Names | None = None
    publisher: Names | None = None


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
    before: dict[str, Any]  # The values that its columns had.

    def __bool__(self) -> bool:
        relations = self.authors is not None or self.added_tags or self.removed_tags
        return bool(self.is_new or self.columns or relations)


def compare_edits(edits: Sequence[Edit]) -> list[Change]:
    """Returns one change for each edit, in order, and writes nothing."""
    stored = Book.objects.select_related("series", "publisher")
    books = stored.in_bulk([edit.sku for edit in edits], field_name="sku")
    ids = [book.pk for book in books.values()]
    authors = grouped(Credit.objects.filter(book__in=ids).values_list("book_id", "author__key"))
    tags = _tag_slugs(ids if any(edit.tags is not None for edit in edits) else [])
    changes = []
    for edit in edits:
        book = books.get(edit.sku) or Book(sku=edit.sku)
        changes.append(_compare_one(edit, book, authors[book.pk], tags[book.pk]))
    return changes


def _tag_slugs(book_ids: list[int]) -> dict[int, list[str]]:
    # Two queries, because a join would look up and send each slug again for every book.
    links = bulk.select(Tagging, ["book_id", "tag_id"], where="book_id", among=book_ids)
    slugs = dict(bulk.select(Tag, ["id", "slug"], where="id", among={tag for _, tag in links}))
    return grouped([(book, slugs[tag]) for book, tag in links if tag in slugs])


def _compare_one(edit: Edit, book: Book, authors: list[str], tags: list[str]) -> Change:
    values = _tidied(edit.values)
    if edit.authors is not None:
        values["byline"] = ", ".join(edit.authors.values())
    columns = [name for name, value in values.items() if getattr(book, name) != value]
    before = {name: getattr(book, name) for name in columns}
    for name in columns:
        setattr(book, name, values[name])
    series, publisher = (
        _if_changed(edit.series, book.series),
        _if_changed(edit.publisher, book.publisher),
    )
    for name, new in (("series", series), ("publisher", publisher)):
        if new is not None:
            columns.append(name)
            before[name] = getattr(book, name)
    stored_tags = set(tags)
    wanted_tags = dict.fromkeys(tags, "") if edit.tags is None else edit.tags
    return Change(
        book,
        is_new=book.pk is None,
        columns=columns,
        authors=None if list(edit.authors or ()) == authors else edit.authors,
        added_tags={slug: name for slug, name in wanted_tags.items() if slug not in stored_tags},
        removed_tags=[slug for slug in tags if slug not in wanted_tags],
        series=series,
        publisher=publisher,
        before=before,
    )


def _tidied(values: dict[str, Any]) -> dict[str, Any]:
    """Normalises text, so that a browser and a file that say the same store the same."""
    values = values | {name: tidy(values[name]) for name in ("title", "language") if name in values}
    if text := values.get("description"):
        values["description"] = tidy_lines(text)
    return values


def _if_changed(wanted: Names | None, stored: Series | Publisher | None) -> Names | None:
    return None if list(wanted or ()) == ([stored.key] if stored else []) else wanted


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
