import time

import pytest
from django.test import Client

from accounts.sessions import SessionStore

PASSWORD = "a long pass phrase"


@pytest.fixture
def sign_in(ann, bob):
    for member in (ann, bob):
        member.set_password(PASSWORD)
        member.save()

    def post(client, name):
        response = client.post("/accounts/login/", {"login": name, "password": PASSWORD})
        assert response.status_code == 302

    return post


@pytest.fixture
def visitors(logged):
    """Each page view's visitor, numbered as they appear."""

    def numbered():
        numbers = {}
        return [numbers.setdefault(line.user, len(numbers)) for line in logged()]

    return numbered


def test_signing_up_out_and_in_keeps_the_visitor(visitors, client):
    joining = {"username": "cy", "email": "cy@example.org", "password1": PASSWORD}
    client.get("/tags/")
    for page, form in (
        ("signup", joining),
        ("logout", {}),
        ("login", {"login": "cy", "password": PASSWORD}),
    ):
        assert client.post(f"/accounts/{page}/", form).status_code == 302
        assert client.get("/tags/").context["user"].is_authenticated == (page != "logout")
    client.get("/tags/", REMOTE_ADDR="198.51.100.1")
    assert visitors() == [0] * 5


def test_two_members_at_one_address_each_keep_their_own_visit(visitors, sign_in):
    first, second = Client(), Client()
    for client, name in ((first, "ann"), (second, "bob")):
        client.get("/tags/")
        sign_in(client, name)
        client.get("/tags/")
    first.get("/tags/")
    assert visitors() == [0, 0, 1, 1, 0]


def test_the_next_member_in_one_browser_is_another_visitor(visitors, sign_in, client):
    for name in ("ann", "bob"):
        sign_in(client, name)
        client.get("/tags/")
        client.post("/accounts/logout/")
        client.get("/tags/")
    assert visitors() == [0, 0, 1, 1]


def test_a_guest_is_known_across_days_but_only_by_the_key(visitors, client, settings, monkeypatch):
    client.get("/tags/")
    tomorrow = time.time() + 24 * 3600
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    client.get("/tags/")
    client.get("/tags/", REMOTE_ADDR="127.0.0.2")
    settings.SECRET_KEY = "another"
    client.get("/tags/")
    assert visitors() == [0, 0, 1, 2]


def test_logging_loads_no_session(logged, client, ann, monkeypatch, django_assert_num_queries):
    client.force_login(ann)
    loads = []
    monkeypatch.setattr(SessionStore, "load", lambda store: loads.append(store) or {})
    with django_assert_num_queries(0):
        client.get("/robots.txt", headers={"User-Agent": "Googlebot"})
        assert len(logged("background")) == 1
    assert loads == []
