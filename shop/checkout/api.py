"""Quoting and placing orders by API. It extends the orders' router, which has GET /orders."""

from typing import Annotated

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from ninja import Field, Header, Schema, Status
from pydantic import field_validator

from accounts.auth import TokenRequest
from core.text import tidy, tidy_lines
from shop.cart.cart import Cart
from shop.checkout import services
from shop.checkout.bill import Bill, Choices
from shop.discounts.models import clean_code
from shop.orders.addresses import Address
from shop.orders.api import Amount, DiscountUseOut, OrderLineOut, OrderOut, router
from shop.orders.models import Delivery, Order, Payment


class AddressIn(Schema):
    street: str = Field("", max_length=300)
    city: str = Field("", max_length=100)
    region: str = Field("", max_length=100)
    postcode: str = Field("", max_length=20)
    country: str = Field(pattern="^[A-Z]{2}$")


class ChoicesIn(Schema):
    delivery: Delivery
    payment: Payment
    name: str = Field("", max_length=200)
    email: str = Field("", max_length=254)
    phone: str = Field("", max_length=40)
    note: str = Field("", max_length=1000)
    address: AddressIn | None = Field(
        None, description="For a download, its country and postcode decide the tax."
    )
    code: str | None = Field(None, max_length=100, description="A discount code, in any case.")
    service: str = Field("", max_length=80, description="Of shipping. By default, the cheapest.")

    @field_validator("email")
    @classmethod
    def check_email(cls, email: str) -> str:
        try:
            if email:
                validate_email(email)
        except ValidationError as error:
            raise ValueError("this is not an email address") from error
        return email

    def choices(self) -> Choices:
        address = Address.from_input(**self.address.dict()) if self.address else None
        contact = tidy(self.name), self.email, tidy(self.phone)
        note = tidy_lines(self.note)
        return Choices(
            self.delivery,
            self.payment,
            *contact,
            note,
            address,
            clean_code(self.code or ""),
            self.service,
        )


class OrderIn(ChoicesIn):
    quote: str | None = None
    agrees_to_terms: bool = Field(False, description="Records the policy pages as agreed to.")


class ServiceOut(Schema):
    name: str
    price: Amount


class BillOut(Schema):
    lines: list[OrderLineOut]
    discount: Amount
    discounts: list[DiscountUseOut]
    services: list[ServiceOut]
    service: str
    shipping: Amount
    tax: Amount
    prices_include_tax: bool
    total: Amount
    currency: str
    quote: str


@router.post("/orders/quote", response=BillOut)
def quote_order(request: TokenRequest, body: ChoicesIn) -> Bill:
    """What the cart would cost with these choices. Orders nothing."""
    lines = Cart.of_member(request.auth).lines()
    client_address = request.META.get("REMOTE_ADDR", "")
    return services.quote_order(lines, body.choices(), request.auth, client_address)


@router.post("/orders", response={201: OrderOut})
def place_order(
    request: TokenRequest,
    body: OrderIn,
    key: Annotated[str, Header(alias="Idempotency-Key", min_length=1)],
) -> Status[Order]:
    """Orders the cart; 409 when stock is short, or the code cannot be used.

    The same key again returns the same order.

    An unconfirmed member gets 409 for holding too many books unpaid.
    Send a `quote` to be refused if anything has changed since you got it.
    """
    cart = Cart.of_member(request.auth)
    order = services.place_order(
        cart,
        body.choices(),
        key=key,
        member=request.auth,
        quote=body.quote,
        agrees_to_terms=body.agrees_to_terms,
        client_address=request.META.get("REMOTE_ADDR", ""),
    )
    return Status(201, order)
