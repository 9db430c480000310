"""Requests to Stripe. Each row is written before it is sent, so that a retry sends the same."""

import secrets
from datetime import datetime, timedelta

from django.db import models
from django.utils import timezone

from core.db import ExactCharField
from core.outbox import OutboxItem
from shop.orders.models import Order, Refund

# The entry in the metadata of an object at Stripe that holds its row's token.
TOKEN = "bookhall_token"


def new_token() -> str:
    return secrets.token_hex(16)


class StripeRequest(OutboxItem):
    """It is due until its outcome is known: each attempt asks Stripe for its state."""

    task = "shop.payments.tasks.reconcile"

    # The idempotency key. Random, since shops that share an account share their order numbers.
    token = ExactCharField(max_length=32, unique=True, default=new_token)
    stripe_id = ExactCharField(max_length=255, blank=True, db_index=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.stripe_id or self.token

    def retry_at(self) -> datetime:
        """The longer it has been undecided, the less often it is asked about."""
        now = timezone.now()
        tenth_of_age = (now - self.created_at) / 10
        return now + min(max(tenth_of_age, timedelta(seconds=50)), timedelta(hours=1))


class StripeSessions(models.Manager["StripeSession"]):
    def delayed(self) -> "StripeSession | None":
        """On `order.stripe_sessions`: the buyer has chosen a way to pay that takes days."""
        return self.filter(state__in=StripeSession.DELAYED).first()


class StripeSession(StripeRequest):
    """A Checkout Session: the page on which an order is paid. Changed under the order's lock."""

    class State(models.TextChoices):
        OPEN = "open"
        DUE = "due"  # Filled in, but the buyer has yet to pay a voucher or make a transfer.
        PROCESSING = "processing"  # Filled in, by a method such as a bank debit that takes days.
        CLOSED = "closed"
        PAID = "paid"
        UNWANTED = "unwanted"  # Paid, but given back: a second payment, or the wrong amount.

    DELAYED = [State.DUE, State.PROCESSING]

    order = models.ForeignKey(Order, models.CASCADE, related_name="stripe_sessions")
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    # Stored until it is created: Stripe refuses a key that comes again with other parameters.
    parameters = models.JSONField(default=dict)
    payment_intent = ExactCharField(max_length=255, blank=True, db_index=True)
    # Stripe's page with the voucher or the instructions, and when those lapse.
    action_url = models.TextField(blank=True, default="", db_default="")
    action_by = models.DateTimeField(null=True)

    objects = StripeSessions()

    @property
    def pay_by(self) -> datetime | None:
        """Whichever ends first: the voucher, or the hold on the books."""
        return min(filter(None, [self.action_by, self.order.pay_by]), default=None)


class StripeRefund(StripeRequest):
    class State(models.TextChoices):
        """In the order in which they can follow each other."""

        PENDING = "pending"
        SUCCEEDED = "succeeded"
        FAILED = "failed"

    session = models.ForeignKey(StripeSession, models.CASCADE, related_name="refunds")
    # Empty for money that was never counted as paid, such as an unwanted payment.
    refund = models.ForeignKey(Refund, models.CASCADE, null=True, related_name="at_stripe")
    state = models.CharField(max_length=10, choices=State, default=State.PENDING)


class StripeEventCursor(models.Model):
    """One row: how far Stripe's list of events has been searched for lost webhooks."""

    read_until = models.DateTimeField()
    disputes_read_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.read_until.isoformat()
