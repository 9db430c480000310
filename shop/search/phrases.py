"""Popular phrases: counts who searches for what, and decides what everyone may be offered.

A search counts in Redis at once, and in SQL within a minute. For each prefix, Redis holds a sorted
set of the heaviest shared phrases that start with it.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone
from redis import RedisError

from accounts.models import Member
from core.batches import batched, grouped
from core.db import atomic_write
from core.redis.client import redis, script
from core.redis.keys import Buffered, Expiring
from shop.catalogue.models import Book
from shop.search.backlog import Backlog, Entry
from shop.search.models import MAX_PHRASE, Phrase
from shop.search.queries import find_as_you_type
from shop.search.searchers import (
    MEMBER,
    MIN_PEOPLE,
    Searchers,
    digest_of,
    enough_until,
    expired_weight,
    pseudonym,
    recent,
    this_hour,
    weight_of,
)
from shop.search.words import is_unspaced, prefix_key, split_words

BOOKS_TRIED = 10
MAX_SHARED = 2_000
MAX_UNSHARED = 20_000
RECHECKED_AT_ONCE = 100
MAX_PREFIX = 20
MAX_SET = 20

# A sorted set of the searches that are not yet counted in SQL. An entry is the phrase's digest,
# the hour, a pseudonym, and the wording if it may be shared.
UNSAVED = Backlog("shop:suggest:unsaved-counts")
# A sorted set of the shared phrases with this prefix. If it is lost, it is refilled from SQL.
PHRASES = Buffered("shop:suggest:prefix:{prefix}")
# Set while the prefix sets hold all that SQL does. They expire later, and a recheck renews them.
FILLED = Expiring("shop:suggest:filled", ttl=timedelta(days=1))

PUT = """
for _, key in ipairs(KEYS) do
  redis.call('ZADD', key, 'GT', ARGV[2], ARGV[1])
  redis.call('ZREMRANGEBYRANK', key, 0, -1 - ARGV[3])
  redis.call('EXPIRE', key, ARGV[4])
