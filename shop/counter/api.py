"""Counter sales and the stock ledger, for a till or another program."""

from collections import Counter
from datetime import datetime
from typing import Annotated, Any, Literal

from ninja import Field, Header, Schema, Status

from accounts.auth import ScopedRouter, TokenRequest, require_staff
from shop.cart.cart import MAX_LINES, MAX_QUANTITY
from shop.catalogue.models import Edition, Reason
from shop.catalogue.queries import edition_or_404
from shop.catalogue.stock import adjust_stock
from shop.counter import queries, services
from shop.desk import roles
from shop.desk.api import DeskOrderOut
from shop.discounts.models import clean_code
from shop.orders.models import Order, Payment

router = ScopedRouter("shop", tags=["order desk"])

Key = Annotated[str, Header(alias="Idempotency-Key", min_length=1)]


class SaleLineIn(Schema):
    code: str = Field(min_length=1, max_length=64, description="A SKU or an ISBN.")
    quantity: int = Field(1, ge=1, le=MAX_QUANTITY, strict=True)


class SaleIn(Schema):
    lines: list[SaleLineIn] = Field(min_length=1, max_length=MAX_LINES)
    payment: Literal["cash", "card"]
    code: str = Field("", max_length=100, description="A discount code.")


class MovementIn(Schema):
    change: int = Field(ge=-1_000_000, le=1_000_000, strict=True)
    reason: Literal["delivery", "count", "damage"]
    note: str = Field("", max_length=200)


class MovementOut(Schema):
    change: int
    reason: str = Field(description=f"One of: {', '.join(Reason.values)}.")
    note: str
    order: int | None = Field(alias="order_number")
    by: str | None = Field(None, alias="by.username")
    at: datetime


class LedgerOut(Schema):
    sku: str
    stock: int
    items: list[MovementOut]


@router.post("/desk/sales", response={201: DeskOrderOut})
def sell_at_counter(request: TokenRequest, body: SaleIn, key: Key) -> Status[Order]:
    """A sale that is paid and handed over. The same key again returns the same order.

    409 when stock is short. 422 for an ISBN that several editions in stock share.
    """
    require_staff(request.auth, roles.HANDLE_ORDERS)
    if earlier := services.sale_with_key(request.auth, key):
        return Status(201, earlier)
    copies: Counter[int] = Counter()
    for line in body.lines:
        copies[queries.edition_to_sell(line.code).pk] += line.quantity
    return Status(
        201,
        services.sell(
            copies, Payment(body.payment), key=key, by=request.auth, code=clean_code(body.code)
        ),
    )


@router.get("/desk/stock/{sku}", response=LedgerOut)
def get_stock(request: TokenRequest, sku: str) -> dict[str, Any]:
    """All of an edition's movements, oldest first. They sum to its stock."""
    require_staff(request.auth, roles.SEE_ORDERS)
    return _ledger(edition_or_404(sku))


@router.post("/desk/stock/{sku}", response=LedgerOut)
def add_movement(request: TokenRequest, sku: str, body: MovementIn, key: Key) -> dict[str, Any]:
    """Adds or takes off copies. The same key again changes nothing. 409 below zero."""
    require_staff(request.auth, roles.HANDLE_ORDERS)
    return _ledger(adjust_stock(edition_or_404(sku), key=key, by=request.auth, **body.dict()))


def _ledger(edition: Edition) -> dict[str, Any]:
    movements = list(edition.movements.select_related("by").order_by("pk"))
    return {"sku": edition.sku, "stock": sum(each.change for each in movements), "items": movements}
