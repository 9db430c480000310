import time
from functools import partial
from threading import Event

import pytest
from django.template.loader import render_to_string

from accounts.models import Member
from core import db
from messenger.conversations import services, unread
from messenger.conversations.models import Conversation, Message, Preferences
from messenger.conversations.orders import (
    open_order_conversation,
    unanswered_questions,
    write_about_order,
)
from messenger.conversations.services import Draft
from messenger.inbox.queries import waiting_deliveries
from messenger.tasks import follow_staff_changes
from messenger.tests.helpers import erase
from project.privacy.services import delete_members
from shop.desk import roles
from social.graph.services import block_member


@pytest.fixture
def book(make_book):
    return make_book("a", stock=20)


@pytest.fixture
def order(make_order, book, ann):
    return make_order({book: 1}, member=ann)


@pytest.fixture
def hire(make_member, confirm):
    def hire(username):
        roles.appoint_assistant(member := confirm(make_member(username)))
        return member

    return hire


def inbox(member):
    return [item["text"] for item in waiting_deliveries(member) if item["kind"] == "message"]


def page_of(order):
    return f"/messages/order/{order.pk}/"


def test_a_buyer_writes_from_the_order_page(ann, order, hire, client):
    sam = hire("sam")
    client.force_login(ann)
    assert page_of(order) in client.get(order.get_absolute_url()).text
    assert "Write to the shop" in client.get(page_of(order)).text
    assert client.post(page_of(order), {"text": " ", "key": "k"}).status_code == 422
    assert not Conversation.objects.exists()
    for _ in range(2):
        answer = client.post(page_of(order), {"text": "Is it\r\nsigned?", "key": "k"})
    assert inbox(sam) == ["Is it\nsigned?"]
    assert answer.url == client.get(page_of(order)).url == order.conversation.get_absolute_url()
    assert f'href="{order.get_absolute_url()}"' in client.get(answer.url).text


def test_a_refused_message_is_kept_in_the_form(ann, order, client):
    client.force_login(ann)
    answer = client.post(page_of(order), {"text": "long " * 3000, "key": "k"})
    assert answer.status_code == 422
    assert "long " * 3000 in answer.text


def test_staff_write_first_from_the_admin(ann, order, staff_client):
    desk = f"/admin/shop/order/{order.pk}/change/"
    assert f'{page_of(order)}">Write to the buyer' in staff_client.get(desk).text
    thread = staff_client.post(page_of(order), {"text": "It is late.", "key": "k"}, follow=True)
    assert desk in thread.text
    assert inbox(ann) == ["It is late."]
    assert "Messages with the buyer" in staff_client.get(desk).text


def test_a_guest_is_given_the_shops_address(make_order, book, shipping_shop, client, api, hire):
    order = make_order({book: 1})
    page = client.get(order.private_url).text
    assert f"mailto:shop@example.org?subject=Order%20{order.pk}" in page
    assert page_of(order) not in page
    answer = api(hire("sam"))("POST", f"/orders/{order.pk}/messages", {"text": "Hi", "key": "k"})
    assert answer.status_code == 409


def test_others_cannot_write_or_read(ann, bob, order, hire, make_member, api, client):
    former = hire("former")
    write_about_order(ann, order, Draft("Hello", "k"))
    roles.dismiss_assistant(former)
    for outsider in (bob, former, make_member("editor", is_staff=True)):
        call = api(outsider)
        body = {"text": "Hi", "key": "k"}
        assert call("POST", f"/orders/{order.pk}/messages", body).status_code == 404
        assert call("GET", f"/orders/{order.pk}/conversation").status_code == 404
        client.force_login(outsider)
        assert client.get(page_of(order)).status_code == 404


def test_blocks_and_preferences_do_not_stop_it(ann, order, hire, api, confirm, mails_after):
    sam = hire("sam")
    block_member(confirm(ann), sam)
    for member in (ann, sam):
        Preferences.objects.create(member=member, accepts="nobody")
    assert api(ann)("GET", f"/orders/{order.pk}/conversation").status_code == 404
    for member in (ann, sam):
        body = {"text": f"From {member.username}", "key": "k"}
        assert api(member)("POST", f"/orders/{order.pk}/messages", body).status_code == 201
    assert (inbox(sam), inbox(ann)) == (["From ann"], ["From sam"])
    found = api(ann)("GET", f"/orders/{order.pk}/conversation").json()
    assert (found["kind"], found["title"], found["unread"]) == ("order", str(order), 1)
    assert "ann@example.org" in [mail.to for mail in mails_after(minutes=16)]


def test_one_answer_relieves_the_other_assistants(ann, order, hire, mails_after):
    sam, tia = hire("sam"), hire("tia")
    write_about_order(ann, order, Draft("Is it signed?", "1"))
    assert unread.unread_count(tia) == 1
    participant = open_order_conversation(sam, order)
    unread.mark_read(participant, 1)
    services.post_message(participant, Draft("Yes.", "2"))
    assert [unread.unread_count(member) for member in (ann, sam, tia)] == [1, 0, 0]
    assert mails_after(minutes=16) == []
    write_about_order(ann, order, Draft("By whom?", "3"))
    assert [unread.unread_count(member) for member in (sam, tia)] == [1, 1]
    roles.dismiss_assistant(sam)
    assert [mail.to for mail in mails_after(minutes=16)] == ["tia@example.org"]


