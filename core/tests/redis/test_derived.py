import pytest
from django.db import transaction

from core.redis.client import redis
from core.redis.derived import DerivedScores
from core.redis.keys import DECLARED, Key
from core.redis.repair import repair_derived_keys


@pytest.fixture
def truth():
    return {1: {"a": 2.0, "b": 1.0}, 2: {}}


@pytest.fixture
def key(db, truth):
    def from_sql(parts):
        key.reads += 1
        return {part: dict(truth[part]) for part in parts}

    key = DerivedScores("test:scores:{id}", part=int, from_sql=from_sql)
    key.reads = 0
    yield key
    del DECLARED[key.pattern]


def drifted(**options):
    return [name for finding in repair_derived_keys(**options) for name in finding.drifted]


def test_a_missing_key_is_built_once_even_if_it_is_empty(key):
    for _ in range(3):
        assert key.top([1, 2], 10) == {1: {"a": 2.0, "b": 1.0}, 2: {}}
    assert key.reads == 1


def test_a_write_to_an_unbuilt_key_does_not_pass_for_the_whole_set(key):
    with redis().pipeline() as pipe:
        key.put(pipe, 1, "b", 1.0)
        pipe.execute()
    assert list(key.top([1], 10)[1]) == ["a", "b"]


def test_a_slow_rebuild_does_not_overwrite_a_newer_change(key, truth):
    read = key.from_sql

    def overtaken(parts):
        old = read(parts)
        if key.reads == 1:
            truth[1] = {"new": 1.0}
            key.forget([1])
        return old

    key.from_sql = overtaken
    key.rebuild([1])
    assert key.stored(1) == {"new": 1.0}


def test_what_an_open_transaction_reads_is_not_published(key):
    with transaction.atomic():
        assert key.top([1], 1) == {1: {"a": 2.0}}
    assert key.stored(1) is None


def test_sql_answers_in_the_same_order_when_redis_is_down(key, truth, stop_redis):
    truth[1] = {"9": 1.0, "10": 1.0, "3": 5.0, "4": 1.0}
    key.rebuild([1])
    from_redis = list(key.top([1], 2, offset=1)[1])
    stop_redis()
    assert list(key.top([1], 2, offset=1)[1]) == from_redis == ["9", "4"]


@pytest.mark.parametrize(
    "damage",
    [("ZADD", 9, "ghost"), ("ZREM", "a"), ("ZINCRBY", 1, "b"), ("SET", "another type")],
)
def test_repair_finds_and_mends_drift(key, truth, damage, monkeypatch):
    monkeypatch.setattr("core.redis.repair.PAUSES", [0])
    key.rebuild([1, 2])
    assert drifted(check_only=True) == []
    redis().execute_command(damage[0], key.name(1), *damage[1:])
    assert drifted(check_only=True) == drifted() == [key.name(1)]
    assert key.stored(1) == truth[1]


def test_two_keys_cannot_claim_the_same_names(key):
    with pytest.raises(ValueError, match="overlap"):
        Key("test:scores:old:{id}")
