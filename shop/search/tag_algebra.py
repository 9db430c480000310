"""Tag expressions as set algebra in Redis, with the same answer from the index if Redis is away."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import numpy as np
from django.db import connection
from redis import RedisError

from core.batches import batched
from core.connection import script
from core.derived import Writes, change
from core.keys import Expiring
from shop.catalogue.expression import Expression
from shop.catalogue.models import Book, Tagging
from shop.search import following
from shop.search.arrays import Mask, unpacked
from shop.search.bitmaps import DerivedBitmap, bitmap_of, to_bitmap
from shop.search.index import Index

MATCH_TAGS = Path(__file__).with_name("match_tags.lua").read_text()
WHOLE = ""  # The part of a key that has no placeholder.


def _tagged_from_sql(slugs: Sequence[str]) -> Mapping[str, bytes]:
    listed = Tagging.objects.filter(book__is_listed=True).values_list("book", flat=True)
    return {slug: bitmap_of(listed.filter(tag__slug=slug)) for slug in slugs}


def _listed_from_sql(parts: Sequence[str]) -> Mapping[str, bytes]:
    return {WHOLE: bitmap_of(Book.objects.listed().values_list("pk", flat=True))}


TAGGED = DerivedBitmap("shop:tagged:{slug}", part=str, from_sql=_tagged_from_sql)
LISTED = DerivedBitmap("shop:listed", part=str, from_sql=_listed_from_sql)
SCRATCH = Expiring("shop:scratch:{name}", ttl=timedelta(0))  # Gone when the script returns.
SCRATCH_NAMES = [SCRATCH.name(name) for name in ("result", "clause", "term")]


def meeting(index: Index, expression: Expression) -> Mask:
    """The listed books that meet the expression."""
    if not expression:
        return index.figures.listed
    # What an open transaction reads may yet be rolled back, so it is not published.
    if not connection.in_atomic_block:
        with suppress(RedisError):
            if (books := in_redis(index, expression)) is not None:
                return books
    return in_process(index, expression)


def in_redis(index: Index, expression: Expression) -> Mask | None:
    # A tag that no book has gets no key: without it a clause is narrower, or is always met.
    known = index.tags.names
    slugs = [slug for slug in expression.slugs if slug in known]
    keys = [*SCRATCH_NAMES, LISTED.name(), *map(TAGGED.name, slugs)]
    place = {slug: keys.index(TAGGED.name(slug)) + 1 for slug in slugs}
    clauses = [
        [(place[slug], negated) for slug, negated in clause if slug in known]
        for clause in expression.clauses
        if not any(negated and slug not in known for slug, negated in clause)
    ]
    if not all(clauses):
        return np.zeros(index.size, bool)
    for _round in range(2):
        reply = script(MATCH_TAGS)(keys=keys, args=[json.dumps(clauses)])
        if isinstance(reply, bytes):
            return unpacked(reply, index.size) & index.figures.listed
        _publish([keys[place - 1] for place in reply])
    return None


def _publish(names: list[str]) -> None:
    """Builds bitmaps from the index, which gives what SQL would in a thousandth of the time."""

    def plan() -> Writes:
        index = following.current()
        bitmaps = {name: to_bitmap(_books_under(name, index)) for name in names}
        return lambda pipe: pipe.mset(bitmaps)

    change(names, plan)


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


def forget(slugs: Iterable[str], *, listing: bool) -> None:
    """After a change to the catalogue. The next reader builds what it needs."""
    for batch in batched(slugs, 200):
        TAGGED.forget(batch)
    if listing:
        LISTED.forget([WHOLE])
