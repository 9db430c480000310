import re
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from accounts import tokens
from accounts.models import ApiToken
from core.ratelimit import Rate


def test_the_secret_is_not_stored(ann):
    secret = tokens.issue(ann)
    assert secret[9:] not in str(ApiToken.objects.values().get())
    assert tokens.holder(secret) == ann


@pytest.mark.main_flow
def test_the_command_prints_a_working_token_and_nothing_else(api):
    with pytest.raises(CommandError, match="--create"):
        call_command("token", "Dora")
    call_command("token", "Dora", "--create", stdout=(printed := StringIO()))
    (secret,) = printed.getvalue().splitlines()
    assert api()("GET", "/me", Authorization=f"Bearer {secret}").json()["username"] == "Dora"
    assert not tokens.holder(secret).has_usable_password()


def test_a_missing_wrong_or_deactivated_token_is_refused(api, ann):
    as_ann = api(ann)
    ann.is_active = False
    ann.save()
    wrong = {"Authorization": "Bearer bh_wrong"}
    for response in (api()("GET", "/me"), api()("GET", "/books", **wrong), as_ann("GET", "/me")):
        assert response.status_code == 401
        assert "token" in response.json()["detail"]


def test_a_member_revokes_their_own_tokens_only(ann, bob, client):
    bobs = tokens.issue(bob)
    client.force_login(ann)
    anns = re.search(r"bh_[\w-]+", client.post("/account/tokens/").text)[0]
    assert tokens.holder(anns) == ann
    for token in ApiToken.objects.all():
        client.post(f"/account/tokens/{token.pk}/revoke/")
    assert (tokens.holder(anns), tokens.holder(bobs)) == (None, bob)


def test_the_rate_is_per_member_across_their_tokens(api, ann, bob, settings):
    settings.API_RATE = Rate(2, 60)
    responses = [api(ann)("GET", path) for path in ("/me", "/books", "/me")]
    assert [response.status_code for response in responses] == [200, 200, 429]
    assert 0 < int(responses[-1]["Retry-After"]) <= 60
    assert api(bob)("GET", "/me").status_code == 200
