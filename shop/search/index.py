"""The listed books as one revision left them. An index never changes, so threads share it."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
from django.db import connection

from core.batches import batched
from shop.catalogue.models import Book, Tag, Tagging
from shop.search.arrays import mask_of, room_for
from shop.search.figures import Figures
from shop.search.journal import Changed, Stamp
from shop.search.postings import Entries, Postings
from shop.search.tags import Tags
from shop.search.weights import weigh

# Bounds the memory that reading a whole catalogue takes.
BOOKS_AT_ONCE = 5000


@dataclass(frozen=True, eq=False)
class Index:
    stamp: Stamp | None = None
    figures: Figures = field(default_factory=Figures)
    words: Postings = field(default_factory=Postings)
    tags: Tags = field(default_factory=lambda: Tags(Postings(), {}, room_for(0)))

    @property
    def size(self) -> int:
        return self.figures.size

    @classmethod
    def built(cls, stamp: Stamp) -> "Index":
        listed = Book.objects.listed().values_list("pk", flat=True)
        return cls().updated(stamp, Changed(books=set(listed)))

    def updated(self, stamp: Stamp, changed: Changed) -> "Index":
        """A copy in which the changed books, and only they, are read from SQL again."""
        ids = changed.books | self._tagged(changed.tags)
        figures = self.figures.rereading(ids | changed.figures)
        if not ids and figures.size == self.size:
            return Index(stamp, figures, self.words, self.tags)
        words, tagged, names = self.words, self.tags.postings, dict(self.tags.names)
        for batch in batched(sorted(ids), BOOKS_AT_ONCE):
            stale = mask_of(np.array(batch), figures.size)
            listed = [pk for pk in batch if figures.listed[pk]]
            words = words.replacing(stale, _read_words(listed))
            taggings, their_names = _read_tags(listed)
            tagged = tagged.replacing(stale, taggings)
            names |= their_names
        return Index(stamp, figures, words, Tags(tagged, names, figures.size))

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
    # A large catalogue has millions of these rows, so they go straight into an array.
    with connection.cursor() as cursor:
        taggings = Tagging.objects.filter(book__in=ids).values_list("book", "tag")
        cursor.execute(*taggings.query.sql_with_params())
        books, tags = np.fromiter(chain.from_iterable(cursor.fetchall()), np.int32).reshape(-1, 2).T
    found: list[tuple[int, str, str]] = []
    for batch in batched(np.unique(tags).tolist(), 5000):
        found += Tag.objects.filter(pk__in=batch).order_by("pk").values_list("pk", "slug", "name")
    tag_ids = np.array([pk for pk, _, _ in found], np.int32)
    kept = np.isin(tags, tag_ids)  # A tag may have been deleted between the two queries.
    places = np.searchsorted(tag_ids, tags[kept])
    names = {slug: name for _, slug, name in found}
    slugs = [slug for _, slug, _ in found]
    return Entries(slugs, places, books[kept], np.ones(len(places), np.uint8)), names
