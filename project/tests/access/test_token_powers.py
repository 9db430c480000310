"""A token's scopes also hold on the routes that staff and members share."""

import pytest

from accounts import tokens
from messenger.conversations import orders
from messenger.conversations.services import Draft
from shop.orders.models import Order, Payment, Status


@pytest.fixture
def scoped(api):
    def caller(member, *scopes):
        secret = tokens.issue_token(member, scopes=scopes)
        return lambda *request: api()(*request, Authorization=f"Bearer {secret}")

    return caller


@pytest.fixture
def owner(make_member):
    return make_member("owner", is_staff=True, is_superuser=True)


@pytest.mark.parametrize(("more", "statuses"), [([], [404] * 3), (["staff"], [201, 200, 200])])
def test_speaking_for_the_shop(owner, ann, make_book, make_order, scoped, more, statuses):
    order = make_order({make_book("a"): 1}, member=ann)
    question = orders.write_about_order(ann, order, Draft("When?", "1"))
    call = scoped(owner, "messages:write", *more)
    answers = [
        call("POST", f"/orders/{order.number}/messages", {"text": "Soon", "key": "1"}),
        call("GET", f"/orders/{order.number}/conversation"),
        call("GET", f"/conversations/{question.conversation_id}/messages"),
    ]
    assert [answer.status_code for answer in answers] == statuses


def test_reading_a_chapter_that_was_not_bought(owner, make_manuscript, scoped):
    make_manuscript("a")
    held = (["shop:read"], ["shop:read", "staff"])
    answers = [scoped(owner, *each)("GET", "/books/a/chapters/3").text for each in held]
    assert ["Text of chapter 3" in answer for answer in answers] == [False, True]


def test_a_reader_is_not_given_the_key_that_cancels_an_order(ann, make_book, make_order, scoped):
    order = make_order({make_book("a"): 1}, member=ann)
    Order.objects.update(payment=Payment.STRIPE, status=Status.PENDING)
    for path in ("/orders", f"/orders/{order.number}"):
        answers = [scoped(ann, scope)("GET", path).text for scope in ("read", "shop:write")]
        assert [order.secret in answer for answer in answers] == [False, True]