def test_staff_who_arrive_later_find_the_question_waiting(ann, order, hire, mails_after, race):
    write_about_order(ann, order, Draft("Anyone there?", "1"))
    assert mails_after(days=1) == []
    sam = hire("sam")
    race([follow_staff_changes] * 3)
    assert (unread.unread_count(sam), inbox(sam)) == (1, ["Anyone there?"])
    assert [mail.to for mail in mails_after(minutes=1)] == ["sam@example.org"]


def test_what_the_shop_has_answered_is_not_new_to_a_newcomer(ann, order, hire, api):
    write_about_order(ann, order, Draft("Signed?", "1"))
    write_about_order(hire("sam"), order, Draft("Yes.", "2"))
    tia = hire("tia")
    follow_staff_changes()
    found = api(tia)("GET", f"/orders/{order.pk}/conversation").json()
    history = api(tia)("GET", f"/conversations/{found['id']}/messages").json()["items"]
    assert [message["text"] for message in history] == ["Signed?", "Yes."]
    assert (found["unread"], inbox(tia)) == (0, [])


def test_an_assistant_who_buys_is_the_customer_there(hire, make_order, book):
    sam, tia = hire("sam"), hire("tia")
    write_about_order(sam, make_order({book: 1}, member=sam), Draft("Mine", "1"))
    assert unread.unread_count(tia) == 1


def test_first_messages_at_once_make_one_conversation_for_each_order(
    hire, make_member, make_order, book, race
):
    sam = hire("sam")
    orders = [make_order({book: 1}, member=make_member(f"m{number}")) for number in range(3)]
    race(
        [
            partial(
                write_about_order,
                Member.objects.get(pk=pk),
                order,
                Draft("Hi", str(order)),
            )
            for order in orders
            for pk in (order.member_id, sam.pk)
        ]
    )
    assert list(Conversation.objects.values_list("last_seq", flat=True)) == [2, 2, 2]
    assert Message.objects.count() == 6


@pytest.mark.parametrize("is_deleted", [True, False])
def test_staff_are_told_that_a_buyer_has_gone(ann, order, hire, api, client, is_deleted):
    sam = hire("sam")
    pk = write_about_order(ann, order, Draft("Signed?", "1")).conversation_id
    if is_deleted:
        delete_members([ann.pk])
    else:
        Member.objects.filter(pk=ann.pk).update(is_active=False)
    answer = api(sam)("POST", f"/conversations/{pk}/messages", {"text": "Yes.", "key": "k"})
    assert answer.status_code == 409
    client.force_login(sam)
    page = client.get(f"/messages/{pk}/").text
    assert "Signed?" in page and "Write a message" not in page


def test_an_answer_does_not_deadlock_with_a_colleague_who_is_reading(
    ann, order, hire, race, monkeypatch
):
    sam, tia = hire("sam"), hire("tia")
    write_about_order(ann, order, Draft("Signed?", "1"))
    monkeypatch.setattr(db, "ATTEMPTS", 1)
    answering, reading = (
        open_order_conversation(sam, order),
        open_order_conversation(tia, order),
    )
    has_her_lock, acknowledge = Event(), unread.acknowledge_read

    def slowly(member):
        if not has_her_lock.is_set():
            has_her_lock.set()
            time.sleep(0.3)  # Room for the answer to take her inbox, if it could.
        acknowledge(member)

    monkeypatch.setattr(unread, "acknowledge_read", slowly)
    race(
        [
            lambda: unread.mark_read(reading, 1),
            lambda: has_her_lock.wait(10) and services.post_message(answering, Draft("Yes.", "2")),
        ]
    )
    assert (inbox(ann), unread.unread_count(tia)) == (["Yes."], 0)


def test_a_question_waits_until_it_is_answered_or_dismissed(ann, order, hire, client, api):
    sam, tia = hire("sam"), hire("tia")

    def waiting():
        return [question.order for question in unanswered_questions(tia)]

    thread = write_about_order(ann, order, Draft("Signed?", "1")).conversation.get_absolute_url()
    client.force_login(tia)
    client.get(thread)
    assert (unread.unread_count(tia), waiting()) == (0, [order])
    assert not unanswered_questions(ann)
    write_about_order(sam, order, Draft("Yes.", "2"))
    assert waiting() == []

    write_about_order(ann, order, Draft("Thanks!", "3"))
    card = render_to_string(
        "messenger/conversations/_order_questions.html",
        {"questions": unanswered_questions(tia)},
    )
    assert f'action="{page_of(order)}dismiss/"' in card and 'name="upto" value="3"' in card
    last = write_about_order(ann, order, Draft("And when?", "4"))
    client.post(f"{page_of(order)}dismiss/", {"upto": "3"})
    assert waiting() == [order]
    erase(last)
    assert waiting() == []

    write_about_order(ann, order, Draft("Goodbye", "5"))
    route = f"/orders/{order.pk}/conversation/dismiss"
    assert api(ann)("POST", route, {"upto": 5}).status_code == 404
    assert api(sam)("POST", route, {"upto": 99}).status_code == 204
    assert waiting() == []
    write_about_order(ann, order, Draft("One more thing", "6"))
    assert waiting() == [order]


def test_a_retry_learns_that_it_was_stored_after_the_buyer_has_gone(ann, order, hire, api):
    call, route = api(hire("sam")), f"/orders/{order.pk}/messages"
    first = call("POST", route, {"text": "It is late.", "key": "k"}).json()
    delete_members([ann.pk])
    assert call("POST", route, {"text": "It is late.", "key": "k"}).json() == first
