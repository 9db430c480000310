"""The cart's API."""

from typing import Any

from django.http import Http404
from ninja import Field, Schema

from accounts.auth import ScopedRouter, TokenRequest
from shop.cart.cart import MAX_QUANTITY, Cart, cart_total
from shop.cart.queries import mark_ordered_ebooks
from shop.catalogue.models import Format
from shop.catalogue.queries import edition_or_404
from shop.orders.api import Amount
from shop.storefront.queries import shop_details

router = ScopedRouter("shop", tags=["cart and orders"])


class QuantityIn(Schema):
    quantity: int = Field(ge=0, le=MAX_QUANTITY, strict=True)
    format: Format = Format.PRINT


class CartLineOut(Schema):
    sku: str = Field(alias="edition.line_sku")
    title: str = Field(alias="book.title")
    format: Format
    edition: str = Field(alias="edition.name")
    price: Amount | None
    quantity: int
    problem: str


class CartOut(Schema):
    items: list[CartLineOut]
    total: Amount
    currency: str


@router.get("/cart", response=CartOut)
def get_cart(request: TokenRequest) -> dict[str, Any]:
    lines = mark_ordered_ebooks(Cart.of_member(request.auth).lines(), request.auth)
    return {"items": lines, "total": cart_total(lines), "currency": shop_details().currency}


@router.put("/cart/{sku}", response=CartOut)
def set_quantity(request: TokenRequest, sku: str, body: QuantityIn) -> dict[str, Any]:
    """By an edition's SKU. With the format `ebook`, it means that book's e-book.

    0 removes it. A cart holds no stock: only an order does.
    """
    edition = edition_or_404(sku, body.format)
    if body.quantity and not edition.book.is_listed:
        raise Http404
    Cart.of_member(request.auth).set(edition, body.quantity)
    return get_cart(request)
