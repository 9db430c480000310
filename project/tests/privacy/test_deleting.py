import re
from datetime import date
from functools import partial

import pytest
from django.apps import apps
from django.test import Client

from accounts import mail
from accounts.models import Mail, Member
from core.errors import Conflict
from core.redis.client import redis
from messenger.clubs.models import Club
from messenger.conversations import orders
from messenger.conversations.models import Message, Participant
from messenger.conversations.services import Draft
from project.privacy.services import delete_account, delete_members
from project.tests.browsing import PASSWORD
from shop.desk import sales
from shop.desk.sales import DateRange
from shop.orders import refunds
from shop.orders.models import Order, Status
from shop.orders.services import cancel_as_buyer, expire_order, mark_collected, record_payment
from shop.orders.tasks import erase_departed_buyers
from social.recommendations import training
from social.recommendations.store import current_model

READERS = {
    b"string": lambda key: redis().get(key),
    b"hash": lambda key: redis().hgetall(key),
    b"list": lambda key: redis().lrange(key, 0, -1),
    b"set": lambda key: redis().smembers(key),
    b"zset": lambda key: redis().zrange(key, 0, -1),
}


def places_that_mention(word):
    tables = {model._meta.label: list(model._base_manager.values()) for model in apps.get_models()}
    keys = {key: READERS[redis().type(key)](key) for key in redis().scan_iter()}
    return [place for place, held in (tables | keys).items() if word in str(held).lower()]


def keys_of(member):
    # Counters and guards hold a number, and expire.
    names = (key.decode() for key in redis().scan_iter() if not key.startswith(b"core:"))
    return [name for name in names if re.search(rf":{member.pk}(:|$)", name)]


def confirm(client, **fields):
    return client.post("/account/delete/", {"password": PASSWORD, **fields}, follow=True)


@pytest.mark.main_flow
def test_nothing_of_her_is_left_but_the_record_of_a_sale(lived_in, zelda, bob, hers, drift):
    Client().force_login(zelda)
    assert len(places_that_mention("zelda")) > 10 and len(keys_of(zelda)) > 4
    assert "Your account has been deleted" in confirm(hers).text
    assert (places_that_mention("zelda"), keys_of(zelda), drift()) == ([], [], [])
    assert not list(redis().scan_iter("accounts:session:*"))

    order = Order.objects.get(pk=lived_in.pk)
    assert (order.name, order.total, order.lines.count()) == ("A. Buyer", lived_in.total, 1)
    assert Client().get(lived_in.private_url).status_code == 404
    assert Message.objects.filter(text__in=["unseen answer", "added a former member"]).count() == 2
    assert (
        Club.objects.get().conversation.participants.get(member=bob).role
        == Participant.Role.MODERATOR
    )


def test_she_may_leave_her_messages(lived_in, ann, hers, api):
    confirm(hers, keep_messages="on")
    inbox = api(ann)("GET", "/deliveries").json()["items"]
    assert (None, "zelda's message") in [(item["sender"], item["text"]) for item in inbox]


def test_her_likes_leave_the_model(lived_in, hers, monkeypatch):
    monkeypatch.setattr(training, "PAUSE_FACTOR", 0)
    training.refresh_model()
    before = current_model().likings.count.sum()
    confirm(hers)
    assert training.refresh_if_due()
    assert current_model().likings.count.sum() == before - 1


def test_it_takes_her_password_and_guesses_are_limited(zelda, hers):
    assert "required" in hers.post("/account/delete/").text
    pages = [confirm(hers, password=f"guess {number}").text for number in range(7)]
    assert "Incorrect password" in pages[0] and "Too many" in pages[-1]
    confirm(hers)
    assert Member.objects.exists()


def test_a_member_without_a_password_is_sent_to_set_one(ann, client):
    ann.set_unusable_password()
    ann.save()
    client.force_login(ann)
    assert "Set a password" in confirm(client).text
    assert Member.objects.exists()


