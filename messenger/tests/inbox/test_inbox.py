from functools import partial

import pytest

from core.redis.client import redis
from messenger.conversations.models import Conversation, Message
from messenger.conversations.services import send_message
from messenger.inbox import queries, redis_list, services
from messenger.inbox.redis_list import INBOX_LIST
from messenger.tests.helpers import erase


@pytest.fixture(autouse=True)
def cap_of_five(settings):
    settings.INBOX_CAP = 5


def write(sender, recipient, texts):
    for text in texts:
        send_message(sender=sender, recipient=recipient, text=str(text), key=str(text))


def waiting(member, **options):
    return [item["text"] for item in queries.waiting_deliveries(member, **options)]


def in_redis(member):
    return [entry.item["text"] for entry in INBOX_LIST.stored(member.pk) or []]


@pytest.mark.main_flow
def test_23_messages_through_a_cap_of_5_arrive_whole_and_in_order(api, ann, bob):
    as_ann, as_bob = api(ann), api(bob)
    texts = [f"{number} 𠮷📚" for number in range(1, 24)]
    for text in texts:
        as_ann("POST", "/messages", {"to": "bob", "text": text, "key": text})
    assert in_redis(bob) == texts[-5:]

    received = []
    while items := as_bob("GET", "/inbox?limit=4").json()["items"]:
        received += items
        as_bob("POST", "/inbox/ack", {"upto": items[-1]["seq"]})
        assert in_redis(bob) == texts[len(received) :][-5:]
    assert [(item["seq"], item["sender"], item["text"]) for item in received] == [
        (seq, "ann", text) for seq, text in enumerate(texts, start=1)
    ]
    kept = as_bob("GET", f"/conversations/{received[0]['conversation']}/messages").json()["items"]
    assert [item["text"] for item in kept] == texts


def test_within_the_cap_no_message_is_read_from_sql(ann, bob, django_assert_num_queries):
    write(ann, bob, "abc")
    with django_assert_num_queries(1):
        assert waiting(bob, after=1) == ["b", "c"]


def test_a_message_that_arrives_during_catch_up_is_not_skipped(ann, bob):
    write(ann, bob, "1234567")
    first = waiting(bob, limit=3)
    write(ann, bob, "8")
    assert first + waiting(bob, after=3) == list("12345678")


def test_acknowledging_ahead_is_refused_and_behind_changes_nothing(api, ann, bob):
    write(ann, bob, "abc")
    acknowledge = partial(api(bob), "POST", "/inbox/ack")
    assert [acknowledge({"upto": upto}).status_code for upto in (2, 1, 4)] == [204, 204, 422]
    write(ann, bob, "d")
    assert waiting(bob) == ["c", "d"]


def test_what_was_sent_while_redis_was_down_arrives(ann, bob, stop_redis, drift):
    write(ann, bob, "ab")
    start_redis = stop_redis()
    write(ann, bob, "c")
    services.acknowledge(bob, 1)
    assert waiting(bob) == ["b", "c"]
    start_redis()
    assert in_redis(bob) == ["a", "b"]
    assert waiting(bob) == ["b", "c"]
    write(ann, bob, "d")
    assert (in_redis(bob), drift()) == (["b", "c", "d"], [])


@pytest.mark.main_flow
def test_simultaneous_senders_fill_an_inbox_without_gaps(make_member, bob, race, drift):
    senders = [make_member(f"s{number}") for number in range(6)]
    texts = {sender: [f"{sender}-{number}" for number in range(5)] for sender in senders}
    race([partial(write, sender, bob, texts[sender]) for sender in senders])
    items = queries.waiting_deliveries(bob)
    assert [item["seq"] for item in items] == list(range(1, 31))
    for sender in senders:
        assert [item["text"] for item in items if item["sender_id"] == sender.pk] == texts[sender]
    assert drift() == []


def test_a_deleted_conversation_does_not_hide_later_messages(ann, bob, make_member, drift):
    write(ann, bob, "abc")
    Conversation.objects.all().delete()
    INBOX_LIST.forget([bob.pk])
    write(make_member("cleo"), bob, "de")
    assert waiting(bob, limit=2) == ["d", "e"]
    services.acknowledge(bob, 4)
    assert (waiting(bob), drift()) == (["e"], [])


def test_a_push_that_comes_after_its_acknowledgement_leaves_nothing(ann, bob, monkeypatch, drift):
    late, push = [], redis_list.push
    monkeypatch.setattr(redis_list, "push", lambda *args: late.append(args))
    write(ann, bob, "ab")
    services.acknowledge(bob, 1)
    for args in late:
        push(*args)
    assert (in_redis(bob), drift()) == (["b"], [])


def test_a_deleted_message_does_not_come_back_with_an_old_list(ann, bob):
    write(ann, bob, ["a regret"])
    old = redis().dump(INBOX_LIST.name(bob.pk))
    erase(Message.objects.get())
    redis().restore(INBOX_LIST.name(bob.pk), 0, old, replace=True)
    assert [(item["text"], item["is_deleted"]) for item in queries.waiting_deliveries(bob)] == [
        ("", True)
    ]


def test_a_second_device_gets_what_the_first_acknowledged(api, ann, bob):
    write(ann, bob, "abc")
    api(bob)("POST", "/inbox/ack", {"upto": 3})
    assert [i["text"] for i in api(bob)("GET", "/deliveries?after=1").json()["items"]] == ["b", "c"]
