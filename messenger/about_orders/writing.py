"""An order's conversation, between its buyer and whoever handles orders."""

from functools import partial

from django.db.models import Q
from django.shortcuts import get_object_or_404

from accounts.models import Member
from accounts.services import lock_members
from core.db import atomic_write
from messenger import seats, sending
from messenger.about_orders import staffing
from messenger.drafts import Draft
from messenger.models import Conversation, Message, Seat
from shop.orders.models import Order


def order_for(member: Member, number: int) -> Order:
    """The member's own, or any for those who speak for the shop."""
    if member.may_as_staff(seats.SPEAKS_FOR_THE_SHOP):
        return get_object_or_404(Order, number=number)
    return get_object_or_404(Order, number=number, member=member)


def enter(member: Member, order: Order) -> Seat | None:
    """None until someone has written. Staff who have come since are seated now."""
    conversation = Conversation.objects.filter(order=order).first()
    if conversation is None:
        return None
    if not conversation.seats.filter(member=member).exists():
        staffing.seat_newcomers(conversation)
    return seats.seat_for(member, conversation.pk)


def write(sender: Member, order: Order, draft: Draft) -> Message:
    """Either side may write first. The conversation exists from that message."""
    limited = partial(sending.within_limits, sender, draft, lambda: _write(sender, order, draft))
    return sending.unless_stored(sender, draft, limited, Q(conversation__order=order))


@atomic_write
def _write(sender: Member, order: Order, draft: Draft) -> Message:
    buyer = staffing.require_buyer(order)
    conversation, is_new = Conversation.objects.select_for_update().get_or_create(
        identity=f"order:{order.number}",
        defaults={"kind": Conversation.Kind.ORDER, "order": order, "title": str(order)},
    )
    # Before any seat is made: two buyers who each shared a lock on the staff would deadlock.
    lock_members(buyer, *staffing.staff())
    if is_new:
        seats.add(conversation, buyer, history=True)
    return sending.post_to_many(conversation, sender, draft)
