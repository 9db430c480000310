"""The search index: what books are found and sorted by, and how it is read from SQL."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from hashlib import blake2b
from itertools import chain
from typing import NamedTuple

import numpy as np
from django.db import connection

from core.batches import batched, grouped
from shop.catalogue.blurbs import blurb_text
from shop.catalogue.models import Book, Tag, Tagging
from shop.catalogue.names import tag_slug
from shop.search.figures import Figures
from shop.search.journal import Changes, Version
from shop.search.models import Choice, Synonym
from shop.search.names import MINOR_WORDS, TITLE, lay_out
from shop.search.postings import (
    Bits,
    Entries,
    Mask,
    Numbers,
    Postings,
    array_size,
    mask_of,
    packed,
    unpacked,
)
from shop.search.vocabulary import Vocabulary, stems
from shop.search.words import bigrams, search_words, terms_of, unified, words_of

BOOKS_PER_BATCH = 5000  # Bounds the memory needed to read a whole catalogue.

MAX_BLURB = 5000  # Characters that are searched.

# A tag on one book in this many is quicker to count as a row of bits than as a list of ids.
COMMON = 128
# Tag counts are cached for this many sets of books, until any book's tags change.
MAX_CACHED_FACETS = 2000
MAX_CACHED_LENGTH = 60  # Longer lists are not cached, which bounds the memory used.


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
        terms = (terms_of(name).places for name in self.names.values())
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
            return self._commonest(books, limit)
        # Counting passes over the whole catalogue, and the same tags are chosen all day.
        key = blake2b(packed(books).data).digest(), limit
        if (found := self._facets.get(key)) is None:
            if len(self._facets) >= MAX_CACHED_FACETS:
                self._facets.clear()
            found = self._facets[key] = self._commonest(books, limit)
        return found.copy()

    def named(self, text: str, books: Mask) -> list[Facet]:
        """The tags with words that start as those of `text`, also if none of the books has them."""
        has_all = np.ones(len(self.names), bool)
        for term in chain.from_iterable(map(bigrams, search_words(text))):
            rows = self.words.rows[self.words.span(term, as_prefix=True)]
            has_all &= mask_of(rows, len(has_all))
        found, counts = np.flatnonzero(has_all), self._counts(books)
        order = np.lexsort([-np.diff(self.postings.starts)[found], -counts[found]])
        facets, slug = self._facets_at(found[order], counts), tag_slug(text)
        return sorted(facets, key=lambda facet: facet.slug != slug)

    def _counts(self, books: Mask) -> Numbers:
        counts = np.zeros(len(self.names), np.int64)
        shared = np.bitwise_count(self._bits & packed(books))
        counts[self._is_common] = shared.sum(axis=1, dtype=np.uint32)
        among = books[self._rare_ids]
        counts[~self._is_common] = np.add.reduceat(among, self._rare_starts, dtype=np.uint32)
        return counts

    def _commonest(self, books: Mask, limit: int) -> list[Facet]:
        used = np.flatnonzero(counts := self._counts(books))
        return self._facets_at(used[np.argsort(-counts[used], kind="stable")[:limit]], counts)

    def _facets_at(self, best: Numbers, counts: Numbers) -> list[Facet]:
        slugs = [self.postings.terms[position] for position in best.tolist()]
        return list(map(Facet, slugs, map(self.names.__getitem__, slugs), counts[best].tolist()))


@dataclass(frozen=True, eq=False)
class Texts:
    """The words in books' names, and the stems in their blurbs."""

    names: Postings = field(default_factory=Postings)
    blurbs: Postings = field(default_factory=Postings)
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    # Two rows by book id: `Layout.words` and `Layout.telling`.
    layouts: Bits = field(default_factory=lambda: np.zeros((2, array_size(0)), np.uint64))

    def replacing(self, stale: Mask, ids: list[int]) -> "Texts":
        """A copy without the stale books, and with these as SQL has them now."""
        columns = "title", "byline", "series__name", "series_position"
        rows = list(Book.objects.filter(pk__in=ids).values_list("pk", "description", *columns))
        laid_out = {pk: lay_out(*names) for pk, _blurb, *names in rows}
        layouts = np.pad(self.layouts, [(0, 0), (0, len(stale) - self.layouts.shape[1])])
        for pk, layout in laid_out.items():
            layouts[:, pk] = layout.words, layout.telling
        names = Entries.of((pk, layout.places) for pk, layout in laid_out.items())
        places = chain.from_iterable(layout.places.values() for layout in laid_out.values())
        blurbs = _read_blurbs((pk, blurb) for pk, blurb, *_names in rows if blurb)
        return Texts(
            self.names.replacing(stale, names._replace(places=np.fromiter(places, np.uint64))),
            self.blurbs.replacing(stale, blurbs),
            self.vocabulary.extended(self.names.unknown(names.terms)),
            layouts,
        )


