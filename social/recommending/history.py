"""What a member has done with books, as of this moment. It is for their own list alone."""

from dataclasses import dataclass
from enum import Enum

from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from accounts.models import Member
from analytics.counters import taste
from core import db
from shop.orders.models import Status as OrderStatus
from social.shelves.models import LIKED_FROM_STARS, Status

MOST_SEEDS = 300
MOST_VIEWS = 10


class Deed(Enum):
    LIKED = 1.0, _("Because you liked %(title)s")
    BOUGHT = 0.7, _("Because you ordered %(title)s")
    READ = 0.6, _("Because you read %(title)s")
    READING = 0.6, _("Because you are reading %(title)s")
    WANTED = 0.5, _("Because you want to read %(title)s")
    VIEWED = 0.2, _("Because you looked at %(title)s")

    def __init__(self, strength: float, because: StrOrPromise) -> None:
        self.strength, self.because = strength, because


# The name of a deed; NULL for a book that is turned down; '' for an entry that gives no verdict.
SHELVED = f"""
    SELECT book_id, CASE
        WHEN is_liked OR rating >= {LIKED_FROM_STARS} THEN 'LIKED'
        WHEN rating < 3 THEN NULL
        WHEN status = '{Status.READ}' THEN 'READ'
        WHEN status = '{Status.READING}' THEN 'READING'
        WHEN status = '{Status.WANTED}' THEN 'WANTED'
        ELSE ''
    END
    FROM social_entry WHERE member_id = %s ORDER BY changed_at DESC, id DESC"""
UNSHELVED = f"""
    SELECT book_id, NULL FROM social_dismissedbook WHERE member_id = %s
    UNION ALL
    SELECT line.book_id, 'BOUGHT' FROM shop_orderline line
    JOIN shop_order placed ON placed.number = line.order_id
    WHERE placed.member_id = %s AND line.book_id IS NOT NULL
    AND placed.status NOT IN ('{OrderStatus.CANCELLED}', '{OrderStatus.REFUNDED}')
    UNION ALL
    SELECT book_id, CASE WHEN finished_at IS NULL THEN 'READING' ELSE 'READ' END
    FROM shop_place WHERE member_id = %s"""


@dataclass(frozen=True)
class History:
    seeds: dict[int, Deed]
    known: set[int]
    taste: dict[int, float]


def history_of(member: Member) -> History:
    """Of several deeds with one book, the member's own word on it counts, and a view least."""
    tags, viewed = taste.weights_and_views(member.pk, MOST_VIEWS)
    shelved = db.fetch(SHELVED, member.pk)
    unshelved = db.fetch(UNSHELVED, member.pk, member.pk, member.pk)
    named: dict[int, str | None] = {}
    for book, deed in [*shelved, *unshelved, *((book, Deed.VIEWED.name) for book in viewed)]:
        if named.get(book, "") == "":
            named[book] = deed
    # However long the shelves, a purchase or a click counts at once.
    wanted = [book for book, _deed in [*unshelved[-MOST_SEEDS // 3 :], *shelved]]
    seeds = {book: Deed[name] for book in [*viewed, *wanted][:MOST_SEEDS] if (name := named[book])}
    return History(seeds, set(named), tags)
