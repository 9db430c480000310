"""The stand-in checks every request and answer. These show that the check can fail."""

import pytest
import stripe as library

from shop.payments import events, services
from shop.tests.payments.library_types import choices, mistakes_in_answer, mistakes_in_request


@pytest.mark.parametrize(
    ("form", "mistake"),
    [
        ({"managed_payments": {"enable": "false"}}, "managed_payments.enable is unknown"),
        ({"managed_payments": {"enabled": "no"}}, "enabled cannot be 'no'"),
        ({"mode": "payments"}, "mode cannot be 'payments'"),
        ({"expires_at": "1.5"}, "expires_at cannot be '1.5'"),
        ({"line_items": {"0": {"price_data": {}}}}, "price_data.currency is required"),
    ],
)
def test_a_wrong_request_is_found(form, mistake):
    (found,) = mistakes_in_request("POST checkout/sessions", form)
    assert found.endswith(mistake)


@pytest.mark.parametrize(
    ("answer", "mistake"),
    [
        ({"object": "dispute", "status": "lose"}, "status cannot be 'lose'"),
        ({"object": "dispute", "amount": "500"}, "amount cannot be '500'"),
        ({"object": "dispute", "evidence_details": {"due_at": 1}}, "due_at is unknown"),
        ({"object": "refund", "amount": None}, "amount cannot be None"),
        (
            {
                "object": "payment_intent",
                "next_action": {"oxxo_display_details": {"expires_at": 1}},
            },
            "expires_at is unknown",
        ),
    ],
)
def test_a_wrong_answer_is_found(answer, mistake):
    (found,) = mistakes_in_answer({"object": "list", "data": [answer]})
    assert found.endswith(mistake)


def test_a_mistake_that_shop_and_stand_in_share_is_found(order, client, stripe, monkeypatch):
    right = services.session_parameters
    monkeypatch.setattr(
        services,
        "session_parameters",
        lambda *order, **rest: right(*order, **rest) | {"colour": "red"},
    )
    assert client.get(order.pay_url).status_code == 302
    assert {*stripe.mistakes} == {
        "POST checkout/sessions.colour is unknown",
        "checkout.session.colour is unknown",
    }
    stripe.mistakes.clear()


def test_the_shop_names_only_what_the_library_has():
    followed = events.SESSION_EVENTS + events.REFUND_EVENTS + events.DISPUTE_EVENTS
    assert set(followed) <= choices(library.Event, "type")
    assert set(events.DISPUTE_STATES) <= choices(library.Dispute, "status")
    actions = library.PaymentIntent.NextAction._inner_class_types.values()
    fields = {name for action in actions for name in action.__annotations__}
    assert {*services.ACTION_URLS, *services.ACTION_DEADLINES} <= fields
