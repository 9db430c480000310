"""A surge of sign-ups or unpaid orders from strangers: noticing it, and clearing it up."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import OuterRef, QuerySet
from django.utils import timezone

from accounts.models import Member
from core.batches import batched
from core.db import atomic_write, count_of
from messenger.conversations.models import Message
from messenger.moderation.services import erase_spam_by
from project.privacy.services import delete_members
from shop.orders import holds
from shop.orders.models import Order
from shop.orders.services import cancel_unpaid_orders
from social.shelves.models import Review

PERMISSIONS = "accounts.delete_member", "shop.change_order"
# Long enough that Monday's first screen shows Friday night.
WINDOW = timedelta(days=3)
# Sign-ups are a surge from this many, if that is also three times the usual for such a span.
MANY_SIGN_UPS, TIMES_THE_USUAL, USUAL_WINDOWS = 10, 3, 10
AT_A_TIME = 200


class Surge(NamedTuple):
    members: QuerySet[Member]
    orders: QuerySet[Order]

    @property
    def copies(self) -> int:
        return holds.copies_in(self.orders)


def unconfirmed(since: datetime, until: datetime) -> QuerySet[Member]:
    return Member.objects.filter(is_confirmed=False, date_joined__range=(since, until))


def recent() -> Surge:
    now = timezone.now()
    return Surge(unconfirmed(now - WINDOW, now), holds.unconfirmed_holds())


def surge() -> Surge:
    """As `recent`, but each part is empty unless it is unusually large."""
    now = timezone.now()
    members, orders = recent()
    usual = unconfirmed(now - WINDOW * (USUAL_WINDOWS + 1), now - WINDOW).count() / USUAL_WINDOWS
    if members.count() < max(MANY_SIGN_UPS, TIMES_THE_USUAL * usual):
        members = members.none()
    if holds.copies_in(orders) < holds.PAYING_LATER.per_buyer:
        orders = orders.none()
    return Surge(members, orders)


def removable(members: QuerySet[Member]) -> QuerySet[Member]:
    return members.filter(is_staff=False, is_superuser=False)


def with_counts(members: QuerySet[Member]) -> QuerySet[Member]:
    """How much each has written. Not what, since that may be private."""
    return members.annotate(
        review_count=count_of(Review.objects.filter(entry__member=OuterRef("pk"))),
        message_count=count_of(Message.objects.filter(sender=OuterRef("pk"), is_event=False)),
    )


def clear_up(members: QuerySet[Member], orders: QuerySet[Order], *, by: Member) -> tuple[int, int]:
    """Removes the accounts with all that they posted, and cancels their unpaid orders and these.

    Returns how many accounts and orders. It is safe to run again after an interruption.
    """
    cancelled, removed = cancel_unpaid_orders(orders, by=by), 0
    for ids in batched(list(removable(members).values_list("pk", flat=True)), AT_A_TIME):
        # Filtered again, to spare whoever has been confirmed in the meantime.
        batch = removable(members).filter(pk__in=ids)
        cancelled += cancel_unpaid_orders(Order.objects.filter(member__in=batch), by=by)
        removed += _remove(batch, by)
    return removed, cancelled


@atomic_write
def _remove(members: QuerySet[Member], by: Member) -> int:
    ids = list(members.values_list("pk", flat=True))
    erase_spam_by(ids, moderator=by)
    delete_members(ids)
    return len(ids)
