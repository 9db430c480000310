"""The API of a member's own orders."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any

from ninja import Field, Query, Schema
from pydantic import PlainSerializer

from accounts import scopes
from accounts.auth import ScopedRouter, TokenRequest
from core.api import Page, Window
from core.http import absolute_url
from shop.catalogue.models import Format
from shop.orders import queries, services
from shop.orders.addresses import Address
from shop.orders.models import Delivery, Order, Payment, Status

router = ScopedRouter("shop", tags=["cart and orders"])

DETAILS = "lines", "discount_uses", "invoices"
Amount = Annotated[Decimal, PlainSerializer(lambda amount: f"{amount:.2f}", return_type=str)]


class OrderLineOut(Schema):
    sku: str
    title: str
    format: Format
    edition: str = Field(alias="edition_name")
    price: Amount
    quantity: int
    discount: Amount = Field(description="On all its copies together.")
    awaited: int = Field(description="Pre-ordered copies that have not come yet.")


class DiscountUseOut(Schema):
    name: str
    code: str
    amount: Amount
    is_on_shipping: bool


class OrderOut(Schema):
    number: int
    status: Status
    delivery: Delivery
    address: Address | None
    carrier: str
    tracking_number: str
    tracking_url: str
    payment: Payment
    pay_url: str | None = Field(description="Where to pay online, if due. Needs shop:write.")
    pay_by: datetime | None
    paid_at: datetime | None
    lines: list[OrderLineOut]
    discount: Amount = Field(description="The sum of the lines’ discounts.")
    discounts: list[DiscountUseOut]
    service: str
    shipping: Amount
    tax: Amount
    prices_include_tax: bool
    total: Amount
    refunded: Amount
    currency: str
    placed_at: datetime
    invoices: list[str] = Field(description="The numbers of its invoice and credit notes.")
    is_test: bool
    is_waiting: bool = Field(description="It cannot be handed over until a pre-order has come.")

    @staticmethod
    def resolve_invoices(order: Order) -> list[str]:
        return [invoice.reference for invoice in order.invoices.all()]

    @staticmethod
    def resolve_pay_url(order: Order, context: dict[str, TokenRequest]) -> str | None:
        """The link holds the order's key, with which the order can also be cancelled."""
        may_write = scopes.has_scope(context["request"].auth.token_scopes, "shop:write")
        return absolute_url(order.pay_url) if order.pay_url and may_write else None


@router.get("/orders", response=Page[OrderOut])
def list_orders(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    return {"items": list(request.auth.orders.prefetch_related(*DETAILS)[window.rows])}


@router.get("/orders/{int:number}", response=OrderOut)
def get_order(request: TokenRequest, number: int) -> Order:
    return queries.order_for_member(request.auth, number)


@router.post("/orders/{int:number}/cancel", response=OrderOut)
def cancel_order(request: TokenRequest, number: int) -> Order:
    order = queries.order_for_member(request.auth, number)
    services.cancel_as_buyer(order)
    return order
