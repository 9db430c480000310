"""The search index: what books are found and sorted by, and how it is read from SQL."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from itertools import chain
from typing import NamedTuple

import numpy as np
from django.db import connection

from core.batches import batched
from shop.catalogue.models import Book, Edition, Tag, Tagging
from shop.search import weights
from shop.search.journal import Changes, Version
from shop.search.postings import (
    Entries,
    Mask,
    Numbers,
    Postings,
    array_size,
    mask_of,
    packed,
    unpacked,
)
from shop.search.weights import weigh
from shop.search.words import terms_of, words_of

BOOKS_PER_BATCH = 5000  # Bounds the memory needed to read a whole catalogue.

# The rows of `Figures.table`. OPENING is the first bytes of a title, as one number.
LISTED, FROM_PRICE, MAIN_PRICE, YEAR, POPULARITY, OPENING = range(6)
OPENING_BYTES = 7
MISSING = -(2**20)  # No price or year. A year can be negative, but never this low.

# A tag on one book in this many is quicker to count as a row of bits than as a list of ids.
COMMON = 128
# Tag counts are cached for this many sets of books, until any book's tags change.
MAX_CACHED_FACETS = 2000
MAX_CACHED_LENGTH = 60  # Longer lists are not cached, which bounds the memory used.


@dataclass(frozen=True, eq=False)
class Figures:
    """The numbers that books are sorted and looked up by, as `table[row, book id]`.

    An unlisted or deleted book has only zeros.
    """

    table: Numbers = field(default_factory=lambda: np.zeros((6, array_size(0)), np.int64))

    @property
    def size(self) -> int:
        return int(self.table.shape[1])

    def row(self, which: int) -> Numbers:
        return np.asarray(self.table[which])

    @cached_property
    def listed(self) -> Mask:
        return self.row(LISTED).astype(bool)

    @cached_property
    def popularity_bonus(self) -> Numbers:
        readers = np.log1p(self.table[POPULARITY] / 1000)
        # In a shop with few visitors, one view should not make a bestseller.
        bonus = weights.POPULARITY * readers / max(readers.max(), np.log1p(20))
        return np.asarray(np.ceil(bonus), np.int32)

    def with_isbn(self, digits: str) -> Mask:
        """The books with an edition whose ISBN starts with these digits. It asks SQL."""
        editions = Edition.objects.filter(isbn__range=(digits, digits.ljust(13, "9")))
        ids = editions.filter(book__lt=self.size).values_list("book", flat=True)
        return mask_of(np.array(ids, np.int64), self.size) & self.listed

    def opening_with(self, letters: str) -> Mask:
        """The books whose title starts with these letters. Only the first few are compared."""
        openings = self.row(OPENING)
        return (openings >= _opening(letters)) & (openings <= _opening(letters, b"\xff"))

    def updated(self, ids: Collection[int]) -> "Figures":
        size = max(self.size, array_size(max(ids, default=0)))
        table = np.pad(self.table, [(0, 0), (0, size - self.size)])
        columns = "pk", "from_price", "main_price", "year", "popularity", "title"
        for batch in batched(sorted(ids), 5000):
            table[:, batch] = 0
            rows = Book.objects.listed().filter(pk__in=batch).values_list(*columns)
            for pk, *prices, year, popularity, title in rows:
                table[:, pk] = (
                    True,
                    *(MISSING if price is None else int(price * 100) for price in prices),
                    MISSING if year is None else year,
                    round(popularity * 1000),
                    _opening(" ".join(words_of(title[:30]))),
                )
        return Figures(table)


def _opening(letters: str, padding: bytes = b" ") -> int:
    return int.from_bytes(letters.encode()[:OPENING_BYTES].ljust(OPENING_BYTES, padding))


class Facet(NamedTuple):
    slug: str
    name: str
    books: int


class TagIndex:
    """Which books have which tags, held so that all tags can be counted for any set of books.

    A tag's position is that of its slug in `postings.terms`.
    """

    def __init__(self, postings: Postings, names: Mapping[str, str], size: int) -> None:
        self.postings = postings
        self.names = {slug: names[slug] for slug in postings.terms}
        self.size = size
        sizes = np.diff(postings.starts)
        self._is_common = sizes * COMMON >= size
        self._bit_row = np.cumsum(self._is_common) - 1
        self._bits = np.zeros((np.count_nonzero(self._is_common), size // 64), np.uint64)
        for row, position in enumerate(np.flatnonzero(self._is_common).tolist()):
            self._bits[row] = packed(mask_of(self._ids(position), size))
        rare_sizes = sizes[~self._is_common]
        self._rare_ids = postings.rows[np.repeat(~self._is_common, sizes)].astype(np.intp)
        self._rare_starts = np.cumsum(rare_sizes) - rare_sizes
        self._facets: dict[tuple[bytes, int], list[Facet]] = {}

    def _ids(self, position: int) -> Numbers:
        return self.postings.rows[
            self.postings.starts[position] : self.postings.starts[position + 1]
        ]

    @cached_property
    def words(self) -> Postings:
        """The words in the tags' names. Its rows are the tags' positions."""
        terms = (dict.fromkeys(chain(*terms_of(name)), 1) for name in self.names.values())
        return Postings().replacing(np.zeros(0, bool), Entries.of(enumerate(terms)))

    def books_at(self, positions: Numbers) -> Mask:
        """The books that have any of these tags."""
        is_common = self._is_common[positions]
        rows = self._bits[self._bit_row[positions[is_common]]]
        books = unpacked(np.bitwise_or.reduce(rows, axis=0), self.size)
        if rare := [self._ids(position) for position in positions[~is_common].tolist()]:
            books[np.concatenate(rare)] = True
        return books

    def books_with(self, slugs: Iterable[str]) -> Mask:
        positions = [
            position for position in map(self.postings.position, slugs) if position is not None
        ]
        return self.books_at(np.array(positions, np.intp))

    def slugs_of(self, ids: list[int]) -> dict[int, list[str]]:
        """Each of these books' tags, in order."""
        books = np.array(ids, np.intp)
        held = self._bits.view(np.uint8)[:, books // 8] & (0x80 >> books % 8)
        rows, columns = np.nonzero(held)
        rare = np.flatnonzero(mask_of(books, self.size)[self._rare_ids])
        rare_rows = np.searchsorted(self._rare_starts, rare, side="right") - 1
        owners = np.concatenate([books[columns], self._rare_ids[rare]])
        common_positions, rare_positions = map(np.flatnonzero, (self._is_common, ~self._is_common))
        positions = np.concatenate([common_positions[rows], rare_positions[rare_rows]])
        order = np.argsort(positions)
        slugs: dict[int, list[str]] = {pk: [] for pk in ids}
        for pk, position in zip(owners[order].tolist(), positions[order].tolist(), strict=True):
            slugs[pk].append(self.postings.terms[position])
        return slugs

    def facets(self, books: Mask, limit: int) -> list[Facet]:
        """The commonest tags among these books, with exact counts; ties go by slug."""
        if limit > MAX_CACHED_LENGTH:
            return self._count(books, limit)
        # Counting passes over the whole catalogue, and the same tags are chosen all day.
        key = blake2b(packed(books).data).digest(), limit
        if (found := self._facets.get(key)) is None:
            if len(self._facets) >= MAX_CACHED_FACETS:
                self._facets.clear()
            found = self._facets[key] = self._count(books, limit)
        return found.copy()

    def _count(self, books: Mask, limit: int) -> list[Facet]:
        counts = np.zeros(len(self.names), np.int64)
        shared = np.bitwise_count(self._bits & packed(books))
        counts[self._is_common] = shared.sum(axis=1, dtype=np.uint32)
        among = books[self._rare_ids]
        counts[~self._is_common] = np.add.reduceat(among, self._rare_starts, dtype=np.uint32)
        used = np.flatnonzero(counts)
        best = used[np.argsort(-counts[used], kind="stable")[:limit]]
        slugs = [self.postings.terms[position] for position in best.tolist()]
        return list(map(Facet, slugs, map(self.names.__getitem__, slugs), counts[best].tolist()))


@dataclass(frozen=True, eq=False)
class Index:
    """The listed books at one version. An index never changes, so threads can share it."""

    version: Version | None = None
    figures: Figures = field(default_factory=Figures)
    words: Postings = field(default_factory=Postings)
    tags: TagIndex = field(default_factory=lambda: TagIndex(Postings(), {}, array_size(0)))

    @property
    def size(self) -> int:
        return self.figures.size

    @classmethod
    def built(cls, version: Version) -> "Index":
        listed = Book.objects.listed().values_list("pk", flat=True)
        return cls().updated(version, Changes(books=set(listed)))

    def updated(self, version: Version, changed: Changes) -> "Index":
        """A copy in which the changed books, and only they, are read from SQL again."""
        ids = changed.books | self._tagged(changed.tags)
        figures = self.figures.updated(ids | changed.figures)
        if not ids and figures.size == self.size:
            return Index(version, figures, self.words, self.tags)
        words, tagged, names = self.words, self.tags.postings, dict(self.tags.names)
        for batch in batched(sorted(ids), BOOKS_PER_BATCH):
            stale = mask_of(np.array(batch), figures.size)
            listed = [pk for pk in batch if figures.listed[pk]]
            words = words.replacing(stale, _read_words(listed))
            taggings, their_names = _read_tags(listed)
            tagged = tagged.replacing(stale, taggings)
            names |= their_names
        return Index(version, figures, words, TagIndex(tagged, names, figures.size))

    def _tagged(self, slugs: Collection[str]) -> set[int]:
        """The books that had these tags, or have them now."""
        ids = set(np.flatnonzero(self.tags.books_with(slugs)).tolist())
        for batch in batched(slugs, 500):
            ids.update(Tagging.objects.filter(tag__slug__in=batch).values_list("book", flat=True))
        return ids


def _read_words(ids: list[int]) -> Entries:
    books = Book.objects.filter(pk__in=ids).values_list("pk", "title", "byline", "series__name")
    return Entries.of((pk, weigh(title, byline, series)) for pk, title, byline, series in books)


def _read_tags(ids: list[int]) -> tuple[Entries, dict[str, str]]:
    if not ids:
        return Entries.of([]), {}
    # A large catalogue has millions of these rows, so they go straight into an array. It
    # shortens the index's build in the search benchmark.
    with connection.cursor() as cursor:
        taggings = Tagging.objects.filter(book__in=ids).values_list("book", "tag")
        cursor.execute(*taggings.query.sql_with_params())
        books, tags = np.fromiter(chain.from_iterable(cursor.fetchall()), np.int32).reshape(-1, 2).T
    found: list[tuple[int, str, str]] = []
    for batch in batched(np.unique(tags).tolist(), 5000):
        found += Tag.objects.filter(pk__in=batch).order_by("pk").values_list("pk", "slug", "name")
    tag_ids = np.array([pk for pk, _, _ in found], np.int32)
    exists = np.isin(tags, tag_ids)  # A tag may have been deleted between the two queries.
    positions = np.searchsorted(tag_ids, tags[exists])
    names = {slug: name for _, slug, name in found}
    slugs = [slug for _, slug, _ in found]
    return Entries(slugs, positions, books[exists], np.ones(len(positions), np.uint8)), names
