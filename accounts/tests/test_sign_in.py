import pytest
from django.conf import settings
from django.db import IntegrityError
from django.test import Client

from accounts.models import Member
from accounts.sessions import SESSION
from accounts.tests.helpers import PASSWORD, is_signed_in, sign_up
from core.redis.client import redis


@pytest.mark.main_flow
def test_sign_up_then_sign_in_by_name_or_address_in_any_case(db, client):
    sign_up(client)
    assert is_signed_in(client)
    for login in ("cleo", "CLEO@example.org"):
        other = Client()
        other.post("/accounts/login/", {"login": login, "password": PASSWORD})
        assert is_signed_in(other)


@pytest.mark.main_flow
def test_usernames_that_differ_only_in_case_are_one(make_member):
    make_member("Cleo")
    with pytest.raises(IntegrityError):
        make_member("cleo")


@pytest.mark.parametrize("username", ["ANN", "аnn", "a/b", "..", "a b"])
def test_a_taken_or_unfit_username_is_refused_and_the_form_kept(ann, client, username):
    response = sign_up(client, username)
    assert "username" in response.context["form"].errors
    assert "cleo@example.org" in response.text
    assert Member.objects.count() == 1


def test_a_session_slides_at_most_once_a_minute(ann, client):
    client.force_login(ann)
    key, age = SESSION.name(client.session.session_key), settings.SESSION_COOKIE_AGE
    redis().expire(key, age - 30)
    assert "sessionid" not in client.get("/account/").cookies
    assert redis().ttl(key) <= age - 30

    redis().expire(key, 100)
    assert client.get("/account/").cookies["sessionid"]["max-age"] == age
    assert redis().ttl(key) > age - 30


def test_a_request_under_way_with_a_replaced_key_leaves_the_new_cookie_alone(ann, client):
    client.force_login(ann)
    (under_way := Client()).cookies["sessionid"] = client.session.session_key
    client.post("/account/devices/revoke/")
    assert "sessionid" not in under_way.get("/account/").cookies and is_signed_in(client)


def test_signing_out_deletes_the_session(ann, client):
    client.force_login(ann)
    client.post("/accounts/logout/")
    assert list(SESSION.existing()) == []


def test_a_member_edits_their_profile_and_nothing_more(ann, client):
    client.force_login(ann)
    client.post("/account/", {"name": "안나", "bio": "Reads.", "is_staff": "on"})
    ann.refresh_from_db()
    assert (ann.name, ann.bio, ann.is_staff) == ("안나", "Reads.", False)
