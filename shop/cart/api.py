"""The cart's API."""

from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from accounts.auth import ScopedRouter, TokenRequest
from shop.cart.cart import MAX_QUANTITY, Cart, cart_total
from shop.cart.queries import mark_ordered_ebooks
from shop.catalogue.models import Book, Format
from shop.orders.api import Amount
from shop.storefront.queries import shop_details

router = ScopedRouter("shop", tags=["cart and orders"])


class QuantityIn(Schema):
    quantity: int = Field(ge=0, le=MAX_QUANTITY, strict=True)
    format: Format = Format.PRINT


class CartLineOut(Schema):
    sku: str = Field(alias="book.sku")
    title: str = Field(alias="book.title")
    format: Format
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
    """0 removes the book. A cart holds no stock: only an order does."""
    book = get_object_or_404(Book.objects.listed() if body.quantity else Book.objects, sku=sku)
    Cart.of_member(request.auth).set(book, body.quantity, body.format)
    return get_cart(request)
