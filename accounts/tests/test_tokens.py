import re
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from accounts import tokens
from accounts.models import ApiToken
from accounts.tests.helpers import reauthenticated
from core.redis.rate_limit import Rate
from core.tests.browser_forms import open_form


def make(client, form):
    return re.search(r"bh_[\w-]+", client.post("/account/tokens/", form).text)[0]


def test_a_form_sent_twice_shows_one_token_and_never_revives_it(ann, race):
    client = reauthenticated(ann)
    form = open_form(client, "/account/tokens/") | {"name": "Bot", "shop": "read"}
    (secret,) = {make(client, form), *race([lambda: make(client, form)] * 2)}
    assert tokens.member_for_token(secret) == ann and ApiToken.objects.count() == 1
    assert make(client, form | {"shop": "write"}) != secret
    tokens.revoke_all_tokens(ann)
    assert make(client, form) != secret and tokens.member_for_token(secret) is None


def test_the_secret_is_not_stored(ann):
    secret = tokens.issue_token(ann)
    assert secret[9:] not in str(ApiToken.objects.values().get())
    assert tokens.member_for_token(secret) == ann


@pytest.mark.main_flow
def test_the_command_prints_a_working_token_and_nothing_else(api):
    with pytest.raises(CommandError, match="--create"):
        call_command("token", "Dora")
    call_command("token", "Dora", "--create", stdout=(printed := StringIO()))
    (secret,) = printed.getvalue().splitlines()
    assert api()("GET", "/me", Authorization=f"Bearer {secret}").json()["username"] == "Dora"
    assert not tokens.member_for_token(secret).has_usable_password()


def test_a_missing_wrong_or_deactivated_token_is_refused(api, ann):
    as_ann = api(ann)
    ann.is_active = False
    ann.save()
    wrong = {"Authorization": "Bearer bh_wrong"}
    for response in (api()("GET", "/me"), api()("GET", "/books", **wrong), as_ann("GET", "/me")):
        assert response.status_code == 401
        assert "token" in response.json()["detail"]


def test_a_member_revokes_their_own_tokens_only(ann, bob, client):
    bobs = tokens.issue_token(bob)
    reauthenticated(ann, client)
    anns = make(client, {"name": "Bot", "shop": "read"})
    assert tokens.member_for_token(anns) == ann
    for token in ApiToken.objects.all():
        client.post(f"/account/tokens/{token.pk}/revoke/")
    assert (tokens.member_for_token(anns), tokens.member_for_token(bobs)) == (None, bob)


def test_the_rate_is_per_member_across_their_tokens(api, ann, bob, settings):
    settings.API_RATE = Rate(2, 60)
    responses = [api(ann)("GET", path) for path in ("/me", "/books", "/me")]
    assert [response.status_code for response in responses] == [200, 200, 429]
    assert 0 < int(responses[-1]["Retry-After"]) <= 60
    assert api(bob)("GET", "/me").status_code == 200
