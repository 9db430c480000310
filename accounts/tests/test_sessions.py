import re
from io import StringIO

import pytest
from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.sessions.backends import cache
from django.contrib.sessions.backends.base import UpdateError
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from accounts import tokens
from accounts.sessions import INDEX, SESSION, _user_agents, browser_name, end_session, sessions_of
from accounts.tests.helpers import (
    NEW_PASSWORD,
    PASSWORD,
    ask_for_reset,
    is_signed_in,
    reset_password,
)
from core.redis.client import redis
from core.tests.browser_forms import open_form

FIREFOX = "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:140.0) Gecko/20100101 Firefox/140.0"
IPHONE = (
    "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 "
    "(KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1"
)
DAY = 86400
NEW = {"oldpassword": PASSWORD, "password1": NEW_PASSWORD, "password2": NEW_PASSWORD}


@pytest.fixture
def sign_in(ann):
    ann.email = "ann@example.org"
    ann.set_password(PASSWORD)
    ann.save()

    def at(agent=FIREFOX):
        client = Client(headers={"User-Agent": agent})
        client.post("/accounts/login/", {"login": "ann", "password": PASSWORD})
        return client

    return at


def key_of(client):
    return client.cookies["sessionid"].value


def listed(member):
    member.refresh_from_db()
    return [session.key for session in sessions_of(member)]


def from_before_the_index(member):
    """A session as the first release stored it, last used a day ago."""
    session = cache.SessionStore()
    session.cache_key_prefix = SESSION.prefix
    session["_auth_user_id"] = str(member.pk)
    session["_auth_user_backend"] = "allauth.account.auth_backends.AuthenticationBackend"
    session["_auth_user_hash"] = AbstractBaseUser.get_session_auth_hash(member)
    session.save()
    redis().expire(session.cache_key, 29 * DAY)
    client = Client(headers={"User-Agent": IPHONE})
    client.cookies["sessionid"] = session.session_key
    return client


@pytest.mark.main_flow
def test_a_member_sees_their_devices_and_signs_one_out(sign_in):
    laptop, phone = sign_in(), sign_in(IPHONE)
    page = laptop.get("/account/devices/").text
    assert re.search("Firefox on Windows.*This device.*Safari on iOS", page, re.DOTALL)
    assert key_of(laptop) not in page and key_of(phone) not in page
    (revoke,) = re.findall(r"/account/devices/\w+/revoke/", page)
    laptop.post(revoke)
    assert (is_signed_in(laptop), is_signed_in(phone)) == (True, False)


def test_nobody_signs_out_another_members_device(sign_in, ann, bob, api):
    laptop = sign_in()
    (session,) = api(ann)("GET", "/me/sessions").json()["items"]
    assert api(bob)("GET", "/me/sessions").json()["items"] == []
    api(bob)("DELETE", f"/me/sessions/{session['id']}")
    api(bob)("DELETE", "/me/sessions")
    assert is_signed_in(laptop)
    api(ann)("DELETE", f"/me/sessions/{session['id']}")
    assert not is_signed_in(laptop)


def test_each_session_expires_on_its_own_and_the_index_outlasts_them(sign_in, ann):
    used, idle, expired = sign_in(), sign_in(), sign_in()
    for name in (SESSION.name(key_of(used)), SESSION.name(key_of(idle)), INDEX.name(ann.pk)):
        redis().expire(name, 2 * DAY + 100)
    redis().delete(SESSION.name(key_of(expired)))
    used.get("/")
    assert redis().ttl(INDEX.name(ann.pk)) > 29 * DAY
    now, sessions = timezone.now(), sessions_of(ann)
    assert [(each.expires_at - now).days for each in sessions][1:] == [2]
    assert [abs(now - each.used_at).days for each in sessions] == [0, 27]
    assert set(_user_agents(ann.pk)) == {key_of(used), key_of(idle)}
    used.post("/accounts/logout/")
    assert set(_user_agents(ann.pk)) == {key_of(idle)}


