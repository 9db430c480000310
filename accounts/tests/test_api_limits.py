import time
from collections import Counter
from datetime import timedelta
from functools import partial

import pytest
from django.test import Client
from django.utils import timezone

from accounts import api_limits
from core.redis.client import redis
from core.redis.rate_limit import Rate

WRONG = {"Authorization": "Bearer bh_wrong"}


def call_from(address, path="/books", **headers):
    return Client(REMOTE_ADDR=address).get(f"/api/v1{path}", headers=headers).status_code


def test_exactly_n_of_many_simultaneous_calls_pass(api, ann, race, settings):
    settings.API_RATE = Rate(7, 60)
    responses = race([partial(api(ann), "GET", "/me") for _ in range(30)])
    assert Counter(response.status_code for response in responses) == {200: 7, 429: 23}
    remaining = [int(r["X-RateLimit-Remaining"]) for r in responses if r.status_code == 200]
    assert sorted(remaining) == list(range(7))
    assert api_limits.usage_by_day(ann)[0] == (timezone.localdate(), 30, 23)


def test_errors_count_and_carry_the_limit_too(api, ann, settings):
    settings.API_RATE = Rate(3, 3600)
    began = time.time()
    responses = [api(ann)("GET", path) for path in ("/me", "/books/no", "/books?limit=0", "/me")]
    assert [r.status_code for r in responses] == [200, 404, 422, 429]
    assert [r["X-RateLimit-Remaining"] for r in responses] == ["2", "1", "0", "0"]
    assert {r["X-RateLimit-Limit"] for r in responses} == {"3"}
    assert all(began + 3599 < int(r["X-RateLimit-Reset"]) < time.time() + 3602 for r in responses)
    assert ["Retry-After" in r for r in responses] == [False, False, False, True]


def test_calls_without_a_token_are_limited_by_address(api, ann, settings):
    settings.GUEST_API_RATE = Rate(2, 60)
    statuses = [call_from("127.0.0.1", path) for path in ("/books", "/cart", "/books")]
    assert statuses == [200, 401, 429]
    assert call_from("127.0.0.1", X_Forwarded_For="192.0.2.1") == 429
    assert call_from("192.0.2.1") == 200
    assert api(ann)("GET", "/books").status_code == 200
    assert Client().get("/books/").status_code == 200


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        ("2001:db8::1", "2001:DB8:0:0:ffff::2", 429),
        ("2001:db8::1", "2001:db8:0:1::1", 200),
        ("fe80::1%eth0", "fe80::2", 429),
        ("192.0.2.1", "::ffff:192.0.2.1", 429),
        ("::ffff:192.0.2.1", "::ffff:192.0.2.2", 200),
        ("not:an:address", "not:an:address", 429),
    ],
)
def test_an_ipv6_customer_is_one_caller(db, settings, first, second, status):
    settings.GUEST_API_RATE = Rate(1, 60)
    assert (call_from(first), call_from(second)) == (200, status)


def test_bad_tokens_are_limited_without_locking_neighbours_out(api, ann, settings):
    settings.BAD_TOKEN_RATE = Rate(2, 60)
    assert [call_from("127.0.0.1", **WRONG) for _ in range(3)] == [401, 401, 429]
    assert call_from("192.0.2.1", **WRONG) == 401
    assert (api(ann)("GET", "/me").status_code, call_from("127.0.0.1")) == (200, 200)


def test_without_redis_calls_pass_and_claim_no_limit(api, ann, settings, stop_redis):
    settings.API_RATE = settings.GUEST_API_RATE = Rate(0, 60)
    call = api(ann)
    stop_redis()
    responses = [call("GET", "/me"), api()("GET", "/people/ann"), call("GET", "/me/usage")]
    assert [response.status_code for response in responses] == [200, 200, 503]
    assert not any("X-RateLimit-Limit" in response for response in responses)


def test_members_see_their_own_usage_by_day(api, ann, bob, client, monkeypatch, settings):
    today, yesterday = timezone.localdate(), timezone.localdate() - timedelta(1)
    with monkeypatch.context() as earlier:
        earlier.setattr(timezone, "localdate", lambda: yesterday)
        settings.API_RATE = Rate(2, 60)
        for member in (ann, ann, ann, bob):
            api(member)("GET", "/me")
    settings.API_RATE = Rate(9, 3600)
    usage = api(ann)("GET", "/me/usage").json()
    assert (usage["limit"], usage["window"], len(usage["items"])) == (9, 3600, 30)
    assert usage["items"][:2] == [
        {"day": str(today), "calls": 1, "refused": 0},
        {"day": str(yesterday), "calls": 3, "refused": 1},
    ]
    assert all(redis().ttl(name) > 0 for name in redis().scan_iter("accounts:api-usage:*"))

    client.force_login(bob)
    assert "/account/api-usage/" in client.get("/account/").text
    page = client.get("/account/api-usage/")
    assert page.context["days"] == [(yesterday, 1, 0)]
    assert "9 calls an hour" in page.text
