"""An order as Stripe's payment page shows it."""

from datetime import datetime
from decimal import Decimal

from django.utils.translation import gettext as _
from stripe.params.checkout import SessionCreateParams, SessionCreateParamsLineItem

from shop.orders.models import Order
from shop.stripe_checkout.amounts import to_minor
from shop.stripe_checkout.models import TOKEN

MOST_ITEMS = 100
LONGEST_NAME = 250


def session_parameters(
    order: Order, *, token: str, return_url: str, expires_at: datetime
) -> SessionCreateParams:
    metadata = {TOKEN: token, "order": str(order.number)}
    parameters: SessionCreateParams = {
        "mode": "payment",
        # Some accounts have it on by default. Stripe would then be the seller, and want tax codes.
        "managed_payments": {"enabled": False},
        "line_items": _line_items(order),
        "client_reference_id": str(order.number),
        "metadata": metadata,
        "payment_intent_data": {"description": str(order), "metadata": metadata},
        "expires_at": int(expires_at.timestamp()),
        "success_url": return_url,
        "cancel_url": return_url,
    }
    if order.email:
        parameters["customer_email"] = order.email
    return parameters


def _line_items(order: Order) -> list[SessionCreateParamsLineItem]:
    """Tax and shipping are items like any other, so that Stripe computes nothing but the sum."""
    items = [(line.label, line.price, line.quantity) for line in order.lines.all()]
    if order.shipping:
        items.append((_("Shipping"), order.shipping, 1))
    if order.tax and not order.prices_include_tax:
        items.append((_("Tax"), order.tax, 1))
    if len(items) > MOST_ITEMS:
        items = [(str(order), order.total, 1)]
    return [_item(name, price, quantity, order.currency) for name, price, quantity in items]


def _item(name: str, price: Decimal, quantity: int, currency: str) -> SessionCreateParamsLineItem:
    return {
        "quantity": quantity,
        "price_data": {
            "currency": currency.lower(),
            "unit_amount": to_minor(price, currency),
            "product_data": {"name": name[:LONGEST_NAME]},
        },
    }
