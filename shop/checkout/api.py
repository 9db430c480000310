from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any

from django.conf import settings
from django.shortcuts import get_object_or_404
from ninja import Field, Header, Query, Router, Schema, Status

from accounts.requests import TokenRequest
from core.paging import Window
from shop.catalogue.models import Book
from shop.checkout import models, orders
from shop.checkout.cart import MAX_QUANTITY, Cart, total
from shop.checkout.models import Delivery, Order, Payment

router = Router(tags=["cart and orders"])


class QuantityIn(Schema):
    quantity: int = Field(ge=0, le=MAX_QUANTITY, strict=True)


class CartLineOut(Schema):
    sku: str = Field(alias="book.sku")
    title: str = Field(alias="book.title")
    price: Decimal | None = Field(alias="book.price")
    quantity: int
    problem: str


class CartOut(Schema):
    items: list[CartLineOut]
    total: Decimal
    currency: str
    quote: str


class OrderIn(Schema):
    delivery: Delivery
    payment: Payment
    quote: str | None = None


class OrderLineOut(Schema):
    sku: str
    title: str
    price: Decimal
    quantity: int


class OrderOut(Schema):
    number: int
    status: models.Status
    delivery: Delivery
    payment: Payment
    lines: list[OrderLineOut]
    total: Decimal
    currency: str
    placed_at: datetime


class OrderList(Schema):
    items: list[OrderOut]


@router.get("/cart", response=CartOut)
def get_cart(request: TokenRequest) -> dict[str, Any]:
    lines = Cart.of_member(request.auth).lines()
    return {
        "items": lines,
        "total": total(lines),
        "currency": settings.CURRENCY,
        "quote": orders.quote(lines),
    }


@router.put("/cart/{sku}", response=CartOut)
def set_quantity(request: TokenRequest, sku: str, body: QuantityIn) -> dict[str, Any]:
    """0 removes the book. A cart holds no stock: only an order does."""
    books = Book.objects.listed() if body.quantity else Book.objects.all()
    Cart.of_member(request.auth).set(get_object_or_404(books, sku=sku), body.quantity)
    return get_cart(request)


@router.post("/orders", response={201: OrderOut})
def place_order(
    request: TokenRequest,
    body: OrderIn,
    key: Annotated[str, Header(alias="Idempotency-Key", min_length=1)],
) -> Status[Order]:
    """Orders the cart; 409 when stock is short. The same key again returns the same order.

    Send the cart's `quote` to be refused if a price or quantity has changed since.
    """
    order = orders.place(
        request.auth, key=key, delivery=body.delivery, payment=body.payment, agreed=body.quote
    )
    return Status(201, order)


@router.get("/orders", response=OrderList)
def list_orders(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    return {"items": list(request.auth.orders.prefetch_related("lines")[window.rows])}


@router.get("/orders/{int:number}", response=OrderOut)
def get_order(request: TokenRequest, number: int) -> Order:
    return orders.order_for(request.auth, number)


@router.post("/orders/{int:number}/cancel", response=OrderOut)
def cancel_order(request: TokenRequest, number: int) -> Order:
    order = orders.order_for(request.auth, number)
    orders.move(order, models.Status.CANCELLED)
    return order