def test_one_session_too_many_ends_the_longest_unused(sign_in, ann, monkeypatch):
    monkeypatch.setattr("accounts.sessions.MAX_SESSIONS", 2)
    clients = [sign_in(), sign_in()]
    redis().expire(SESSION.name(key_of(clients[1])), DAY)
    clients.append(sign_in())
    assert len(_user_agents(ann.pk)) == 2
    assert [is_signed_in(client) for client in clients] == [True, False, True]


def test_an_older_session_stays_signed_in_and_is_listed_from_its_next_use(ann):
    phone = from_before_the_index(ann)
    assert is_signed_in(phone)
    (session,) = sessions_of(ann)
    assert session.browser == "Safari on iOS"
    end_session(ann, session.id)
    assert not is_signed_in(phone)


@pytest.mark.main_flow
def test_signing_out_everywhere_else_reaches_sessions_never_listed(sign_in, ann):
    here, other, older = sign_in(), sign_in(), from_before_the_index(ann)
    here.post("/account/devices/revoke/")
    assert [is_signed_in(client) for client in (here, other, older)] == [True, False, False]
    assert listed(ann) == [key_of(here)]
    assert is_signed_in(sign_in())


def test_signing_out_everywhere_holds_though_redis_missed_it(sign_in, ann, api, stop_redis):
    laptop = sign_in()
    start_redis = stop_redis()
    assert api(ann)("DELETE", "/me/sessions").status_code == 204
    start_redis()
    assert redis().exists(SESSION.name(key_of(laptop))) and not is_signed_in(laptop)


def test_a_request_under_way_does_not_bring_a_revoked_session_back(sign_in, ann):
    session = sign_in().session
    session["note"] = "loaded, and changed"
    end_session(ann, sessions_of(ann)[0].id)
    session.renew()
    with pytest.raises(UpdateError):
        session.save()
    assert (list(SESSION.existing()), _user_agents(ann.pk)) == ([], {})


def test_a_new_password_signs_the_others_out(sign_in, ann, delivered):
    here, other = sign_in(), sign_in()
    here.post("/accounts/password/change/", NEW)
    assert listed(ann) == [key_of(here)]
    assert (is_signed_in(here), is_signed_in(other)) == (True, False)
    assert "password has been changed" in delivered()[0].body

    ask_for_reset(ann.email)
    reset_password(other, *delivered())
    assert listed(ann) == [key_of(other)] and not is_signed_in(here)


@pytest.mark.parametrize("ticked", [{}, {"keep_tokens": "on"}])
def test_a_new_password_revokes_the_tokens_unless_asked_to_keep_them(sign_in, ann, ticked):
    here, change = sign_in(), "/accounts/password/change/"
    assert "keep_tokens" not in here.get(change).text
    secret = tokens.issue_token(ann)
    assert "keep_tokens" in here.get(change).text and "keep_tokens" not in open_form(here, change)
    here.post(change, NEW | {"oldpassword": "wrong"})
    assert tokens.member_for_token(secret) == ann
    assert here.post(change, NEW | ticked).status_code == 302
    assert tokens.member_for_token(secret) == (ann if ticked else None)


def test_the_admin_and_the_command_leave_no_tokens_either(staff_client, ann, monkeypatch):
    assert staff_client.get("/admin/password_change/").url == "/accounts/password/change/"
    secret = tokens.issue_token(ann)
    monkeypatch.setattr("getpass.getpass", lambda prompt: NEW_PASSWORD)
    call_command("changepassword", "ann", stdout=StringIO())
    assert tokens.member_for_token(secret) is None


@pytest.mark.parametrize("agent", ["", "<script>", "\xff" * 9000], ids=["none", "markup", "long"])
def test_any_agent_gets_a_name(sign_in, ann, agent):
    sign_in(agent)
    assert [each.browser for each in sessions_of(ann)] == [browser_name("")]


def test_the_time_of_last_use_names_its_zone(client, ann, settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    client.force_login(ann)
    assert re.search(r"Last used [^<]+ JST<", client.get("/account/devices/").text)
