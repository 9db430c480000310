import os
import signal

import pytest
from django.db import connection

from core.redis.client import redis
from messenger.conversations import unread
from messenger.conversations.queries import participant_for
from messenger.conversations.services import send_message
from messenger.inbox.services import acknowledge
from messenger.live import hub, queries, stream
from messenger.tests.helpers import erase


@pytest.fixture
def write(ann, bob):
    def to_bob(*texts):
        sent = [send_message(sender=ann, recipient=bob, text=t, key=t[:20]) for t in texts]
        return sent[-1]

    return to_bob


@pytest.mark.main_flow
def test_a_message_arrives_live_as_the_inbox_lists_it(live, write, ann, bob, browser, api):
    bobs, anns = live.open(browser(bob)), live.open(ann)
    text = "안녕\n\nevent: end\u2028data: {}"
    write(text)
    event, number, data = bobs.next()
    [listed] = api(bob)("GET", "/inbox").json()["items"]
    assert bobs.first == ("sync", "0", {"cursor": 0})
    assert (event, number, data["sender"]) == ("delivery", "1", "ann")
    assert data | {"sent_at": None} == listed | {"sent_at": None}
    assert anns.texts("sent") == [data["text"]]


def test_cap_3_five_offline_and_a_sixth_during_catch_up_reach_two_devices(
    live, write, bob, settings, monkeypatch
):
    settings.INBOX_CAP = 3
    write(*"12345")
    read, sixth = queries.next_deliveries, ["6"]

    def interrupted(*args):
        page = read(*args)
        if sixth:
            write(sixth.pop())
        return page

    monkeypatch.setattr(queries, "PAGE_SIZE", 2)
    monkeypatch.setattr(queries, "next_deliveries", interrupted)
    phone = live.open(bob)
    assert phone.texts("delivery", 6) == list("123456")
    acknowledge(bob, 6)
    laptop = live.open(bob, last_event_id="0")
    assert laptop.texts("delivery", 6) == list("123456")
    write("7")
    assert phone.texts("delivery") == laptop.texts("delivery") == ["7"]


@pytest.mark.parametrize(
    ("query", "headers", "first"),
    [
        ("", {}, "3"),
        ("after=1", {}, "2"),
        ("after=now", {}, "4"),
        ("after=now", {"last_event_id": "0"}, "1"),
        ("after=99", {}, "4"),
    ],
)
def test_a_stream_starts_where_it_is_asked_to(live, write, bob, query, headers, first):
    write(*"123")
    acknowledge(bob, 2)
    device = live.open(bob, query, **headers)
    write("4")
    assert int(device.first[1]) == int(first) - 1
    assert device.texts("delivery") == [first]


def test_events_published_late_twice_or_never_arrive_once_in_order(live, write, bob, unpublished):
    device = live.open(bob)
    write(*"12345")
    published = [event for event in unpublished if event[1] == "delivery"]
    for index in (2, 0, 2, 3, 3, 4):
        unpublished.send(*published[index])
    assert device.texts("delivery", 5) == list("12345")


def test_a_message_that_was_never_published_arrives(live, checking, write, bob, unpublished):
    device = live.open(bob)
    for text in "12":
        write(text)
        assert device.texts("delivery") == [text]


def test_deliveries_that_are_gone_do_not_hold_up_later_ones(live, write, bob):
    write("1", "2").conversation.delete()
    device = live.open(bob)
    write("3")
    assert device.texts("delivery") == ["3"]


def test_reading_and_deleting_are_relayed(live, write, ann, bob):
    message = write("1")
    anns, bobs = live.open(ann), live.open(bob)
    unread.mark_read(participant_for(bob, message.conversation_id), 1)
    erase(message)
    where = {"conversation": message.conversation_id, "seq": 1}
    assert anns.take("seen") == anns.take("deleted") == [where]
    assert bobs.take("read") == [{"conversation": message.conversation_id}]


def test_a_slow_reader_costs_a_bounded_buffer_and_loses_nothing(live, write, bob, monkeypatch):
    monkeypatch.setattr(stream, "BUFFER_BYTES", 1000)
    slow = live.open(bob)
    [held] = live.events.hub.streams[bob.pk]
    quick = live.open(bob)
    slow.stall()
    texts = [f"{number} {'x' * 300}" for number in range(20)]
    erase(write(*texts, "last"))
    quick.take("deleted")
    assert len(held._buffer) < 2000
    slow.read_on()
    events = [slow.next() for _ in range(22)]
    assert [data["text"] for name, _id, data in events if name == "delivery"] == [*texts, ""]
    assert "sync" in [name for name, _id, _data in events]  # In place of the dropped "deleted".


def test_streams_carry_on_while_redis_is_down(live, checking, write, bob, browser, stop_redis):
    client = browser(bob)
    cookie = {"cookie": f"sessionid={client.session.session_key}"}
    page = live.open(client)
    start_redis = stop_redis()
    program = live.open(bob)
    write("1")
    assert page.texts("delivery") == program.texts("delivery") == ["1"]
    assert live.request(cookie).status == 503
    start_redis()
    assert "end" not in page.until("sync")
    write("2")
    assert page.texts("delivery") == ["2"]


def test_a_frozen_redis_is_noticed(live, checking, write, bob, browser, unpublished, monkeypatch):
    monkeypatch.setattr(hub, "QUIET_SECONDS", 0.1)
    page, pid = live.open(browser(bob)), redis().info("server")["process_id"]
    os.kill(pid, signal.SIGSTOP)
    try:
        write("1")
        assert page.texts("delivery") == ["1"]
    finally:
        os.kill(pid, signal.SIGCONT)
    assert "end" not in page.until("sync")


def test_a_stream_outlives_the_database(live, checking, write, bob, stop_database):
    device = live.open(bob)
    stop_database()()
    connection.close()
    write("1")
    assert device.texts("delivery") == ["1"]
    assert live.open(bob).texts("delivery") == ["1"]


def test_a_quiet_stream_is_pinged(live, bob, monkeypatch):
    monkeypatch.setattr(hub, "PING_SECONDS", 0.01)
    assert live.open(bob).next() == ("ping", None, {})
