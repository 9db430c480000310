"""The desk for a program, such as a label printer's or a bank feed's. Refunds stay in the admin."""

from enum import StrEnum
from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Field, Query, Schema

from accounts.auth import ScopedRouter, TokenRequest, require_staff
from core.api import PageWithCount, Window
from shop.desk import roles
from shop.desk.queries import QUEUES, step_permissions
from shop.orders import services as orders
from shop.orders.api import DETAILS, Amount, OrderOut
from shop.orders.models import Order
from shop.orders.services import Tracking

router = ScopedRouter("shop", tags=["order desk"])

Queue = StrEnum("Queue", {name: name for name in QUEUES})  # type: ignore[misc]


class DeskOrderOut(OrderOut):
    name: str
    email: str
    phone: str
    note: str
    is_test: bool = Field(description="Paid in Stripe's test mode: no money moved.")
    is_disputed: bool = Field(description="While it is, the order cannot be handed over.")
    charged_back: Amount = Field(description="What the buyer's bank took back.")

    @staticmethod
    def resolve_pay_url(order: Order, context: object) -> None:
        """Staff never get this link, since it holds the buyer's key."""


class PaymentIn(Schema):
    reference: str = Field("", max_length=255, description="From the bank statement or the till.")


class TrackingIn(Schema):
    carrier: str = Field("", max_length=80)
    tracking_number: str = Field("", max_length=100)
    tracking_url: str = Field("", max_length=500)


class CancellationIn(Schema):
    reason: str = Field(pattern="[^ ]", max_length=300, description="The buyer sees it.")


NO_REFERENCE, NO_TRACKING = PaymentIn.model_validate({}), TrackingIn.model_validate({})


@router.get("/desk/orders", response=PageWithCount[DeskOrderOut])
def list_desk_orders(
    request: TokenRequest, window: Query[Window], queue: Queue | None = None
) -> dict[str, Any]:
    """Newest first; in a `queue`, oldest first."""
    require_staff(request.auth, roles.SEE_ORDERS)
    found = QUEUES[queue].orders() if queue else Order.objects.order_by("-number")
    return {"count": found.count(), "items": list(found.prefetch_related(*DETAILS)[window.rows])}


@router.get("/desk/orders/{int:number}", response=DeskOrderOut)
def get_desk_order(request: TokenRequest, number: int) -> Order:
    require_staff(request.auth, roles.SEE_ORDERS)
    return get_object_or_404(Order, pk=number)


@router.post("/desk/orders/{int:number}/paid", response=DeskOrderOut)
def mark_paid(request: TokenRequest, number: int, body: PaymentIn = NO_REFERENCE) -> Order:
    """Safe to repeat. Only Stripe can say that an online payment was made."""
    order = _order_for(request, number, "paid")
    orders.mark_paid(order, reference=body.reference, by=request.auth)
    return order


@router.post("/desk/orders/{int:number}/ready", response=DeskOrderOut)
def mark_ready(request: TokenRequest, number: int) -> Order:
    order = _order_for(request, number, "ready")
    orders.mark_ready(order, by=request.auth)
    return order


@router.post("/desk/orders/{int:number}/collected", response=DeskOrderOut)
def mark_collected(request: TokenRequest, number: int) -> Order:
    """An unpaid order is marked paid too."""
    order = _order_for(request, number, "collected")
    orders.mark_collected(order, by=request.auth)
    return order


@router.post("/desk/orders/{int:number}/ship", response=DeskOrderOut)
def ship_order(request: TokenRequest, number: int, body: TrackingIn = NO_TRACKING) -> Order:
    order = _order_for(request, number, "ship")
    orders.ship_order(order, Tracking.from_input(**body.dict()), by=request.auth)
    return order


@router.post("/desk/orders/{int:number}/cancel", response=DeskOrderOut)
def cancel_desk_order(request: TokenRequest, number: int, body: CancellationIn) -> Order:
    """Whatever was paid is owed back, which needs the permission to refund."""
    order = _order_for(request, number, "cancel")
    orders.cancel_order(order, by=request.auth, reason=body.reason)
    return order


def _order_for(request: TokenRequest, number: int, step: str) -> Order:
    order = get_desk_order(request, number)
    require_staff(request.auth, *step_permissions(step, order))
    return order
