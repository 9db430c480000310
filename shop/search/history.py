"""A member's own searches: those saved in SQL, and those of the last minute still in Redis."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.utils import timezone
from redis import RedisError

from accounts.models import Member
from accounts.services import lock_members
from core import db
from core.db import atomic_write
from core.text import tidy
from shop.search.backlog import Backlog, Entry
from shop.search.models import MAX_QUERY_LENGTH, PastSearch
from shop.search.words import continues, prefix_key

# A sorted set of the searches that are not yet in members' histories.
UNSAVED = Backlog("shop:suggest:unsaved-history")
MAX_SEARCHES = 50
RETENTION = timedelta(days=90)

SAVED_TEXTS = (
    f"SELECT text FROM {PastSearch._meta.db_table} WHERE member_id = %s ORDER BY searched_at DESC"
)


class Search(NamedTuple):
    searched_at: datetime
    text: str


def add_search(member: Member, text: str) -> None:
    UNSAVED.add(
        member.pk, timezone.now().astimezone(UTC).isoformat(), tidy(text)[:MAX_QUERY_LENGTH]
    )


def searches_of(member: Member) -> list[Search]:
    """Newest first, each search once."""
    return _merged(member, _unsaved(member))


def matching(member: Member, typed: str) -> list[str]:
    """The searches with a word that starts with this prefix key, newest first, each search once."""
    texts = [text for *_, text in _unsaved(member)]
    # Raw SQL pays in the suggestions benchmark: the ORM adds a millisecond to each keystroke.
    texts += [text for (text,) in db.fetch(SAVED_TEXTS, member.pk)]
    latest: dict[str, str] = {}
    for text in texts:
        latest.setdefault(prefix_key(text), text)
    return [text for key, text in latest.items() if continues(typed, key)]


@atomic_write
def clear_searches(member: Member, text: str | None = None) -> None:
    """Removes one search, or all. Fails without Redis, since unsaved ones would return."""
    lock_members(member)

    def is_cleared(searched: str) -> bool:
        return text is None or prefix_key(searched) == prefix_key(text)

    while unsaved := [entry for entry in UNSAVED.about(member.pk) if is_cleared(entry[-1])]:
        UNSAVED.remove(unsaved)
    saved = PastSearch.objects.filter(member=member)
    saved.filter(pk__in=[search.pk for search in saved if is_cleared(search.text)]).delete()


def flush() -> None:
    """Saves the waiting searches, except those of deleted members, and deletes old ones."""
    for entries in UNSAVED.batches():
        for member in Member.objects.filter(pk__in={int(entry[0]) for entry in entries}):
            _save(member)
    PastSearch.objects.filter(searched_at__lt=timezone.now() - RETENTION).delete()


@atomic_write
def _save(member: Member) -> None:
    lock_members(member)
    # Read again under the lock, so that what has just been cleared is not brought back.
    searches = _merged(member, UNSAVED.about(member.pk))
    PastSearch.objects.filter(member=member).delete()
    if Member.objects.filter(pk=member.pk).exists():
        PastSearch.objects.bulk_create(PastSearch(member=member, **s._asdict()) for s in searches)


def _unsaved(member: Member) -> list[Entry]:
    """Call this before reading SQL, since a search is saved there before it leaves Redis."""
    try:
        return UNSAVED.about(member.pk)
    except RedisError:
        return []


def _merged(member: Member, unsaved: Iterable[Entry]) -> list[Search]:
    saved = PastSearch.objects.filter(member=member).values_list("searched_at", "text")
    searches = [*saved, *((datetime.fromisoformat(time), text) for _, time, text in unsaved)]
    latest: dict[str, Search] = {}
    for time, text in sorted(searches, reverse=True):
        latest.setdefault(prefix_key(text), Search(time, text))
    return list(latest.values())[:MAX_SEARCHES]
