"""What buyers and the shop write reaches only a token that may speak for the shop."""

import pytest

from accounts import tokens
from accounts.models import SignInPolicy
from messenger.conversations import orders
from messenger.conversations.services import Draft, send_message
from messenger.inbox.queries import waiting_deliveries


@pytest.fixture
def owner(make_member):
    return make_member("owner", is_staff=True, is_superuser=True)


@pytest.fixture
def order(make_order, make_book, ann):
    return make_order({make_book("a"): 1}, member=ann)


@pytest.mark.parametrize(("more", "question"), [([], ""), (["staff"], "When?")])
def test_it_takes_the_staff_scope(live, api, owner, ann, order, more, question):
    header = f"Bearer {tokens.issue_token(owner, scopes=['messages:read', *more])}"
    device = live.request({"authorization": header})
    device.next()
    orders.write_about_order(ann, order, Draft("When?", "1"))
    send_message(sender=ann, recipient=owner, text="Hello", key="2")
    assert device.texts("delivery", 2) == [question, "Hello"]
    for route in ("/inbox", "/deliveries"):
        found = api()("GET", route, Authorization=header).json()["items"]
        assert [item["text"] for item in found] == [question, "Hello"]
    orders.write_about_order(owner, order, Draft("Today", "3"))
    send_message(sender=owner, recipient=ann, text="Hi", key="4")
    assert device.texts("sent") == ["Today" if more else "Hi"]


def test_staff_who_lack_a_required_second_factor_are_delivered_nothing(owner, ann, order):
    SignInPolicy.objects.create(staff_need_two_factor=True)
    orders.write_about_order(ann, order, Draft("When?", "1"))
    assert waiting_deliveries(owner) == []
