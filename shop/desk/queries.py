"""The work that waits for staff, and which steps each of them may take on an order."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django_stubs_ext import StrOrPromise

from core.admin import require_permissions
from shop.desk import roles
from shop.orders.models import HOLDING_STOCK, UNPAID, Order, OrderLine, Payment, Refund, Status
from shop.orders.queries import owed_refunds
from shop.orders.refunds import can_refund
from shop.orders.states import can_move
from shop.payments.client import unavailable_reason
from shop.storefront.queries import stripe_keys


class Queue(NamedTuple):
    """Orders that wait for someone. The first screen, the list's filter and the API share them."""

    title: StrOrPromise
    when_empty: StrOrPromise
    condition: Q

    def orders(self) -> QuerySet[Order]:
        """The one that has waited longest comes first."""
        return Order.objects.filter(self.condition).order_by("number")


QUEUES = {
    "to-pack": Queue(
        gettext_lazy("To pack"),
        gettext_lazy("Nothing to pack."),
        Q(status=Status.PLACED, is_disputed=False, is_waiting=False),
    ),
    "ready": Queue(
        gettext_lazy("Ready to collect"),
        gettext_lazy("Nothing is waiting."),
        Q(status=Status.READY, is_disputed=False),
    ),
    "preorders": Queue(
        gettext_lazy("Pre-orders"), gettext_lazy("No order waits for a book."), Q(is_waiting=True)
    ),
    "unpaid": Queue(gettext_lazy("Unpaid"), gettext_lazy("No payment is awaited."), UNPAID),
    "refunds": Queue(
        gettext_lazy("Refunds to pay back"),
        gettext_lazy("Nothing is owed."),
        Q(pk__in=owed_refunds().values("order")),
    ),
}


def lines_to_pack(order: Order) -> list[OrderLine]:
    is_held = order.is_waiting or (order.is_disputed and order.status in HOLDING_STOCK)
    if is_held or order.status == Status.CANCELLED:
        return []
    return [line for line in order.lines.all() if line.kept_quantity and not line.is_ebook]


# Steps


class Step(NamedTuple):
    name: str
    label: str
    url: str
    is_one_click: bool  # Otherwise it has a page of its own, which asks first.


# When each step is possible. The likeliest next step comes first.
IS_POSSIBLE: dict[str, Callable[[Order], bool]] = {
    "ship": lambda order: can_move(order, Status.SHIPPED),
    "ready": lambda order: can_move(order, Status.READY),
    "collected": lambda order: can_move(order, Status.COLLECTED),
    "paid": lambda order: order.can_be_marked_paid,
    "tracking": lambda order: order.status == Status.SHIPPED,
    "refund": lambda order: can_refund(order) and not order.is_disputed,
    "cancel": lambda order: can_move(order, Status.CANCELLED),
}


def step_permissions(step: str, order: Order) -> list[str]:
    gives_money_back = step == "refund" or (step == "cancel" and order.refundable)
    return [roles.HANDLE_ORDERS, roles.REFUND] if gives_money_back else [roles.HANDLE_ORDERS]


def order_for_step(request: HttpRequest, number: int, step: str) -> Order:
    require_permissions(request, roles.SEE_ORDERS)
    order = get_object_or_404(Order, pk=number)
    require_permissions(request, *step_permissions(step, order))
    return order


def step_label(step: str, order: Order) -> str:
    is_closed = order.status == Status.CANCELLED and not order.has_expired
    return {
        "ship": _("Ship"),
        "ready": _("Mark ready"),
        "collected": _("Mark collected") if order.paid_at else _("Mark paid and collected"),
        "paid": _("Record a late payment") if is_closed else _("Mark paid"),
        "tracking": _("Correct the tracking"),
        "refund": _("Refund"),
        "cancel": _("Cancel the order"),
    }[step]


def available_steps(request: HttpRequest, order: Order) -> list[Step]:
    return [
        Step(
            name,
            step_label(name, order),
            reverse(f"admin:shop_order_{name}", args=[order.pk]),
            is_one_click=name in ("ready", "collected"),
        )
        for name, is_possible in IS_POSSIBLE.items()
        if is_possible(order) and request.user.has_perms(step_permissions(name, order))
    ]


def next_step(request: HttpRequest, order: Order) -> Step | None:
    """The one that takes the order forward."""
    steps = available_steps(request, order)
    return next((step for step in steps if step.name not in ("refund", "cancel")), None)


# Refunds


def can_pay_by_hand(refund: Refund) -> bool:
    """A task sends Stripe's refunds, so paying one by hand as well would pay it twice."""
    if refund.order.is_disputed:
        return False
    if refund.state == Refund.State.PENDING:
        return refund.order.payment != Payment.STRIPE or not stripe_keys().secret_key
    return refund.state == Refund.State.FAILED


def refund_progress(refund: Refund) -> str:
    """What an owed refund is waiting for. It is empty if that is someone at the shop."""
    is_with_stripe = refund.state == Refund.State.PENDING and refund.order.payment == Payment.STRIPE
    if is_with_stripe and refund.reference:
        return _("Stripe is sending it.")
    if refund.state != Refund.State.PAID and refund.order.is_disputed:
        return _("Held until the dispute is decided. Do not pay it meanwhile.")
    if is_with_stripe:
        return f"{_('Not sent to Stripe yet.')} {unavailable_reason()}".strip()
    return ""


def refund_rows(request: HttpRequest, refunds: Iterable[Refund]) -> list[tuple[Refund, str, bool]]:
    """Each refund with its progress, and whether this person may mark it paid."""
    may_pay = request.user.has_perm(roles.PAY_REFUNDS)
    return [(each, refund_progress(each), may_pay and can_pay_by_hand(each)) for each in refunds]