def test_an_open_order_or_a_refund_comes_first(zelda, hers, make_book, make_order):
    order = make_order({make_book("a"): 1}, member=zelda)
    record_payment(order)
    assert order.get_absolute_url() in confirm(hers).text
    cancel_as_buyer(order)
    assert order.get_absolute_url() in confirm(hers).text
    refunds.mark_refund_failed(order.refunds.get(), error="Declined")
    assert order.get_absolute_url() in confirm(hers).text
    refunds.mark_refund_paid(order.refunds.get())
    assert "has been deleted" in confirm(hers).text


def test_an_unpaid_order_keeps_no_name_and_late_money_is_owed_back(
    zelda, make_book, make_order, shipping_shop
):
    chosen = {"delivery": "shipping", "payment": "bank-transfer"}
    order = make_order({make_book("a"): 1}, member=zelda, **chosen)
    expire_order(order, even_if_early=True)
    delete_account(zelda, erase_messages=True)
    record_payment(order)
    assert (order.name, order.street, order.email) == ("", "", "")
    assert (order.status, order.refunds.get().amount) == (Status.CANCELLED, order.total)


def test_the_sales_exports_are_the_same_afterwards(zelda, make_book, make_order, shipping_shop):
    chosen = {"delivery": "shipping", "payment": "bank-transfer", "member": zelda}
    kept, returned = (make_order({make_book(sku): 2}, **chosen) for sku in "ab")
    for order in (kept, returned):
        record_payment(order)
    Order.objects.filter(pk=kept.pk).update(status=Status.SHIPPED, tax=1)
    cancel_as_buyer(returned)
    refunds.mark_refund_paid(returned.refunds.get())
    days = DateRange(date(2000, 1, 1), date(2100, 1, 1))

    def exports():
        entries = list(sales.read_entries(days, with_lines=True))
        return {name: list(layout.rows(entries)) for name, layout in sales.LAYOUTS.items()}

    before = exports()
    delete_account(zelda, erase_messages=True)
    assert exports() == before and len(before["order"]) == 3


def test_her_orders_mail_goes_whatever_address_she_gave(zelda, make_book, make_order):
    book = make_book("a")
    mark_collected(make_order({book: 1}, member=zelda, email="office@example.org"))
    colleagues = make_order({book: 1}, email="office@example.org")
    mail.send_due_mail()
    delete_account(zelda, erase_messages=True)
    assert colleagues.secret in Mail.objects.get().body


@pytest.mark.main_flow
def test_an_open_order_stays_whole_until_it_is_finished(zelda, make_book, make_order):
    book = make_book("a")
    order, guests = make_order({book: 1}, member=zelda), make_order({book: 1})
    delete_members([zelda.pk])
    erase_departed_buyers()
    assert Order.objects.get(pk=order.pk).email == "buyer@example.org"
    mark_collected(order)
    mark_collected(guests)
    mail.send_due_mail()
    erase_departed_buyers()
    erased = Order.objects.get(pk=order.pk)
    assert (erased.name, erased.email, erased.awaits_erasure) == ("A. Buyer", "", False)
    assert erased.secret != order.secret
    assert not Mail.objects.filter(body__contains=order.secret).exists()
    assert Order.objects.get(pk=guests.pk).email == "buyer@example.org"


def test_what_staff_answered_for_the_shop_stays(staff_client, ann, make_book, make_order):
    owner = Member.objects.get(is_superuser=True)
    orders.write_about_order(
        owner, make_order({make_book("a"): 1}, member=ann), Draft("It is ready.", "1")
    )
    Member.objects.create(username="heir", is_superuser=True)
    delete_account(owner, erase_messages=True)
    assert Message.objects.get().text == "It is ready."


def test_of_two_owners_who_leave_at_once_one_stays(make_member, race, client):
    owners = [make_member(name, is_staff=True, is_superuser=True) for name in ("one", "two")]
    outcomes = race([partial(delete_account, owner, erase_messages=True) for owner in owners])
    assert sum(isinstance(outcome, Conflict) for outcome in outcomes) == 1
    client.force_login(Member.objects.get())
    assert "You are the only owner" in client.get("/account/delete/").text
