"""What a member and their closest follows have done with books. It is read at each request."""

from collections import defaultdict
from dataclasses import dataclass
from enum import Enum

from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from accounts.models import Member
from analytics.counters.taste import weights_and_views
from core import db
from shop.orders.models import Status as OrderStatus
from social.graph.edges import FOLLOWING
from social.shelves.models import LIKED_FROM_STARS, Audience, Status

MAX_SEEDS = 300
MAX_VIEWS = 10
CLOSEST = 20
LATEST = 200

# These are raw SQL because they run for every list that the book_speed benchmark times.
# The second column names an `Interaction`. It is NULL for a rejected book, and '' if neutral.
SHELVED = f"""
    SELECT book_id, CASE
        WHEN is_liked THEN 'LIKED'
        WHEN rating >= {LIKED_FROM_STARS} THEN 'RATED'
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

# Redis proposes the friends, and the join with follows checks them. A block ends every follow.
FRIENDS_BOOKS = f"""
    SELECT entry.book_id, entry.member_id,
        CASE WHEN entry.is_liked THEN 'LIKED' WHEN entry.rating IS NULL THEN 'READ' ELSE 'RATED' END
    FROM social_follow follow
    JOIN accounts_member friend ON friend.id = follow.followed_id
        AND friend.is_active AND friend.is_confirmed
    JOIN social_entry entry ON entry.member_id = follow.followed_id
    WHERE follow.follower_id = %s AND follow.followed_id IN ({{friends}})
    AND entry.audience <> '{Audience.ONLY_ME}'
    AND (entry.is_liked OR entry.rating >= {LIKED_FROM_STARS}
        OR (entry.status = '{Status.READ}' AND entry.rating IS NULL))
    ORDER BY entry.changed_at DESC LIMIT {LATEST}"""

# For each book, its readers with the closest first: id, closeness, and what they did.
Readers = list[tuple[int, float, "Interaction"]]


class Interaction(Enum):
    LIKED = 1.0, _("Because you liked %(title)s")
    RATED = 1.0, _("Because you rated %(title)s highly")
    BOUGHT = 0.7, _("Because you ordered %(title)s")
    READ = 0.6, _("Because you read %(title)s")
    READING = 0.6, _("Because you are reading %(title)s")
    WANTED = 0.5, _("Because you want to read %(title)s")
    VIEWED = 0.2, _("Because you looked at %(title)s")

    def __init__(self, strength: float, because: StrOrPromise) -> None:
        self.strength, self.because = strength, because


@dataclass(frozen=True)
class History:
    seeds: dict[int, Interaction]  # The books that suggestions start from.
    known: set[int]  # The books that are never suggested.
    taste: dict[int, float]  # Views by tag.


def history_of(member: Member) -> History:
    """If a book has several interactions, its shelf entry counts first and a view last."""
    tags, viewed = weights_and_views(member.pk, MAX_VIEWS)
    shelved = db.fetch(SHELVED, member.pk)
    unshelved = db.fetch(UNSHELVED, member.pk, member.pk, member.pk)
    named: dict[int, str | None] = {}
    views = [(book, Interaction.VIEWED.name) for book in viewed]
    for book, interaction in [*shelved, *unshelved, *views]:
        if named.get(book, "") == "":
            named[book] = interaction
    # However long the shelves, a purchase or a click counts at once.
    wanted = [book for book, _interaction in [*unshelved[-MAX_SEEDS // 3 :], *shelved]]
    latest = [*viewed, *wanted][:MAX_SEEDS]
    seeds = {book: Interaction[name] for book in latest if (name := named[book])}
    return History(seeds, set(named), tags)


def books_of_friends(member: Member) -> dict[int, Readers]:
    """What the closest follows have lately read, as far as the member may see it."""
    closest = FOLLOWING.top([member.pk], CLOSEST)[member.pk]
    if not closest:
        return {}
    closeness = {int(friend): 1 - rank / (2 * CLOSEST) for rank, friend in enumerate(closest)}
    rows = db.fetch(FRIENDS_BOOKS.format(friends=",".join(map(str, closeness))), member.pk)
    found: dict[int, Readers] = defaultdict(list)
    for book, friend, did in sorted(rows, key=lambda row: -closeness[row[1]]):
        found[book].append((friend, closeness[friend], Interaction[did]))
    return dict(found)
