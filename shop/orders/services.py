"""Writes to an order: paying, handing over, cancelling, notes and erasing the buyer's data.

A step that has already been taken succeeds and changes nothing, so it is safe to send twice.
Money that goes back is in `refunds` and `disputes`.
"""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Self

from django.core.exceptions import ValidationError
from django.core.validators import URLValidator
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Mail, Member
from accounts.services import confirm_member
from core.db import atomic_write
from core.errors import Conflict, Invalid
from core.text import tidy
from shop.catalogue.models import Format
from shop.orders import discounts, invoices, queries, refunds, states, stock
from shop.orders.models import (
    UNPAID,
    Delivery,
    Order,
    OrderEvent,
    Status,
    active_ebooks,
    new_secret,
)
from shop.orders.states import record_event
from shop.storefront.models import Storefront
from shop.storefront.money import format_money

Kind = OrderEvent.Kind

DUPLICATE_NOTE_WINDOW = timedelta(hours=1)
CONTACT_FIELDS = ["email", "phone", "note", "placed_from"]
BUYER_FIELDS = ["name", "street", "city", "region", "postcode"]


# Paying


@atomic_write
def record_payment(order: Order, *, reference: str = "", by: Member | None = None) -> bool:
    """Records that the whole total has arrived. Returns False if the order was already paid.

    Money for an expired order revives it while its books and its discounts are still to be had.
    Money for any other cancelled order is owed back, and so is that for an e-book which the buyer
    has bought since.
    """
    states.lock_with_buyer(order)
    if order.paid_at:
        return False
    states.update(order, paid_at=timezone.now(), payment_reference=reference)
    if order.has_expired and discounts.may_use_again(order) and stock.reserve_again(order):
        states.move(order, Status.PENDING, has_expired=False)
        discounts.recount_uses(order)
    invoices.issue_invoice(order)
    if order.status == Status.PENDING:
        is_delivered = order.delivery == Delivery.DOWNLOAD and not order.is_waiting
        states.move(order, Status.DELIVERED if is_delivered else Status.PLACED)
    record_event(order, Kind.PAID, by=by, detail=format_money(order.total, order.currency))
    if order.status == Status.CANCELLED:
        refunds.refund_remainder(order, reason=_("The payment came after the order was cancelled."))
    elif duplicates := _ebooks_already_owned(order):
        reason = _("You already have this e-book.")
        refunds.issue_refund(order, key="bought twice", quantities=duplicates, reason=reason)
    if order.member and order.is_really_paid:
        confirm_member(order.member)
    return True


def _ebooks_already_owned(order: Order) -> dict[int, int]:
    """Copies by line. A buyer whose order expired may have ordered the same e-book again."""
    if order.member_id is None:
        return {}
    owned = queries.ordered_ebooks().filter(
        order__member=order.member_id, order__paid_at__isnull=False
    )
    owned = owned.exclude(order=order)
    duplicates = active_ebooks(order.lines.all()).filter(book__in=owned.values("book"))
    return dict(duplicates.values_list("pk", "quantity"))


def mark_paid(order: Order, *, reference: str, by: Member) -> bool:
    """Staff record a payment by hand. Returns False if the order was already paid."""
    if not order.paid_at and not order.can_be_marked_paid:
        raise Conflict(states.not_now_message(order))
    return record_payment(order, reference=tidy(reference), by=by)


@atomic_write
def extend_hold(order: Order, pay_by: datetime) -> None:
    """Gives the buyer longer to pay, if the order still awaits payment."""
    states.lock(order)
    if order.status == Status.PENDING and (order.pay_by is None or order.pay_by < pay_by):
        states.update(order, pay_by=pay_by)


# Handing over


@dataclass(frozen=True)
class Tracking:
    carrier: str = ""
    tracking_number: str = ""
    tracking_url: str = ""

    def __post_init__(self) -> None:
        try:
            if self.tracking_url:
                URLValidator(["http", "https"])(self.tracking_url)
        except ValidationError as error:
            raise Invalid(_("A tracking link is a web address: https://…")) from error

    @classmethod
    def from_input(cls, **parts: str) -> Self:
        return cls(**{name: tidy(text) for name, text in parts.items()})

    @classmethod
    def of(cls, order: Order) -> Self:
        return cls(order.carrier, order.tracking_number, order.tracking_url)

    def __str__(self) -> str:
        return tidy(f"{self.carrier} {self.tracking_number}")


@atomic_write
def mark_ready(order: Order, *, by: Member | None = None) -> None:
    states.lock(order)
    if order.status == Status.READY and not order.is_disputed:
        return
    states.move(order, Status.READY)
    if order.pay_by and order.can_expire:  # The buyer gets time to collect it.
        collect_by = timezone.now() + timedelta(days=Storefront.load().hold_days)
        states.update(order, pay_by=max(order.pay_by, collect_by))
    record_event(order, Kind.READY, by=by)


@atomic_write
def mark_collected(order: Order, *, by: Member | None = None) -> None:
    """A buyer who has not paid does so at the counter, so this records the payment too."""
    states.lock_with_buyer(order)
    if order.status == Status.COLLECTED:
        return
    states.move(order, Status.COLLECTED)
    record_payment(order, by=by)
    record_event(order, Kind.COLLECTED, by=by)


