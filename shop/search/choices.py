"""Learns which book people open after a search, so that autocomplete can offer it first."""

from accounts.models import Member
from core.batches import batched, grouped
from core.db import atomic_write
from shop.search import journal, searchers
from shop.search.backlog import Backlog, Entry
from shop.search.current import current_index
from shop.search.models import Choice
from shop.search.relevance import match

# A sorted set of the choices that are not yet counted in SQL. An entry is the search's digest, the
# book's id, the hour, and a pseudonym.
UNSAVED = Backlog("shop:suggest:unsaved-choices")
MAX_SHARED, MAX_UNSHARED = 2_000, 20_000


def count_choice(text: str, book: int, member: Member | None, address: str) -> None:
    """Only a book that the search finds counts, so nobody can tie a book to other words."""
    if (digest := searchers.digest_of(text)) and match(current_index(), text).has(book):
        who = searchers.pseudonym(f"{digest} {book}", member, address)
        UNSAVED.add(digest, book, searchers.this_hour(), who)


def flush() -> None:
    for entries in UNSAVED.batches():
        _save(entries)


@atomic_write
def _save(entries: list[Entry]) -> None:
    is_changed = False
    by_choice = grouped(((digest, book), rest) for digest, book, *rest in entries)
    for (digest, book), counted in by_choice.items():
        choice = Choice.objects.select_for_update().get_or_create(digest=digest, book_id=book)[0]
        for hour, who in counted:
            choice.searchers[who] = max(int(hour), choice.searchers.get(who, 0))
        choice.searchers = searchers.recent(choice.searchers)
        choice.weight = searchers.weight_of(choice.searchers)
        was_shared, choice.shared_until = (
            choice.shared_until,
            searchers.enough_until(choice.searchers),
        )
        choice.save()
        is_changed |= bool(was_shared or choice.shared_until)
    if is_changed:
        journal.add_revision()


@atomic_write
def prune() -> None:
    shared, unshared = Choice.objects.exclude(shared_until=0), Choice.objects.filter(shared_until=0)
    ended = shared.filter(shared_until__lte=searchers.this_hour()).update(shared_until=0)
    unshared.filter(weight__lt=searchers.expired_weight()).delete()
    for rows, most in ((shared, MAX_SHARED), (unshared, MAX_UNSHARED)):
        for batch in batched(rows.order_by("-weight").values_list("pk", flat=True)[most:], 500):
            Choice.objects.filter(pk__in=batch).delete()
    if ended:
        journal.add_revision()