def _read_blurbs(blurbs: Iterable[tuple[int, str]]) -> Entries:
    @cache  # Most words recur.
    def terms(written: str) -> list[str]:
        words = (word for word in words_of(unified(written)) if word not in MINOR_WORDS)
        return stems([*chain.from_iterable(map(bigrams, words))])

    split = ((pk, blurb_text(blurb)[:MAX_BLURB].split()) for pk, blurb in blurbs)
    return Entries.of((pk, {*chain.from_iterable(map(terms, words))}) for pk, words in split)


@dataclass(frozen=True, eq=False)
class Index:
    """The listed books at one version. An index never changes, so threads can share it."""

    version: Version | None = None
    figures: Figures = field(default_factory=Figures)
    texts: Texts = field(default_factory=Texts)
    tags: TagIndex = field(default_factory=lambda: TagIndex(Postings(), {}, array_size(0)))
    # The words that the owner's synonyms stand for.
    synonyms: Mapping[tuple[str, ...], list[str]] = field(default_factory=dict)
    # The books that people open after a search, by its digest, the likeliest first.
    choices: Mapping[str, list[int]] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return self.figures.size

    @cached_property
    def promise(self) -> Numbers:
        """Decides among books with equal credit. A short title is likelier to be matched whole."""
        lengths = np.bitwise_count(self.texts.layouts[1] & np.uint64(TITLE.bits))
        return np.asarray(3500 * self.figures.fame + 300.0 * (TITLE.length - lengths), np.uint16)

    @classmethod
    def built(cls, version: Version) -> "Index":
        listed = Book.objects.listed().values_list("pk", flat=True)
        return cls().updated(version, Changes(books=set(listed)))

    def updated(self, version: Version, changed: Changes) -> "Index":
        """A copy in which the changed books, and only they, are read from SQL again."""
        ids = changed.books | self._tagged(changed.tags)
        figures = self.figures.updated(ids | changed.figures)
        texts, tags = self.texts, self.tags
        if ids or figures.size > self.size:
            tagged, names = tags.postings, dict(tags.names)
            for batch in batched(sorted(ids) or [0], BOOKS_PER_BATCH):
                stale = mask_of(np.array(batch), figures.size)
                listed = [pk for pk in batch if figures.listed[pk]]
                texts = texts.replacing(stale, listed)
                taggings, their_names = _read_tags(listed)
                tagged = tagged.replacing(stale, taggings)
                names |= their_names
            tags = TagIndex(tagged, names, figures.size)
            new_words = self.tags.words.unknown(tags.words.terms)
            texts = replace(texts, vocabulary=texts.vocabulary.extended(new_words))
        return Index(version, figures, texts, tags, _read_synonyms(), _read_choices())

    def _tagged(self, slugs: Collection[str]) -> set[int]:
        """The books that had these tags, or have them now."""
        ids = set(np.flatnonzero(self.tags.books_with(slugs)).tolist())
        for batch in batched(slugs, 500):
            ids.update(Tagging.objects.filter(tag__slug__in=batch).values_list("book", flat=True))
        return ids


def _read_synonyms() -> dict[tuple[str, ...], list[str]]:
    synonyms: dict[tuple[str, ...], list[str]] = {}
    for text, meaning in Synonym.objects.order_by("pk").values_list("text", "meaning"):
        synonyms[tuple(search_words(text))] = search_words(meaning)
    return synonyms


def _read_choices() -> dict[str, list[int]]:
    shared = Choice.objects.filter(shared_until__gt=0).order_by("-weight", "pk")
    return dict(grouped(shared.values_list("digest", "book_id")))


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
    return Entries(slugs, positions, books[exists]), names
