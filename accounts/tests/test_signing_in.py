import re

import pytest
from django.conf import settings
from django.db import IntegrityError
from django.test import Client

from accounts.models import Member
from accounts.sessions import SESSION
from core.connection import redis

PASSWORD = "a-long-enough-phrase"


def sign_up(client, username="Cleo", email="cleo@example.org"):
    form = {"username": username, "email": email, "password1": PASSWORD}
    return client.post("/accounts/signup/", form)


def is_signed_in(client):
    return client.get("/account/").status_code == 200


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


def test_a_forgotten_password_is_reset_by_mail(db, client, mailoutbox):
    sign_up(Client())
    client.post("/accounts/password/reset/", {"email": "cleo@example.org"})
    link = re.search(r"/accounts/password/reset/key/\S+", mailoutbox[-1].body)[0]
    new = {"password1": "another-phrase-9", "password2": "another-phrase-9"}
    client.post(client.get(link).url, new)
    assert Member.objects.get().check_password("another-phrase-9")


def test_sign_up_survives_a_mail_server_that_is_down(db, client, monkeypatch):
    def refuse(*args, **kwargs):
        raise ConnectionRefusedError

    monkeypatch.setattr("django.core.mail.EmailMessage.send", refuse)
    sign_up(client)
    assert is_signed_in(client)


def test_a_session_slides_at_most_once_a_minute(ann, client):
    client.force_login(ann)
    key, age = SESSION.name(client.session.session_key), settings.SESSION_COOKIE_AGE
    redis().expire(key, age - 30)
    assert "sessionid" not in client.get("/account/").cookies
    assert redis().ttl(key) <= age - 30

    redis().expire(key, 100)
    assert client.get("/account/").cookies["sessionid"]["max-age"] == age
    assert redis().ttl(key) > age - 30


def test_signing_out_deletes_the_session(ann, client):
    client.force_login(ann)
    client.post("/accounts/logout/")
    assert list(SESSION.existing()) == []


def test_a_member_edits_their_profile_and_nothing_more(ann, client):
    client.force_login(ann)
    client.post("/account/", {"name": "안나", "bio": "Reads.", "is_staff": "on"})
    ann.refresh_from_db()
    assert (ann.name, ann.bio, ann.is_staff) == ("안나", "Reads.", False)
