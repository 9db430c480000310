import pytest

from core.redis.client import redis
from core.redis.rate_limit import WINDOW, Rate, RateLimited, count_call


def test_exactly_n_of_many_simultaneous_calls_pass(race):
    results = race([lambda: count_call("ann", Rate(7, 60))] * 30)
    refusals = [result for result in results if isinstance(result, RateLimited)]
    assert len(refusals) == 23
    assert all(0 < refusal.retry_after <= 60 for refusal in refusals)


def test_later_calls_do_not_prolong_the_window(db):
    count_call("ann", Rate(5, 60))
    redis().expire(WINDOW.name("ann:60"), 10)
    count_call("ann", Rate(5, 60))
    assert 0 < redis().ttl(WINDOW.name("ann:60")) <= 10


def test_rates_are_read_or_refused():
    assert Rate.parse("10000/day") == Rate(10000, 86400)
    assert Rate.parse("5 / minute") == Rate(5, 60)
    with pytest.raises(ValueError, match="not a rate"):
        Rate.parse("5/fortnight")
