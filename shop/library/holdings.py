"""A member's library: the e-books they have bought, and the books they have begun."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from accounts.models import Member
from shop.library.copies import Copy, copies_of
from shop.orders.access import open_ebooks
from shop.reading import places
from shop.reading.models import Place


class Held(NamedTuple):
    touched_at: datetime
    book_id: int
    is_bought: bool


@dataclass(frozen=True)
class Holding:
    copy: Copy
    is_bought: bool
    place: Place | None


def held_by(member: Member) -> list[Held]:
    """The last bought or read first. A withdrawn book stays only for its buyers."""
    paid = dict(open_ebooks(member).values_list("book", "order__paid_at"))
    touched: dict[int, datetime] = {pk: at for pk, at in paid.items() if at}
    begun = Place.objects.filter(member=member, book__has_chapters=True)
    for pk, read_at, is_listed in begun.values_list("book", "read_at", "book__is_listed"):
        if is_listed or pk in paid:
            touched[pk] = max(read_at, touched.get(pk, read_at))
    return sorted((Held(at, pk, pk in paid) for pk, at in touched.items()), reverse=True)


def described(member: Member, page: Sequence[Held]) -> list[Holding]:
    ids = [held.book_id for held in page]
    copies, kept = copies_of(ids), places.of(member, ids)
    return [
        Holding(copies[held.book_id], held.is_bought, kept.get(held.book_id))
        for held in page
        if held.book_id in copies
    ]
