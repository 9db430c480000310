from datetime import timedelta

import pytest
from django.db.models import F
from django.test import Client
from stripe import HTTPClient

from core import hold
from shop.payments import tasks
from shop.payments.models import StripeEventCursor, StripeRefund, StripeSession
from shop.tests.payments.stand_in import KEY, WEBHOOK_SECRET, StandIn, signed


@pytest.fixture(autouse=True)
def stripe(settings, monkeypatch):
    """The stand-in, at which every request of these tests is aimed."""
    monkeypatch.setattr(HTTPClient, "INITIAL_DELAY", 0.02)
    with StandIn() as stand_in:
        settings.STRIPE_API_URL = stand_in.url
        settings.STRIPE_SECRET_KEY, settings.STRIPE_WEBHOOK_SECRET = KEY, WEBHOOK_SECRET
        yield stand_in


@pytest.fixture
def book(make_book):
    return make_book("a", stock=5)


@pytest.fixture
def order(make_order, book):
    """Two copies at 10.00, awaiting payment."""
    return make_order({book: 2}, payment="stripe")


@pytest.fixture
def session(order, client, stripe):
    """The order's session at Stripe, which `client` has just been sent to."""
    client.get(order.pay_url)
    return stripe.sessions[0]


@pytest.fixture
def paid(order, session, stripe, deliver):
    stripe.pay(session)
    deliver()
    order.refresh_from_db()
    return order


@pytest.fixture
def pay(client, stripe, deliver):
    """Takes an order through Stripe's page, and returns its session there."""

    def through_stripe(order):
        client.get(order.pay_url)
        stripe.pay(stripe.sessions[-1])
        deliver()
        order.refresh_from_db()
        return stripe.sessions[-1]

    return through_stripe


@pytest.fixture
def restored():
    """Call it to put the site on hold, as a restore does."""
    yield hold.begin
    hold.release()


@pytest.fixture
def post_event():
    def post(event, **signing):
        body, headers = signed(event, **signing)
        client = Client(enforce_csrf_checks=True)
        return client.post("/stripe/webhook/", body, "application/json", headers=headers)

    return post


@pytest.fixture
def deliver(stripe, post_event):
    """Sends these events, or else all new ones, and expects each to be accepted."""

    def send(events=None):
        for event in stripe.undelivered() if events is None else events:
            assert post_event(event).status_code == 200

    return send


@pytest.fixture
def reconcile():
    """As it would run an hour from now."""

    def run():
        hour = timedelta(hours=1)
        for model in (StripeSession, StripeRefund):
            model.objects.update(due_at=F("due_at") - hour, created_at=F("created_at") - hour)
        StripeEventCursor.objects.update(read_until=F("read_until") - hour)
        tasks.reconcile()

    return run
