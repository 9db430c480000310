import pytest
from django.urls import reverse
from django.utils import timezone

from accounts import sessions, tokens
from accounts.models import Member
from accounts.sessions import SessionStore
from core.redis.rate_limit import Rate
from messenger.conversations.services import send_message
from messenger.live import endpoint


def test_a_stream_needs_a_session_or_a_good_token(live, ann, browser):
    cookie = {"cookie": f"sessionid={browser(ann).session.session_key}"}
    bad_token = {"authorization": "Bearer wrong"}
    for headers in ({}, {"cookie": "sessionid=nobodyatall"}, bad_token, cookie | bad_token):
        assert live.request(headers).status == 401
    opened = live.request(cookie)
    assert (opened.status, opened.headers[b"x-accel-buffering"]) == (200, b"no")


def test_bad_tokens_count_with_those_sent_to_the_api(live, ann, client, settings):
    settings.BAD_TOKEN_RATE = Rate(2, 3600)
    wrong = {"authorization": "Bearer wrong"}
    assert client.get("/api/v1/me", headers=wrong).status_code == 401
    assert [live.request(headers).status for headers in ({}, wrong, wrong)] == [401, 401, 429]
    assert 3000 < int(live.devices[-1].headers[b"retry-after"]) <= 3600
    assert live.open(ann).status == 200


@pytest.mark.parametrize(
    ("headers", "query", "method", "status"),
    [
        ({"host": "elsewhere.example"}, "", "GET", 400),
        ({"last-event-id": "-1"}, "", "GET", 400),
        ({}, "after=²", "GET", 400),
        ({}, "after=" + "9" * 5000, "GET", 400),
        ({}, "", "POST", 405),
    ],
    ids=["host", "negative", "not a number", "huge", "method"],
)
def test_a_bad_request_is_refused(live, ann, headers, query, method, status):
    token = {"authorization": f"Bearer {tokens.issue_token(ann)}"}
    assert live.request(token | headers, query, method).status == status


def test_streams_are_bounded_for_a_member_and_for_the_process(live, ann, bob, monkeypatch):
    monkeypatch.setattr(endpoint, "MAX_PER_MEMBER", 1)
    live.events.free_slots = 2
    token = {"authorization": f"Bearer {tokens.issue_token(ann)}"}
    first = live.open(ann)
    assert live.request(token).status == 429
    live.devices[-1].done.result()
    live.open(bob)
    assert live.request(token).status == 503
    first.hang_up()
    assert live.request(token).status == 200


def test_signing_out_ends_that_sessions_streams_only(live, ann, bob, browser):
    leaving = browser(bob)
    ended, others = live.open(leaving), [live.open(browser(bob)), live.open(bob)]
    leaving.post(reverse("account_logout"))
    send_message(sender=ann, recipient=bob, text="Later", key="1")
    assert ended.until("end") == []
    ended.done.result(10)
    assert [device.texts("delivery") for device in others] == [["Later"]] * 2


def deactivate(member):
    member.is_active = False
    member.save(update_fields=["is_active"])


def change_password(member):
    member.set_password("another one")
    member.save()


def revoke(member):
    tokens.revoke_token(member, member.tokens.get().pk)


@pytest.mark.parametrize("is_published", [True, False])
@pytest.mark.parametrize(
    ("by_cookie", "change"),
    [
        (True, deactivate),
        (False, deactivate),
        (True, Member.delete),
        (True, change_password),
        (True, sessions.end_all_sessions),
        (False, revoke),
        (False, tokens.revoke_all_tokens),
    ],
)
def test_access_ends(live, bob, browser, request, by_cookie, change, is_published):
    for fixture in () if is_published else ("checking", "unpublished"):
        request.getfixturevalue(fixture)
    device = live.open(browser(bob) if by_cookie else bob)
    change(bob)
    assert device.until("end") == []


def test_a_session_that_has_expired_is_found(live, checking, bob, browser):
    client = browser(bob)
    device = live.open(client)
    SessionStore(client.session.session_key).delete()
    assert device.until("end") == []


def test_a_stopping_server_lets_streams_go_without_ending_their_access(live, bob):
    device = live.open(bob)
    live.call(live.events.close)
    device.done.result(10)
    assert device.events.empty()
    assert live.request({}).status == 503


def test_signing_a_device_out_ends_its_stream_only(live, ann, bob, browser):
    phone = browser(bob)
    ended, (session,) = live.open(phone), sessions.sessions_of(bob)
    other = live.open(browser(bob))
    sessions.end_session(bob, session.id)
    assert ended.until("end") == []
    send_message(sender=ann, recipient=bob, text="Later", key="1")
    assert other.texts("delivery") == ["Later"]


def test_a_token_must_be_able_to_read_messages(live, bob):
    for scope, status in [("shop:write", 403), ("messages:read", 200), ("read", 200)]:
        secret = tokens.issue_token(bob, scopes=[scope])
        assert live.request({"authorization": f"Bearer {secret}"}).status == status


def test_a_token_that_has_expired_is_found(live, checking, bob):
    device = live.open(bob)
    bob.tokens.update(expires_at=timezone.now())
    assert device.until("end") == []
