import re
from datetime import timedelta
from io import StringIO
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from accounts import tokens
from accounts.models import ApiToken, Member
from accounts.tests.helpers import reauthenticated


@pytest.fixture
def using(api):
    def caller(secret):
        return lambda *request: api()(*request, Authorization=f"Bearer {secret}")

    return caller


CALLS = {
    "shop:read": ("GET", "/cart"),
    "shop:write": ("PUT", "/cart/a", {"quantity": 1}),
    "social:read": ("GET", "/following"),
    "social:write": ("PUT", "/following/bob"),
    "messages:read": ("GET", "/inbox"),
    "messages:write": ("POST", "/orders/1/messages", {"text": "Hello", "key": "1"}),
    "account:read": ("GET", "/me"),
    "account:write": ("DELETE", "/me/sessions"),
}


@pytest.mark.parametrize(
    ("held", "allowed"),
    [
        ("all", list(CALLS)),
        ("read", ["shop:read", "social:read", "messages:read", "account:read"]),
        ("shop:read messages:write", ["shop:read", "messages:read", "messages:write"]),
        ("staff", []),
    ],
)
def test_a_token_does_what_its_scopes_say(ann, bob, make_book, using, held, allowed):
    make_book("a")
    call = using(tokens.issue_token(ann, scopes=held.split()))
    answers = {scope: call(*request) for scope, request in CALLS.items()}
    assert [scope for scope, answer in answers.items() if answer.status_code != 403] == allowed
    for scope in CALLS.keys() - allowed:
        assert scope in answers[scope].json()["detail"]


def test_every_route_asks_for_the_scope_that_is_listed_for_it(ann, using):
    call, asked = using(tokens.issue_token(ann, scopes=["staff"])), set()
    for path, methods in call("GET", "/openapi.json").json()["paths"].items():
        route = path.removeprefix("/api/v1")
        for method in map(str.upper, methods):
            said = call(method, re.sub(r"\{\w+\}", "1", route)).json()["detail"]
            asked.add((said.removeprefix("This token lacks the scope ").rstrip("."), method, route))
    listed = Path(__file__).with_name("route_scopes.txt").read_text().splitlines()
    assert asked == {tuple(line.split()) for line in listed}


def test_an_owners_token_is_not_staff_unless_it_says_so(make_member, using):
    owner = make_member("owner", is_staff=True, is_superuser=True)
    held = (["read"], ["shop:write"], ["shop:read", "staff"], ["all"])
    answers = [
        using(tokens.issue_token(owner, scopes=each))("GET", "/desk/orders") for each in held
    ]
    assert [answer.status_code for answer in answers] == [403, 403, 200, 200]


@pytest.mark.main_flow
def test_each_token_expires_on_its_own(ann, using, monkeypatch):
    secrets = [tokens.issue_token(ann, name=str(days), days=days) for days in (1, 3, None)]
    later = timezone.now() + timedelta(days=2)
    monkeypatch.setattr(timezone, "now", lambda: later)
    assert [using(secret)("GET", "/me").status_code for secret in secrets] == [401, 200, 200]
    listed = using(secrets[1])("GET", "/me/tokens").json()["items"]
    assert [(each["name"], each["is_current"]) for each in listed] == [("None", False), ("3", True)]


@pytest.mark.main_flow
def test_a_use_is_noted_but_not_every_one(ann, django_assert_num_queries):
    secret = tokens.issue_token(ann)
    tokens.member_for_token(secret)
    with django_assert_num_queries(1):
        tokens.member_for_token(secret)
    earlier = ApiToken.objects.get().used_at - tokens.RECORD_USE_EVERY
    ApiToken.objects.update(used_at=earlier)
    tokens.member_for_token(secret)
    assert ApiToken.objects.get().used_at > earlier


def test_the_form_makes_the_token_that_was_asked_for(ann, client, monkeypatch):
    monkeypatch.setattr(tokens, "MAX_OWN", 1)
    reauthenticated(ann, client)
    form = {"name": "<b>Bot</b>", "days": "7", "shop": "read", "messages": "write"}
    assert "access to something" in client.post("/account/tokens/", {"name": "Bot"}).text
    assert "bh_" not in client.post("/account/tokens/", form | {"shop": "all"}).text
    assert "bh_" in client.post("/account/tokens/", form | {"staff": "staff"}).text
    token = ApiToken.objects.get()
    assert token.scopes == "shop:read messages:write"
    assert (token.expires_at - timezone.now()).days == 6
    assert "&lt;b&gt;Bot" in client.get("/account/devices/").text
    assert "Revoke one first" in client.post("/account/tokens/", form).text
    ApiToken.objects.update(expires_at=timezone.now())
    assert "bh_" in client.post("/account/tokens/", form).text


def test_the_command_takes_a_name_scopes_and_days(ann):
    options = ["--name", "Backup", "--scope", "read", "--scope", "shop:write", "--days", "2"]
    call_command("token", "ann", *options, stdout=StringIO())
    token = ApiToken.objects.get()
    assert (token.name, token.scopes) == ("Backup", "read shop:write")
    assert (token.expires_at - timezone.now()).days == 1


@pytest.mark.parametrize("bad", ["--days=0", "--days=99999999", "--scope=x", "--name=" + "x" * 81])
def test_a_bad_option_makes_neither_token_nor_member(db, bad):
    with pytest.raises(CommandError):
        call_command("token", "dora", "--create", bad)
    assert not Member.objects.exists()


def test_all_of_ones_own_tokens_are_revoked_at_once(ann, bob, client, using):
    kept, other, bobs = tokens.issue_token(ann), tokens.issue_token(ann), tokens.issue_token(bob)
    call = using(kept)
    assert call("DELETE", f"/me/tokens/{tokens.member_for_token(kept).token_id}").status_code == 409
    call("DELETE", f"/me/tokens/{tokens.member_for_token(bobs).token_id}")
    call("DELETE", "/me/tokens")
    assert [tokens.member_for_token(secret) for secret in (kept, other, bobs)] == [ann, None, bob]
    client.force_login(ann)
    client.post("/account/tokens/revoke/")
    assert [tokens.member_for_token(secret) for secret in (kept, bobs)] == [None, bob]