end
"""


# Counting


def count_search(text: str, member: Member | None, address: str) -> None:
    if not (digest := digest_of(text)):
        return
    who, hour = pseudonym(digest, member, address), this_hour()
    unsaved = UNSAVED.about(digest)
    phrase = Phrase.objects.filter(digest=digest).first() or Phrase(digest=digest)
    _apply(phrase, unsaved)
    if phrase.searchers.get(who) == hour:
        return
    # Added before counting, so that of several who search at once the last sees them all.
    UNSAVED.add(digest, hour, who, "")
    _apply(phrase, UNSAVED.about(digest))
    if not phrase.text and (wording := _shared_wording(text, phrase.searchers)):
        phrase.text = wording
        UNSAVED.add(digest, hour, who, wording)
    if phrase.text:
        _publish([(phrase.text, phrase.weight)])


def flush() -> None:
    for entries in UNSAVED.batches():
        _save(grouped((entry[0], entry) for entry in entries))


@atomic_write
def _save(by_digest: Mapping[str, list[Entry]]) -> None:
    rows = Phrase.objects.select_for_update().order_by("digest")
    saved = rows.in_bulk(list(by_digest), field_name="digest")
    new = {digest: Phrase(digest=digest) for digest in by_digest if digest not in saved}
    for digest, phrase in (saved | new).items():
        _apply(phrase, by_digest[digest])
    for phrase in saved.values():
        phrase.save(update_fields=["searchers", "weight", "text", "key"])
    Phrase.objects.bulk_create(new.values())


def _apply(phrase: Phrase, entries: Iterable[Entry]) -> None:
    """Applying an entry twice changes nothing."""
    for _digest, hour, who, wording in entries:
        phrase.searchers[who] = max(int(hour), phrase.searchers.get(who, 0))
        phrase.text = phrase.text or wording
    phrase.searchers = recent(phrase.searchers)
    phrase.weight = weight_of(phrase.searchers)
    phrase.key = prefix_key(phrase.text)


# What may be shared


def _shared_wording(text: str, searchers: Searchers) -> str:
    """How to show the search to everyone. Empty unless enough people searched for it.

    Members may combine one listed book's words as they like. Guests are harder to tell apart, so
    they only count towards a whole title, author, series or tag.
    """
    if not enough_until(searchers):
        return ""
    by_members = sum(who[0] == MEMBER for who in searchers) >= MIN_PEOPLE
    books = Book.objects.listed().filter(pk__in=find_as_you_type(text, BOOKS_TRIED)).order_by("pk")
    for book in books.select_related("series").prefetch_related("authors", "tags"):
        named = [book.title, book.cover_title, book.series, *book.authors.all(), *book.tags.all()]
        names = [str(name) for name in named if name]
        wording = next((name for name in names if prefix_key(name) == prefix_key(text)), "")
        if not wording and by_members:
            wording = _in_the_words_of(names, text)
        if 0 < len(wording := wording.lower()) <= MAX_PHRASE:
            return wording
    return ""


def _in_the_words_of(names: list[str], text: str) -> str:
    """The text as the book spells it; empty if it has any other word, or repeats one."""
    title, _cover_title, *others = names
    unused = split_words(" ".join([title, *others]))
    run_on = "".join(unused)
    wording = []
    for typed in split_words(text):
        if word := next((w for w in unused if prefix_key(w) == prefix_key(typed)), None):
            unused.remove(word)
            wording.append(word)
        elif is_unspaced(typed) and len(typed) > 1 and typed in run_on:
            run_on = run_on.replace(typed, " ", 1)
            wording.append(typed)
        else:
            return ""
    return " ".join(wording)


def _shared() -> QuerySet[Phrase]:
    return Phrase.objects.filter(key__gt="").defer("searchers")


def recheck() -> None:
    """Checks that shared phrases may still be shared, starting with the least recently checked."""
    for phrase in _shared().defer(None).order_by("reviewed_at")[:RECHECKED_AT_ONCE]:
        if _shared_wording(phrase.text, recent(phrase.searchers)):
            # This also gives it back a place in any full set that has since found room.
            _publish([(phrase.text, phrase.weight)])
            Phrase.objects.filter(pk=phrase.pk).update(reviewed_at=timezone.now())
        else:
            _unshare(phrase)


def prune() -> None:
    for phrase in _shared().order_by("-weight")[MAX_SHARED:]:
        _unshare(phrase)
    unshared: QuerySet[Phrase] = Phrase.objects.filter(key="")
    unshared.filter(weight__lt=expired_weight()).delete()
    surplus = unshared.order_by("-weight").values_list("pk", flat=True)[MAX_UNSHARED:]
    for batch in batched(surplus, 500):
        unshared.filter(pk__in=batch).delete()


def _unshare(phrase: Phrase) -> None:
    # Redis first: if that fails, the phrase is still there to be found by the next run.
    with redis().pipeline(transaction=False) as pipe:
        for name in _sets_of(phrase.text):
            pipe.zrem(name, phrase.text)
        pipe.execute()
    Phrase.objects.filter(pk=phrase.pk).update(text="", key="")


# The prefix sets


def starting_with(typed: str) -> list[str]:
    """The phrases that start with this key, heaviest first. From SQL while Redis lacks them."""
    floor = expired_weight()
    is_filled, weights = False, {}
    with suppress(RedisError), redis().pipeline(transaction=False) as pipe:
        pipe.exists(FILLED.name())
        pipe.zrangebyscore(PHRASES.name(typed[:MAX_PREFIX]), floor, "+inf", withscores=True)
        is_filled, found = pipe.execute()
        weights = {text.decode(): weight for text, weight in found}
    if not is_filled:
        saved = _shared().filter(key__gte=typed, key__lt=f"{typed}\U0010ffff", weight__gte=floor)
        weights = dict(saved.order_by("-weight").values_list("text", "weight")[:MAX_SET]) | weights
    best = sorted(weights, key=lambda text: (-weights[text], text))
    return [text for text in best if prefix_key(text).startswith(typed)]


def _publish(weights: Iterable[tuple[str, float]]) -> None:
    for batch in batched(weights, 20):
        with redis().pipeline(transaction=False) as pipe:
            for text, weight in batch:
                script(PUT)(_sets_of(text), [text, weight, MAX_SET, 2 * FILLED.seconds], pipe)
            pipe.execute()


def refill_prefix_sets() -> None:
    if not redis().exists(FILLED.name()):
        _publish(_shared().values_list("text", "weight"))
        redis().set(FILLED.name(), 1, ex=FILLED.seconds)


def _sets_of(text: str) -> list[str]:
    key = prefix_key(text)[:MAX_PREFIX]
    return [PHRASES.name(key[: end + 1]) for end, letter in enumerate(key) if letter != " "]