@atomic_write
def ship_order(order: Order, tracking: Tracking, *, by: Member | None = None) -> None:
    states.lock(order)
    if order.status == Status.SHIPPED:
        if tracking == Tracking.of(order):
            return
        text = _("%(order)s was already shipped, with other tracking. You can correct that.")
        raise Conflict(text % {"order": order})
    states.move(order, Status.SHIPPED, **asdict(tracking))
    record_event(order, Kind.SHIPPED, by=by, detail=str(tracking))


@atomic_write
def correct_tracking(order: Order, tracking: Tracking, *, by: Member | None = None) -> None:
    states.lock(order)
    if order.status != Status.SHIPPED:
        raise Conflict(_("%(order)s has not been shipped.") % {"order": order})
    if tracking != Tracking.of(order):
        states.update(order, **asdict(tracking))
        record_event(order, Kind.TRACKING, by=by, detail=str(tracking))


# Cancelling


@atomic_write
def cancel_order(
    order: Order, *, by: Member | None = None, reason: str = "", quiet: bool = False
) -> None:
    """The books go back in stock, and whatever was paid is owed back."""
    states.lock(order)
    if order.status == Status.CANCELLED:
        return
    states.move(order, Status.CANCELLED)
    stock.release(order, by=by)
    discounts.recount_uses(order)
    record_event(order, Kind.CANCELLED, by=by, detail=tidy(reason), quiet=quiet)
    refunds.refund_remainder(order, reason=_("The order was cancelled."), by=by)


def buyer_may_cancel(order: Order) -> bool:
    """Not during a dispute, nor once an e-book has opened, since that cannot be handed back."""
    has_paid_ebook = order.paid_at and order.lines.filter(format=Format.EBOOK, awaited=0).exists()
    return states.can_move(order, Status.CANCELLED) and not (has_paid_ebook or order.is_disputed)


@atomic_write
def cancel_as_buyer(order: Order) -> None:
    states.lock(order)
    if order.status != Status.CANCELLED and not buyer_may_cancel(order):
        text = _("%(order)s can no longer be cancelled here. Please write to the shop.")
        raise Conflict(text % {"order": order})
    cancel_order(order, by=order.member)


def cancel_unpaid_orders(orders: QuerySet[Order], *, by: Member, reason: str = "") -> int:
    """Cancels those that are still unpaid, each in a transaction of its own. Returns how many."""
    return sum(_cancel_if_unpaid(order, by, reason) for order in list(orders.filter(UNPAID)))


@atomic_write
def _cancel_if_unpaid(order: Order, by: Member, reason: str) -> bool:
    states.lock(order)
    if not order.can_expire:
        return False
    # An unconfirmed address may be made up. It is mailed only if it was told to come and collect.
    quiet = order.has_unconfirmed_buyer and order.status != Status.READY
    cancel_order(order, by=by, reason=reason, quiet=quiet)
    return True


@atomic_write
def expire_order(order: Order, *, even_if_early: bool = False) -> bool:
    """Cancels an order that was not paid in time, and releases its books."""
    states.lock(order)
    is_due = even_if_early or (order.pay_by is not None and order.pay_by <= timezone.now())
    if not (order.can_expire and is_due):
        return False
    states.move(order, Status.CANCELLED, has_expired=True)
    stock.release(order)
    discounts.recount_uses(order)
    record_event(order, Kind.EXPIRED)
    return True


def expire_overdue_orders() -> None:
    for order in Order.objects.filter(UNPAID, pay_by__lte=timezone.now()):
        expire_order(order)


# Notes, which only staff see


@atomic_write
def add_note(order: Order, text: str, *, by: Member) -> None:
    """The same note, sent again soon after, is stored once."""
    if not (text := text.strip()):
        raise Invalid(_("The note is empty."))
    states.lock(order)
    since = timezone.now() - DUPLICATE_NOTE_WINDOW
    recent = order.events.filter(kind=Kind.NOTE, by=by, at__gt=since)
    if text not in recent.values_list("detail", flat=True):
        record_event(order, Kind.NOTE, by=by, detail=text)


@atomic_write
def add_system_note(order: Order, text: str) -> None:
    """A note from the shop's own code. A retry or a repeated event adds no second one."""
    states.lock(order)
    if not order.events.filter(kind=Kind.NOTE, detail=text).exists():
        record_event(order, Kind.NOTE, detail=text)


# Erasing the data of a buyer whose account is deleted


def erase_buyer_data(member_ids: Collection[int]) -> None:
    """Call it before deleting the members. An unfinished order is erased once it is finished."""
    _erase_or_defer(Order.objects.filter(member__in=member_ids))


@atomic_write
def erase_deferred_buyer_data() -> None:
    _erase_or_defer(Order.objects.filter(awaits_erasure=True))


def _erase_or_defer(orders: QuerySet[Order]) -> None:
    locked = list(orders.select_for_update().order_by("pk"))
    unfinished = set(queries.unfinished_orders(orders))
    for order in locked:
        if order in unfinished:
            states.update(order, awaits_erasure=True)
            continue
        # The order's address may not be the member's own, whose mail goes with the account.
        Mail.objects.filter(to=order.email, body__contains=order.secret, due_at=None).delete()
        # The record of a sale must name its buyer, but an order that was never paid is no sale.
        blank = dict.fromkeys(CONTACT_FIELDS + ([] if order.paid_at else BUYER_FIELDS), "")
        # Without `has_expired`, a late payment is given back and revives no empty order.
        states.update(order, **blank, secret=new_secret(), has_expired=False, awaits_erasure=False)
        order.discount_uses.update(buyer="")
        order.stripe_sessions.filter(due_at=None).update(parameters={}, action_url="")
