import pytest
from redis import RedisError, TimeoutError

from analytics.logs import queue
from analytics.logs import sender as logs_sender
from analytics.logs.sender import sender
from core.redis.client import redis
from project.tests.sites import eventually


def test_the_thread_sends_by_itself(db, client, settings):
    settings.ACCESS_LOG_THREAD = True
    client.get("/robots.txt")
    try:
        assert b"GET /robots.txt" in eventually(queue.take).entries[0]
    finally:
        sender.reset()


def test_lines_wait_out_an_outage_and_the_surplus_is_counted(
    logged, client, stop_redis, monkeypatch
):
    monkeypatch.setattr(logs_sender, "MAX_WAITING", 3)
    start_redis = stop_redis()
    assert {client.get(f"/tags/?page={n}").status_code for n in range(5)} == {200}
    with pytest.raises(RedisError):
        sender.flush()
    start_redis()
    assert [line.target[-1] for line in logged()] == ["0", "1", "2"]
    assert queue.dropped() == 2


@pytest.mark.parametrize(("limit", "value"), [("MAX_LINES", 2), ("MAX_BYTES", 400)])
def test_a_full_list_drops_and_counts_until_it_has_room(logged, client, monkeypatch, limit, value):
    monkeypatch.setattr(queue, limit, value)
    for _ in range(5):
        client.get("/tags/")
    assert (len(logged()), queue.dropped()) == (2, 3)
    client.get("/tags/")
    assert len(logged()) == 3 and not redis().exists(queue.BYTES.name())


def test_a_push_whose_answer_was_lost_is_not_doubled(logged, client, monkeypatch):
    push = queue.push

    def push_unanswered(*args, **kwargs):
        push(*args, **kwargs)
        raise TimeoutError

    client.get("/tags/")
    with monkeypatch.context() as patch, pytest.raises(RedisError):
        patch.setattr(queue, "push", push_unanswered)
        sender.flush()
    assert len(logged()) == 1


def test_shipping_leaves_half_the_room_and_drops_nothing(db, monkeypatch):
    monkeypatch.setattr(queue, "MAX_LINES", 6)
    assert [queue.offer("a.example", ["x", "y"]) for _ in range(3)] == [2, 1, 0]
    assert queue.dropped() == 0


def test_an_offer_repeated_under_its_number_is_taken_once(db):
    assert [queue.offer("a.example", ["x"], sender="s", number=n) for n in (1, 1, 2)] == [1, 1, 1]
    assert len(queue.take().entries) == 2
