from functools import partial

import pytest

from accounts.models import Member
from core.redis.client import redis
from messenger.conversations.models import Conversation, Message
from messenger.conversations.services import MAX_LENGTH, send_message
from project.privacy.services import delete_members
from social.graph.models import Follow
from social.graph.services import block_member, follow_member

HELLO = {"to": "bob", "text": "Hello", "key": "k"}


@pytest.mark.main_flow
def test_a_retry_is_one_message_even_after_redis_is_emptied(api, ann, bob):
    first = api(ann)("POST", "/messages", HELLO)
    redis().flushall()
    assert api(ann)("POST", "/messages", HELLO).json()["seq"] == first.json()["seq"]
    assert len(api(bob)("GET", "/inbox").json()["items"]) == 1


def test_simultaneous_retries_are_one_message(ann, bob, race):
    results = race([partial(send_message, sender=ann, recipient=bob, text="Hi", key="k")] * 8)
    assert set(results) == {Message.objects.get()}


def test_keys_are_exact_and_each_senders_own(ann, bob):
    for key in ("k", "K", "k ", "📚", "📕", "x" * 5000):
        send_message(sender=ann, recipient=bob, text="Hi", key=key)
    send_message(sender=bob, recipient=ann, text="Hi", key="k")
    assert Message.objects.count() == 7


def test_a_key_used_for_another_text_is_refused_rather_than_dropped(api, ann, bob):
    api(ann)("POST", "/messages", HELLO)
    assert api(ann)("POST", "/messages", {**HELLO, "text": "Other"}).status_code == 409


def test_two_who_write_first_at_once_share_one_conversation(ann, bob, race):
    pairs = [(ann, bob), (bob, ann)] * 4
    race(
        [
            partial(send_message, sender=sender, recipient=recipient, text="Hi", key=str(number))
            for number, (sender, recipient) in enumerate(pairs)
        ]
    )
    assert sorted(Conversation.objects.get().messages.values_list("seq", flat=True)) == [
        *range(1, 9)
    ]


def test_a_block_stops_messages_both_ways(api, ann, bob):
    block_member(bob, ann)
    assert api(ann)("POST", "/messages", HELLO).status_code == 403
    assert api(bob)("POST", "/messages", {**HELLO, "to": "ann"}).status_code == 403
    assert not Conversation.objects.exists()


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"text": " \n"}, 422),
        ({"text": "x" * (MAX_LENGTH + 1)}, 422),
        ({"text": "\ud83d"}, 422),
        ({"key": ""}, 422),
        ({"to": "ann"}, 422),
        ({"to": "\ud83d"}, 422),
        ({"to": "nobody"}, 404),
        ({"to": "bób "}, 404),
    ],
)
def test_a_bad_message_gets_a_reason(api, ann, bob, change, status):
    response = api(ann)("POST", "/messages", HELLO | change)
    assert response.status_code == status
    assert response.json()["detail"]


def test_the_longest_message_comes_back_unchanged(api, ann, bob):
    text = " \x00\r\n" + "📚" * (MAX_LENGTH - 4)
    api(ann)("POST", "/messages", {**HELLO, "text": text})
    assert api(bob)("GET", "/inbox").json()["items"][0]["text"] == text


def test_a_message_strengthens_a_follow_and_makes_none(ann, bob):
    follow_member(ann, bob)
    send_message(sender=ann, recipient=bob, text="Hi", key="k")
    send_message(sender=bob, recipient=ann, text="Hi", key="k")
    assert Follow.objects.get().weight > 1


@pytest.mark.parametrize("is_deleted", [True, False])
def test_a_retry_learns_that_it_was_stored_after_the_recipient_has_gone(api, ann, bob, is_deleted):
    body = {"to": "bob", "text": "Hi", "key": "k"}
    first = api(ann)("POST", "/messages", body).json()
    assert api(ann)("POST", "/messages", body | {"to": "nobody"}).status_code == 404
    if is_deleted:
        delete_members([bob.pk])
    else:
        Member.objects.filter(pk=bob.pk).update(is_active=False)
    for route in ("/messages", f"/conversations/{first['conversation']}/messages"):
        assert api(ann)("POST", route, body).json() == first
        assert api(ann)("POST", route, body | {"key": "new"}).status_code in (403, 404)
