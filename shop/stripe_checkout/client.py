"""The one way to Stripe's API."""

from functools import cache

import stripe
from django.conf import settings
from django.db import connection
from django.utils.translation import gettext as _

from core import hold

# To connect, and to answer. The library's own 80 seconds would tie up a page.
TIMEOUTS = (3, 8)
RETRIES = 1

stripe.enable_telemetry = False


def api() -> "stripe.V1Services":
    assert not connection.in_atomic_block, "No lock may be held while Stripe is asked."
    return _client(settings.STRIPE_SECRET_KEY, settings.STRIPE_API_URL).v1


@cache
def _client(key: str, address: str) -> stripe.StripeClient:
    return stripe.StripeClient(
        key,
        base_addresses={"api": address},
        max_network_retries=RETRIES,
        http_client=stripe.RequestsClient(timeout=TIMEOUTS),
    )


def obstacle() -> str:
    """For staff: why nothing may be changed at Stripe now. Empty if it may."""
    if not settings.STRIPE_SECRET_KEY:
        return _("Stripe's keys are missing: STRIPE_SECRET_KEY is not set.")
    if hold.is_on():
        return _("The site was restored from a backup, and is on hold until the owner releases it.")
    return ""


def is_outage(error: stripe.StripeError) -> bool:
    """Whether the same request may well succeed later, with nothing put right."""
    status = error.http_status
    return status is None or status in (409, 429) or status >= 500


def cause(error: stripe.StripeError) -> str:
    """For staff."""
    if isinstance(error, stripe.APIConnectionError):
        return _("Stripe could not be reached.")
    if isinstance(error, stripe.AuthenticationError):
        return _("Stripe does not accept STRIPE_SECRET_KEY.")
    return _("Stripe answered: %(message)s") % {"message": error.user_message}
