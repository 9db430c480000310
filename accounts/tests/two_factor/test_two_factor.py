import re
import time
from io import StringIO

import pytest
from allauth.mfa.models import Authenticator
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from django.contrib import admin
from django.core.management import CommandError, call_command
from django.test import Client

from accounts import owner
from accounts.models import Member
from accounts.tests.helpers import (
    PASSWORD,
    ask_for_reset,
    is_signed_in,
    reauthenticate,
    reauthenticated,
    reset_password,
    sign_in,
)
from accounts.two_factor import services

ACTIVATE, CODE = "/accounts/2fa/totp/activate/", "/accounts/2fa/authenticate/"
POLICY = "/admin/accounts/signinpolicy/"


def code(secret):
    return {"code": format_hotp_value(hotp_value(secret, int(time.time()) // 30))}


def turn_on(client):
    """Gives the key, and the recovery codes."""
    secret = re.search(r'class="secret">(\w+)<', client.get(ACTIVATE).text)[1]
    shown = client.post(ACTIVATE, code(secret), follow=True).text.partition("<code")[2]
    return secret, re.findall(r"\b\d{8}\b", shown.partition("</code>")[0])


@pytest.fixture
def boss(make_member):
    """As `createsuperuser` makes one: the address is not verified."""
    member = make_member("boss", email="boss@example.org", is_staff=True, is_superuser=True)
    return reauthenticated(member)


@pytest.mark.main_flow
def test_signing_in_takes_a_code_and_each_works_once(boss):
    sign_in(earlier := Client(), "boss")
    secret, recovery = turn_on(boss)
    assert is_signed_in(boss) and not is_signed_in(earlier) and len(recovery) == 10
    for given in (code(secret), {"code": recovery[0]}):
        for works in (True, False):
            client = Client()
            assert sign_in(client, "boss").url == CODE
            client.post(CODE, {})
            assert not is_signed_in(client)
            client.post(CODE, given)
            assert is_signed_in(client) == works


def test_the_admins_own_form_signs_nobody_in(boss, make_member):
    turn_on(boss)
    for client in (Client(), reauthenticated(make_member("clerk", is_staff=True))):
        client.post("/admin/login/", {"username": "boss", "password": PASSWORD})
        assert "@boss" not in client.get("/account/").text


@pytest.mark.parametrize("was_signed_in", [False, True])
def test_a_password_reset_still_takes_the_code(boss, delivered, was_signed_in):
    secret, _recovery = turn_on(boss)
    delivered()
    ask_for_reset("boss@example.org")
    client = boss if was_signed_in else Client()
    assert reset_password(client, *delivered()).url == CODE and not is_signed_in(client)
    if not was_signed_in:
        client.post(CODE, code(secret))
        assert is_signed_in(client)


def test_an_owner_by_the_link_can_turn_it_on_and_a_stranger_cannot(client, stranger):
    form = {"username": "boss", "email": "boss@example.org", "password1": PASSWORD}
    client.post(f"/claim/{owner.new_owner_link_secret()}/", form)
    reauthenticate(client)
    turn_on(client)
    assert services.has_two_factor(Member.objects.get(username="boss"))
    refused = reauthenticated(stranger).get(ACTIVATE, follow=True).text
    assert 'href="/accounts/email/">Confirm your address' in refused


@pytest.mark.parametrize(
    "path",
    [
        "/accounts/2fa/totp/deactivate/",
        "/accounts/2fa/recovery-codes/",
        "/accounts/2fa/recovery-codes/download/",
        "/accounts/2fa/recovery-codes/generate/",
        "/account/tokens/",
        POLICY,
    ],
)
def test_an_open_session_is_asked_for_the_password_first(boss, path):
    turn_on(boss)
    (left_open := Client()).force_login(Member.objects.get())
    asked = left_open.post(path, {"username": "boss"}) if path == POLICY else left_open.get(path)
    assert asked.url.startswith("/accounts/reauthenticate/")
    left_open.post(path)
    assert Authenticator.objects.count() == 2


def test_required_of_staff_it_holds_on_every_page_and_for_tokens(boss, make_member, api, make_book):
    clerk = make_member("clerk", is_staff=True, is_superuser=True)
    browser, program = reauthenticated(clerk), api(clerk)
    make_book("a")

    def rights():
        pages = [browser.get(path) for path in ("/admin/", POLICY, "/analytics/")]
        assert {page.get("Location", "/accounts/2fa/") for page in pages} == {"/accounts/2fa/"}
        return {
            *(page.status_code == 200 for page in pages),
            "/admin/shop/book/" in browser.get("/books/a/").text,
            program("GET", "/desk/orders").status_code == 200,
            Member.objects.get(pk=clerk.pk).may_as_staff("shop.change_chapter"),
        }

    assert "own account first" in boss.post(POLICY, {"required": "yes"}, follow=True).text
    assert rights() == {True}
    turn_on(boss)
    boss.post(POLICY, {"required": "yes"})
    browser.post(POLICY, {"required": "no"})
    assert rights() == {False} and program("GET", "/me").status_code == 200
    turn_on(browser)
    assert rights() == {True}
    browser.post("/accounts/2fa/totp/deactivate/")
    assert rights() == {False}
    boss.post(POLICY, {"required": "no"})
    assert rights() == {True}


def test_only_an_owner_opens_the_page_and_no_page_shows_secrets(make_member):
    clerk = reauthenticated(make_member("clerk", is_staff=True))
    assert clerk.get(POLICY).status_code == clerk.post(POLICY).status_code == 403
    assert not admin.site.is_registered(Authenticator)


def test_the_owner_lets_in_a_member_who_has_lost_phone_and_codes(boss, make_member, delivered):
    turn_on(phone := reauthenticated(make_member("cleo", email="cleo@example.org")))
    delivered()
    assert "no member called" in boss.post(POLICY, {"username": "cloe"}, follow=True).text
    boss.post(POLICY, {"username": "Cleo"})
    sign_in(client := Client(), "cleo")
    assert is_signed_in(client) and not is_signed_in(phone)
    assert [mail.to for mail in delivered()] == [["cleo@example.org"]]


def test_the_command_lets_the_only_owner_in_to_turn_it_on_anew(boss):
    turn_on(boss)
    boss.post(POLICY, {"required": "yes"})
    call_command("reset_two_factor", "boss", stdout=StringIO())
    for name in ("boss", "nobody"):
        with pytest.raises(CommandError, match=name):
            call_command("reset_two_factor", name)
    sign_in(client := Client(), "boss")
    reauthenticate(client)
    turn_on(client)
    assert client.get("/admin/").status_code == 200
