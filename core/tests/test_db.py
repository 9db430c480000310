import pytest
from django.db import OperationalError, transaction

from core.db import after_commit, atomic_write
from core.redis.client import redis


def test_redis_changes_only_after_commit(db):
    with transaction.atomic():
        after_commit(redis().set, "seen", 1)
        assert not redis().exists("seen")
    assert redis().exists("seen")


def test_a_rolled_back_write_leaves_redis_alone(db):
    with transaction.atomic():
        after_commit(redis().set, "seen", 1)
        transaction.set_rollback(True)
    assert not redis().exists("seen")


def test_a_failed_redis_write_is_logged_and_the_rest_go_on(stop_redis, caplog):
    stop_redis()
    later = []
    with transaction.atomic():
        after_commit(redis().set, "seen", 1)
        after_commit(later.append, "ran")
    assert later == ["ran"]
    assert "Redis missed" in caplog.text


def failing(code, times):
    calls = []

    @atomic_write
    def write():
        calls.append(1)
        if len(calls) <= times:
            raise OperationalError(code, "planted")
        return len(calls)

    return write


@pytest.mark.parametrize("code", [1213, 1205])
def test_a_transaction_lost_over_a_lock_is_run_again(db, code):
    assert failing(code, times=2)() == 3


@pytest.mark.parametrize(("code", "times"), [(1213, 99), (2006, 1)])
def test_retries_end_and_other_errors_get_none(db, code, times):
    with pytest.raises(OperationalError):
        failing(code, times)()


def test_only_the_outermost_transaction_is_run_again(db):
    with pytest.raises(OperationalError), transaction.atomic():
        failing(1213, times=1)()
