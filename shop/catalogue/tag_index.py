"""Browsing by tag as set algebra in Redis, with the same answer from SQL when Redis is away."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import reduce
from operator import or_
from pathlib import Path

from django.db.models import Count, Exists, OuterRef, Q
from redis import RedisError

from core.batches import batched
from core.connection import script
from core.keys import Expiring
from core.scores import DerivedScores, Scores
from shop.catalogue.bitmaps import DerivedBitmap, to_bitmap, to_ids
from shop.catalogue.expression import Expression, Term
from shop.catalogue.models import Book, BookQuerySet, Tag, Tagging

# Counting costs Redis one pass per tag, so only the most used tags are counted.
COUNTED_TAGS = 1000
MATCH_TAGS = Path(__file__).with_name("match_tags.lua").read_text()
WHOLE = ""  # The part of a key that has no placeholder.


def _tagged_from_sql(slugs: Sequence[str]) -> Mapping[str, bytes]:
    ids = defaultdict(list)
    for slug, pk in Tagging.objects.filter(tag__slug__in=slugs).values_list("tag__slug", "book_id"):
        ids[slug].append(pk)
    return {slug: to_bitmap(ids[slug]) for slug in slugs}


def _listed_from_sql(parts: Sequence[str]) -> Mapping[str, bytes]:
    return {WHOLE: to_bitmap(Book.objects.listed().values_list("pk", flat=True))}


def _sizes_from_sql(parts: Sequence[str]) -> Mapping[str, Scores]:
    return {WHOLE: dict(Tagging.objects.values_list("tag__slug").annotate(Count("pk")))}


TAGGED = DerivedBitmap("shop:tagged:{slug}", part=str, from_sql=_tagged_from_sql)
LISTED = DerivedBitmap("shop:listed", part=str, from_sql=_listed_from_sql)
SIZES = DerivedScores("shop:tag-sizes", part=str, from_sql=_sizes_from_sql)
SCRATCH = Expiring("shop:scratch:{name}", ttl=timedelta(0))  # Gone when the script returns.


@dataclass(frozen=True)
class Matches:
    ids: list[int]
    tag_counts: dict[str, int]


def match(
    expression: Expression, *, within: BookQuerySet | None = None, count_tags: bool = False
) -> Matches:
    """The listed books that meet the expression, in catalogue order."""
    counted = COUNTED_TAGS if count_tags else 0
    with suppress(RedisError):
        if found := _match_in_redis(expression, within, counted):
            return found
    return match_in_sql(expression, within, counted)


def _match_in_redis(
    expression: Expression, within: BookQuerySet | None, counted: int
) -> Matches | None:
    bitmap = b"" if within is None else to_bitmap(within.values_list("pk", flat=True))
    # A cold index takes three rounds: build the directory, build the tags it names, answer.
    for _round in range(3):
        state, reply = script(MATCH_TAGS)(
            keys=[LISTED.name(), SIZES.name(), SCRATCH.name()],
            args=[TAGGED.prefix, json.dumps(expression.clauses), bitmap, counted],
        )
        if state == b"found":
            result, counts = reply
            slugs = map(bytes.decode, counts[::2])
            return Matches(to_ids(result), dict(zip(slugs, counts[1::2], strict=True)))
        if state == b"unbuilt":
            LISTED.rebuild([WHOLE])
            SIZES.rebuild([WHOLE])
        for missing in batched({slug.decode() for slug in reply}, 100):
            TAGGED.rebuild(missing)
    return None


def match_in_sql(expression: Expression, within: BookQuerySet | None, counted: int) -> Matches:
    books = (Book.objects.all() if within is None else within).listed()
    for clause in expression.clauses:
        books = books.filter(reduce(or_, map(_meets, clause)))
    tags = Tag.objects.filter(books__in=books).annotate(size=Count("books")).order_by("-size")
    ids = list(books.order_by("pk").values_list("pk", flat=True))
    return Matches(ids, dict(tags.values_list("slug", "size")[:counted]))


def _meets(term: Term) -> Q:
    tagged = Q(Exists(Tagging.objects.filter(book=OuterRef("pk"), tag__slug=term.slug)))
    return ~tagged if term.negated else tagged


def forget(slugs: Iterable[str], *, listing: bool) -> None:
    """After a change to the catalogue. The next reader rebuilds what it needs."""
    if slugs := list(slugs):
        TAGGED.forget(slugs)
        SIZES.forget([WHOLE])
    if listing:
        LISTED.forget([WHOLE])


def warm() -> None:
    """Rebuilds what is missing now, so that no visitor has to wait for it."""
    _match_in_redis(Expression(), None, COUNTED_TAGS)
