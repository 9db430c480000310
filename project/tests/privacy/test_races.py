"""What is done at the instant of a deletion is done whole, or refused in words."""

from functools import partial

import pytest
from django.db import transaction

from accounts import tokens
from accounts.models import Member
from core.errors import Conflict, Refusal
from messenger.conversations.models import Message
from messenger.conversations.services import send_message
from project.privacy.services import delete_account
from shop.cart.cart import Cart
from shop.checkout.bill import Choices
from shop.checkout.services import place_order
from shop.orders.models import Delivery, Order, Payment
from shop.tests.editions import printed
from social.graph.services import follow_member
from social.reviews.services import write_review


def leaving(member):
    return partial(delete_account, member, erase_messages=True)


def ordering(member, book):
    cart = Cart.of_member(member)
    cart.add(printed(book), 1)
    choices = Choices(Delivery.PICKUP, Payment.IN_PERSON, "A. Buyer", "buyer@example.org")
    return partial(place_order, cart, choices, key="1", member=member)


def writing(sender, recipient, key="1"):
    return partial(send_message, sender=sender, recipient=recipient, text="Hello", key=key)


@pytest.mark.main_flow
def test_a_request_that_began_before_the_deletion_is_refused(ann, bob, make_book, drift):
    book = make_book("a", stock=5)
    writing(ann, bob, "earlier")()
    leaving(ann)()
    for late in (
        ordering(ann, book),
        writing(ann, bob),
        writing(bob, ann),
        partial(follow_member, bob, ann),
        partial(write_review, ann, book, "Late"),
        partial(tokens.issue_own_token, ann, name="", scopes=["all"], days=None),
    ):
        with pytest.raises(Refusal):
            late()
    book.refresh_from_db()
    assert (book.stock, Order.objects.count(), Message.objects.count(), drift()) == (5, 0, 1, [])


def test_an_order_and_a_deletion_never_both_succeed(make_member, make_book, race):
    book = make_book("a", stock=5)
    for number in range(5):
        member = make_member(f"buyer{number}")
        outcomes = race([ordering(member, book), leaving(member)])
        assert sum(isinstance(outcome, Conflict) for outcome in outcomes) == 1
    book.refresh_from_db()
    assert Order.objects.exclude(member=None).count() == Order.objects.count() == 5 - book.stock


def test_no_message_of_hers_slips_past_the_erasing(make_member, bob, race, drift):
    for number in range(5):
        member = make_member(f"writer{number}")
        writing(member, bob, "earlier")()
        # As in the admin, where a deletion that lost a deadlock could not be run again.
        deleting = transaction.atomic(leaving(member))
        *_, deleted = race([writing(member, bob), writing(bob, member, str(number)), deleting])
        assert deleted is None
    assert not Message.objects.filter(sender=None).exclude(text="").exists()
    assert drift() == []


def test_a_deletion_sent_twice_is_done_once(lived_in, zelda, race, drift):
    assert race([leaving(zelda), leaving(zelda)]) == [None, None]
    assert not Member.objects.filter(username="zelda").exists() and drift() == []
