"""The client for Stripe's API, its errors, and amounts in Stripe's units."""

from decimal import Decimal
from functools import cache

import stripe
from django.conf import settings
from django.db import connection
from django.utils.translation import gettext as _

from core import hold
from shop.storefront.queries import stripe_keys

# Seconds to connect, and to answer. The library's own 80 seconds would tie up a page.
TIMEOUTS = (3, 8)
RETRIES = 1

# Stripe's units are not ISO's: https://docs.stripe.com/currencies. ISK and UGX have no fractions,
# but Stripe wants them in hundredths. HUF and TWD are whole only in payouts.
ZERO_DECIMAL = {
    *("BIF", "CLP", "DJF", "GNF", "JPY", "KMF", "KRW", "MGA"),
    *("PYG", "RWF", "VND", "VUV", "XAF", "XOF", "XPF"),
}
# Stripe wants the last digit of these to be 0. It always is, since the shop stores two places.
THREE_DECIMAL = {"BHD", "JOD", "KWD", "OMR", "TND"}

stripe.enable_telemetry = False


def api() -> "stripe.V1Services":
    assert not connection.in_atomic_block, "No lock may be held while Stripe is asked."
    return _client(stripe_keys().secret_key, settings.STRIPE_API_URL).v1


@cache
def _client(key: str, address: str) -> stripe.StripeClient:
    return stripe.StripeClient(
        key,
        base_addresses={"api": address},
        max_network_retries=RETRIES,
        http_client=stripe.RequestsClient(timeout=TIMEOUTS),
    )


def unavailable_reason() -> str:
    """Tells staff why nothing may be changed at Stripe now. It is empty when all is well."""
    if not stripe_keys().secret_key:
        return _("Stripe's keys are missing: give them in the admin, or set STRIPE_SECRET_KEY.")
    if hold.is_on():
        return _("The site was restored from a backup, and is on hold until the owner releases it.")
    return ""


def is_outage(error: stripe.StripeError) -> bool:
    """Whether the same request is likely to succeed later, without anyone fixing anything."""
    status = error.http_status
    return status is None or status in (409, 429) or status >= 500


def describe_error(error: stripe.StripeError) -> str:
    """For staff, and never for a buyer."""
    if isinstance(error, stripe.APIConnectionError):
        return _("Stripe could not be reached.")
    if isinstance(error, stripe.AuthenticationError):
        return _("Stripe does not accept the secret key (STRIPE_SECRET_KEY).")
    return _("Stripe answered: %(message)s") % {"message": error.user_message}


def _places(currency: str) -> int:
    return 0 if currency.upper() in ZERO_DECIMAL else 3 if currency.upper() in THREE_DECIMAL else 2


def to_minor(amount: Decimal, currency: str) -> int:
    minor = amount.scaleb(_places(currency))
    if minor != int(minor):
        raise ValueError(f"Stripe cannot express {amount} {currency}.")
    return int(minor)


def from_minor(minor: int, currency: str) -> Decimal:
    return Decimal(minor).scaleb(-_places(currency))
