"""What the shop does with an order: make it ready, hand it over, ship it or cancel it.

A step that has been taken already is a success, and changes nothing.
"""

from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Self

from django.core.exceptions import ValidationError
from django.core.validators import URLValidator
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from core.db import atomic_write
from core.errors import Conflict, Invalid
from core.text import tidy
from shop.catalogue.models import Format
from shop.orders import history, payments, refunds, states, stock
from shop.orders.models import Order, OrderEvent, Status
from shop.storefront.models import Storefront

Kind = OrderEvent.Kind

SAME_NOTE_WITHIN = timedelta(hours=1)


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
    def as_typed(cls, **parts: str) -> Self:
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
    history.record(order, Kind.READY, by=by)


@atomic_write
def mark_collected(order: Order, *, by: Member | None = None) -> None:
    """Whoever had not paid does so at the counter."""
    states.lock_with_buyer(order)
    if order.status == Status.COLLECTED:
        return
    states.move(order, Status.COLLECTED)
    payments.record_payment(order, by=by)
    history.record(order, Kind.COLLECTED, by=by)


@atomic_write
def ship(order: Order, tracking: Tracking, *, by: Member | None = None) -> None:
    states.lock(order)
    if order.status == Status.SHIPPED:
        if tracking == Tracking.of(order):
            return
        text = _("%(order)s was already shipped, with other tracking. You can correct that.")
        raise Conflict(text % {"order": order})
    states.move(order, Status.SHIPPED, **asdict(tracking))
    history.record(order, Kind.SHIPPED, by=by, detail=str(tracking))


@atomic_write
def correct_tracking(order: Order, tracking: Tracking, *, by: Member | None = None) -> None:
    states.lock(order)
    if order.status != Status.SHIPPED:
        raise Conflict(_("%(order)s has not been shipped.") % {"order": order})
    if tracking != Tracking.of(order):
        states.update(order, **asdict(tracking))
        history.record(order, Kind.TRACKING, by=by, detail=str(tracking))


@atomic_write
def cancel(
    order: Order, *, by: Member | None = None, reason: str = "", quiet: bool = False
) -> None:
    """The books go back in stock, and whatever was paid is owed back."""
    states.lock(order)
    if order.status == Status.CANCELLED:
        return
    states.move(order, Status.CANCELLED)
    stock.put_back(stock.copies(order.lines.all()))
    history.record(order, Kind.CANCELLED, by=by, detail=tidy(reason), quiet=quiet)
    refunds.owe_the_rest(order, reason=_("The order was cancelled."), by=by)


def buyer_may_cancel(order: Order) -> bool:
    """Not once an e-book is open, since it cannot be handed back, nor during a dispute."""
    has_open_ebook = order.paid_at and order.lines.filter(format=Format.EBOOK).exists()
    return states.can_move(order, Status.CANCELLED) and not (has_open_ebook or order.is_disputed)


@atomic_write
def cancel_as_buyer(order: Order) -> None:
    states.lock(order)
    if order.status != Status.CANCELLED and not buyer_may_cancel(order):
        raise Conflict(
            _("%(order)s can no longer be cancelled here. Please write to the shop.")
            % {"order": order}
        )
    cancel(order, by=order.member)


@atomic_write
def add_note(order: Order, text: str, *, by: Member) -> None:
    """For staff alone. The same note sent again is kept once."""
    if not text.strip():
        raise Invalid(_("The note is empty."))
    states.lock(order)
    recent = order.events.filter(kind=Kind.NOTE, by=by, at__gt=timezone.now() - SAME_NOTE_WITHIN)
    if text.strip() not in recent.values_list("detail", flat=True):
        history.record(order, Kind.NOTE, by=by, detail=text.strip())
