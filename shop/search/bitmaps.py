"""Tag expressions as set algebra on Redis bitmaps, in which bit N stands for book N."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import numpy as np
from django.db import connection
from redis import RedisError
from redis.client import Pipeline

from core.batches import batched
from core.cache.topics import SEARCH
from core.cache.versions import expire
from core.redis.client import redis, script
from core.redis.derived import Derived, Writes, update_keys
from core.redis.keys import Expiring
from shop.catalogue.models import Book, Tagging
from shop.catalogue.tag_expression import Expression
from shop.search.current import current_index
from shop.search.index import Index
from shop.search.postings import Mask, mask_of, unpacked

MATCH_TAGS = Path(__file__).with_name("match_tags.lua").read_text()
BUILT_BIT = 0x80  # No book has id 0, so that bit is set to show that a bitmap has been built.
WHOLE = ""  # The part of a key that has no placeholder.


class DerivedBitmap(Derived[str, bytes]):
    def stored(self, part: str) -> bytes | None:
        bitmap = redis().get(self.name(part))
        return bitmap.rstrip(b"\0") if isinstance(bitmap, bytes) else None

    def store(self, pipe: Pipeline, part: str, value: bytes) -> None:
        pipe.set(self.name(part), value)


def _to_bitmap(books: Mask) -> bytes:
    bits = np.packbits(books)
    bits[0] |= BUILT_BIT
    return bits.tobytes().rstrip(b"\0")


def _bitmap_of(ids: Iterable[int]) -> bytes:
    found = np.fromiter(ids, np.int64)
    return _to_bitmap(mask_of(found, int(found.max(initial=0)) + 1))


def _tagged_from_sql(slugs: Sequence[str]) -> Mapping[str, bytes]:
    listed = Tagging.objects.filter(book__is_listed=True).values_list("book", flat=True)
    return {slug: _bitmap_of(listed.filter(tag__slug=slug)) for slug in slugs}


def _listed_from_sql(parts: Sequence[str]) -> Mapping[str, bytes]:
    return {WHOLE: _bitmap_of(Book.objects.listed().values_list("pk", flat=True))}


# A bitmap of a tag's books.
TAGGED = DerivedBitmap("shop:tagged:{slug}", part=str, from_sql=_tagged_from_sql)
# A bitmap of the listed books.
LISTED = DerivedBitmap("shop:listed", part=str, from_sql=_listed_from_sql)
# Bitmaps for the steps of a tag expression. They are gone when the script returns.
SCRATCH = Expiring("shop:scratch:{name}", ttl=timedelta(0))
SCRATCH_NAMES = [SCRATCH.name(name) for name in ("result", "clause", "term")]


def books_matching(index: Index, expression: Expression) -> Mask:
    """The listed books that match. If Redis is unavailable, the index gives the same answer."""
    if not expression:
        return index.figures.listed
    # What an open transaction reads may still be rolled back, so it is not published.
    if not connection.in_atomic_block:
        with suppress(RedisError):
            if (books := in_redis(index, expression)) is not None:
                return books
    return in_process(index, expression)


def in_redis(index: Index, expression: Expression) -> Mask | None:
    # A tag that no book has gets no key. It adds nothing to its clause or, if it is negated, makes
    # the clause always true.
    known = index.tags.names
    slugs = [slug for slug in expression.slugs if slug in known]
    keys = [*SCRATCH_NAMES, LISTED.name(), *map(TAGGED.name, slugs)]
    position = {slug: keys.index(TAGGED.name(slug)) + 1 for slug in slugs}
    clauses = [
        [(position[slug], negated) for slug, negated in clause if slug in known]
        for clause in expression.clauses
        if not any(negated and slug not in known for slug, negated in clause)
    ]
    if not all(clauses):
        return np.zeros(index.size, bool)
    for _attempt in range(2):
        reply = script(MATCH_TAGS)(keys=keys, args=[json.dumps(clauses)])
        if isinstance(reply, bytes):
            return unpacked(reply, index.size) & index.figures.listed
        _publish([keys[position - 1] for position in reply])
    return None


def _publish(names: list[str]) -> None:
    """Builds bitmaps from the index, which is a thousand times faster than SQL."""

    def plan() -> Writes:
        index = current_index()
        bitmaps = {name: _to_bitmap(_books_under(name, index)) for name in names}
        return lambda pipe: pipe.mset(bitmaps)

    update_keys(names, plan)


def _books_under(name: str, index: Index) -> Mask:
    if name == LISTED.name():
        return index.figures.listed
    return index.tags.books_with([name.removeprefix(TAGGED.prefix)])


def in_process(index: Index, expression: Expression) -> Mask:
    books = index.figures.listed
    for clause in expression.clauses:
        each = [index.tags.books_with([slug]) ^ negated for slug, negated in clause]
        books = books & np.logical_or.reduce(each)
    return books


def forget_bitmaps(slugs: Iterable[str], *, listing: bool) -> None:
    """Called after a change to the catalogue. The next reader rebuilds what it needs."""
    for batch in batched(slugs, 200):
        TAGGED.forget(batch)
    if listing:
        LISTED.forget([WHOLE])
    expire(SEARCH)  # A page may have been rendered from them until just now.
