"""Shelves' audiences. No book is shown more widely than a shelf that holds it.

That is kept true at each write, so a reader needs only `Entry.audience`. All is the exception:
its audience is what a new book starts with, and one book can still be shared.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import Q, QuerySet

from accounts.models import Member
from social.shelves.models import STANDARD, Audience, Entry, Shelf, narrowest, wider_than


class Limit(NamedTuple):
    shelf: str  # Its name.
    audience: str


def of_standard_shelves(member: Member) -> dict[str, str]:
    """By key, with Everyone for a shelf that was never set."""
    chosen = member.standard_shelves.values_list("key", "audience")
    return defaultdict(lambda: Audience.EVERYONE.value, chosen)


def of_new_books(member: Member) -> str:
    return of_standard_shelves(member)["all"]


def limit_of(entry: Entry, shelves: Iterable[Shelf]) -> Limit:
    """The most private of the entry's standard shelves and of `shelves`, its member's own."""
    limits = [Limit("", Audience.EVERYONE), *(Limit(s.name, s.audience) for s in shelves)]
    for key, audience in of_standard_shelves(entry.member).items():
        is_liked = key == "liked" and entry.is_liked
        if key == entry.status or is_liked or (key == "reviewed" and hasattr(entry, "review")):
            limits.append(Limit(str(STANDARD[key][0]), audience))
    audience = narrowest(*(limit.audience for limit in limits))
    return next(limit for limit in limits if limit.audience == audience)


def narrow(member: Member, entries: QuerySet[Entry]) -> None:
    """Brings many of a member's entries within their shelves' audiences, and their own."""
    standard = of_standard_shelves(member)
    for audience in (Audience.FOLLOWERS, Audience.ONLY_ME):
        shelved = Entry.shelves.through.objects.filter(
            shelf__member=member, shelf__audience=audience
        )
        is_limited = Q(own_audience=audience) | Q(pk__in=shelved.values("entry"))
        for key in standard.keys() - {"all"}:
            if standard[key] == audience:
                is_limited |= STANDARD[key][1]
        entries.filter(is_limited, audience__in=wider_than(audience)).update(audience=audience)
