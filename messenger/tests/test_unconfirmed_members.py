"""A member who has neither confirmed an address nor paid."""

import pytest

from accounts.models import Member
from accounts.services import confirm_member
from core.outbox import deliver_events
from messenger.clubs.models import Club
from messenger.clubs.services import appoint_moderator, join_club, start_club
from messenger.conversations import groups, orders
from messenger.conversations.queries import participant_for
from messenger.conversations.services import Draft, post_message, send_message
from messenger.notices.models import Notice
from shop.desk.roles import appoint_assistant
from social.graph.services import follow_member

WHY = 'class="notice unconfirmed"'


@pytest.fixture
def stranger(stranger, client):
    stranger.name = stranger.bio = "pills.example"
    stranger.save()
    client.force_login(stranger)
    return stranger


def test_they_cannot_start_a_club(stranger, api, client):
    page = client.get("/clubs/new/").text
    assert WHY in page and 'name="description"' not in page
    refused = client.post("/clubs/new/", {"name": "Ours", "description": "A long text"})
    assert "A long text" in refused.text
    assert api(stranger)("POST", "/clubs", {"name": "Ours"}).status_code == 403
    assert not Club.objects.exists()


def test_they_join_and_read_a_club_but_publish_nothing_in_it(stranger, ann, bob, api, client):
    club = start_club(ann, name="Poets")
    join_club(club, stranger)
    thread, call = f"/messages/{club.pk}/", api(stranger)
    page = client.get(thread).text
    assert WHY in page and "<textarea" not in page
    assert "pills" not in api()("GET", f"/clubs/{club.pk}/members").text
    body = {"text": "A long text", "key": "k"}
    assert "A long text" in client.post(thread, body).text
    appoint_moderator(club, ann, stranger)
    for refused in (
        client.post(f"{thread}send/", body),
        call("POST", f"/conversations/{club.pk}/messages", body),
        call("PATCH", f"/clubs/{club.pk}", {"name": "pills"}),
        call("PUT", f"/clubs/{club.pk}/invitations/bob"),
    ):
        assert refused.status_code == 403
    confirm_member(stranger)
    assert call("POST", f"/conversations/{club.pk}/messages", body).status_code == 201


def test_they_cannot_name_a_group(stranger, ann, bob, api, client):
    body = {"members": ["ann", "bob"], "text": "Hi", "key": "k"}
    assert api(stranger)("POST", "/groups", body | {"title": "pills"}).status_code == 403
    pk = api(stranger)("POST", "/groups", body).json()["conversation"]
    assert api(stranger)("PATCH", f"/conversations/{pk}", {"title": "pills"}).status_code == 403
    for path in ("/messages/new/", f"/messages/{pk}/group/"):
        page = client.get(path).text
        assert WHY in page and 'name="title"' not in page


def test_they_write_to_few_who_have_not_asked(
    stranger, ann, bob, make_member, make_order, make_book, api, client
):
    def write(to):
        return api(stranger)("POST", "/messages", {"to": to, "text": "Hi", "key": to}).status_code

    names = [make_member(f"m{n}").username for n in range(4)]
    page = client.get("/messages/to/m0/").text
    assert WHY in page and "<textarea" in page
    assert [write(name) for name in names] == [201, 201, 201, 429]
    page = client.get("/messages/to/m3/").text
    assert WHY in page and "<textarea" not in page
    assert "A long text" in client.post("/messages/to/m3/", {"text": "A long text"}).text

    send_message(sender=ann, recipient=stranger, text="Hello", key="k")
    follow_member(bob, stranger)
    assert WHY not in client.get("/messages/to/bob/").text
    assert (write("ann"), write("bob")) == (201, 201)
    order = make_order({make_book("a"): 1}, member=stranger)
    assert orders.write_about_order(stranger, order, Draft("When?", "order")).seq == 1


def test_neither_their_words_nor_their_name_are_mailed(
    stranger, ann, bob, confirm, mails_after, make_order, make_book
):
    confirm(ann)
    send_message(sender=stranger, recipient=ann, text="pills", key="1")
    group = groups.start_group(stranger, [ann, bob], Draft("pills", "2")).conversation
    assert mails_after(minutes=16) == []

    post_message(participant_for(bob, group.pk), Draft("Who is this?", "3"))
    appoint_assistant(ann)
    order = make_order({make_book("a"): 1}, member=stranger)
    orders.write_about_order(stranger, order, Draft("pills", "4"))
    (mail,) = mails_after(minutes=16)
    assert "Who is this?" in mail.body and str(order) in mail.body
    assert "pills" not in mail.body and "stranger" not in mail.body


def test_notices_do_not_carry_their_name(stranger, ann, bob, make_member):
    follow_member(stranger, ann)
    follow_member(stranger, make_member("cat", is_private=True))
    join_club(start_club(bob, name="Poets", is_private=True), stranger)
    deliver_events()
    assert list(Notice.objects.order_by("pk").values_list("text", flat=True)) == [
        "A new member asks to follow you.",
        "A new member asks to join “Poets”.",
    ]
    confirm_member(Member.objects.get(pk=stranger.pk))
    deliver_events()
    assert "now follows you" in ann.notices.get().text


def test_the_report_page_does_not_show_their_hidden_description(stranger, ann, client):
    Member.objects.filter(pk=stranger.pk).update(bio="Cheap stuff")
    client.force_login(ann)
    assert "Cheap stuff" not in client.get("/people/stranger/report/").text
