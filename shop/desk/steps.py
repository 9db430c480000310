"""What staff can do to an order, when, and with which permission."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _

from accounts.models import Member
from core.errors import Conflict
from core.text import tidy
from shop.desk import roles
from shop.orders import payments, refunds
from shop.orders.models import Order, Payment, Refund, Status
from shop.orders.states import can_move
from shop.stripe_checkout import client


class Step(NamedTuple):
    name: str
    label: str
    url: str
    # Otherwise it has a page of its own, which asks first.
    is_one_click: bool


def may_be_marked_paid(order: Order) -> bool:
    """Only Stripe can say that an online payment was made."""
    return not order.paid_at and order.payment != Payment.STRIPE


def may_be_settled(refund: Refund) -> bool:
    """A task sends Stripe's refunds, so paying one by hand as well would pay it twice."""
    if refund.order.is_disputed:
        return False
    if refund.state == Refund.State.PENDING:
        return refund.order.payment != Payment.STRIPE or not settings.STRIPE_SECRET_KEY
    return refund.state == Refund.State.FAILED


def progress_of(refund: Refund) -> str:
    """What a refund that is still owed waits for, unless that is someone at the shop."""
    is_with_stripe = refund.state == Refund.State.PENDING and refund.order.payment == Payment.STRIPE
    if is_with_stripe and refund.reference:
        return _("Stripe is sending it.")
    if refund.state != Refund.State.PAID and refund.order.is_disputed:
        return _("Held until the dispute is decided. Do not pay it meanwhile.")
    if is_with_stripe:
        return f"{_('Not sent to Stripe yet.')} {client.obstacle()}".strip()
    return ""


class RefundRow(NamedTuple):
    refund: Refund
    progress: str
    may_settle: bool


def refund_rows(request: HttpRequest, found: Iterable[Refund]) -> list[RefundRow]:
    may_settle = request.user.has_perm(roles.SETTLE_REFUNDS)
    return [
        RefundRow(each, progress_of(each), may_settle and may_be_settled(each)) for each in found
    ]


# The likeliest next step comes first.
IS_LEGAL: dict[str, Callable[[Order], bool]] = {
    "ship": lambda order: can_move(order, Status.SHIPPED),
    "ready": lambda order: can_move(order, Status.READY),
    "collected": lambda order: can_move(order, Status.COLLECTED),
    "paid": may_be_marked_paid,
    "tracking": lambda order: order.status == Status.SHIPPED,
    "refund": lambda order: refunds.is_possible(order) and not order.is_disputed,
    "cancel": lambda order: can_move(order, Status.CANCELLED),
}
ONE_CLICK = {"ready", "collected"}
UNDOING = {"refund", "cancel"}


def permissions_for(name: str, order: Order) -> list[str]:
    gives_money_back = name == "refund" or (name == "cancel" and order.refundable)
    return [roles.HANDLE_ORDERS, roles.REFUND] if gives_money_back else [roles.HANDLE_ORDERS]


def label_for(name: str, order: Order) -> str:
    is_closed = order.status == Status.CANCELLED and not order.has_expired
    return {
        "ship": _("Ship"),
        "ready": _("Mark ready"),
        "collected": _("Mark collected") if order.paid_at else _("Mark paid and collected"),
        "paid": _("Record a late payment") if is_closed else _("Mark paid"),
        "tracking": _("Correct the tracking"),
        "refund": _("Refund"),
        "cancel": _("Cancel the order"),
    }[name]


def open_steps(request: HttpRequest, order: Order) -> list[Step]:
    return [
        Step(
            name,
            label_for(name, order),
            reverse(f"admin:shop_order_{name}", args=[order.pk]),
            name in ONE_CLICK,
        )
        for name, is_legal in IS_LEGAL.items()
        if is_legal(order) and request.user.has_perms(permissions_for(name, order))
    ]


def next_step(request: HttpRequest, order: Order) -> Step | None:
    """The one that takes the order forward."""
    return next((step for step in open_steps(request, order) if step.name not in UNDOING), None)


def too_late(order: Order) -> str:
    if order.is_disputed:
        return _("That cannot be done while the payment for %(order)s is disputed.") % {
            "order": order
        }
    return _("That cannot be done now: %(order)s is “%(status)s”.") % {
        "order": order,
        "status": order.get_status_display(),
    }


def mark_paid(order: Order, *, reference: str, by: Member) -> bool:
    """False if it was paid already."""
    if not order.paid_at and not may_be_marked_paid(order):
        raise Conflict(too_late(order))
    return payments.record_payment(order, reference=tidy(reference), by=by)
