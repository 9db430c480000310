"""Every feature under every fault, against the promises in docs/reference/outages.md.

No worker runs here, so each of these also shows that no request waits for one.
"""

import os
import signal
from decimal import Decimal

import pytest
from django.db import connection
from django.urls import reverse
from redis import Redis

from accounts import sessions, tokens
from accounts.models import Member
from core.cache.versions import EVERYTHING, expire
from core.redis import circuit_breaker
from core.redis.client import redis
from messenger.conversations.services import send_message
from project import environment
from project.launcher.forks import PythonService
from project.launcher.processes import Address, Web
from project.launcher.servers import PrivateMariaDB, ensure_running
from project.tasks import repair_if_needed
from project.tests.outages.conftest import browser
from project.tests.outages.features import CART, PICKUP, ROOM, SESSION, STAFF, Needs
from shop.cart.cart import Cart
from shop.catalogue.edits import Edit
from shop.catalogue.services import save_books
from shop.tests.editions import printed
from social.graph.services import block_member, follow_member, unfollow_member

pytestmark = pytest.mark.slow

WITHOUT_REDIS = dict.fromkeys([SESSION, STAFF, CART, ROOM], "503")


@pytest.mark.parametrize(
    ("fault", "expected"),
    [("down", WITHOUT_REDIS), ("frozen", WITHOUT_REDIS), ("full", {ROOM: "503"})],
)
def test_what_needs_no_redis_is_served_and_the_rest_comes_back(
    visitors, redis_fault, fault, expected, ann, bob, set_shop, drift
):
    repair_if_needed()
    with getattr(redis_fault, fault)():
        assert visitors.surprises(expected) == []
        follow_member(bob, ann)
        set_shop(name="Renamed")
        assert "Renamed" in browser().get("/").text
    # A full Redis drops what it cannot change, but for the inbox, which its readers check.
    assert any("inbox" not in name for name in drift()) == (fault != "full")
    repair_if_needed()
    assert drift() == []
    assert visitors.surprises() == []


def test_a_session_that_cannot_be_saved_is_an_outage(visitors, redis_fault):
    """That happens after the view, where Django would answer 500."""
    visitors.member.post("/cart/add/a/")
    with redis_fault.full():
        form = PICKUP | {"name": "Ann", "email": "ann@example.org"}
        response = visitors.member.post("/checkout/", form)
    assert (response.status_code, response["Retry-After"]) == (503, "5")
    assert visitors.member.post("/checkout/", form).url == "/checkout/review/"


def test_a_frozen_redis_costs_one_time_out_in_all(visitors, redis_fault, monkeypatch):
    time_outs, start = [], circuit_breaker.probe.start
    monkeypatch.setattr(circuit_breaker.probe, "start", lambda: (time_outs.append(1), start()))
    with redis_fault.frozen():
        assert visitors.member.get("/").status_code == 200
        assert visitors.member.post("/cart/add/a/").status_code == 503
        assert (
            browser().post("/accounts/login/", {"login": "a", "password": "b"}).status_code == 503
        )
    assert len(time_outs) == 1


def test_a_redis_that_refuses_the_ping_is_not_taken_for_frozen(db, settings):
    redis().execute_command("ACL SETUSER default -ping")
    try:
        circuit_breaker.probe.start()
        circuit_breaker.probe.wait()
        assert not circuit_breaker.probe.is_pending
    finally:
        Redis.from_url(settings.REDIS_URL).execute_command("ACL SETUSER default +ping")


def test_an_emptied_redis_loses_sessions_and_carts_and_nothing_else(visitors, ann, drift):
    redis().flushall()
    for_guests = {"GET /cart/": "served", "GET /checkout/": "served"}
    assert visitors.surprises({SESSION: "signed out", STAFF: "signed out"} | for_guests) == []
    assert drift() == []


def test_a_stale_redis_serves_everything_and_is_repaired(
    visitors, redis_fault, shop, ann, bob, drift
):
    repair_if_needed()
    with redis_fault.forgetting():
        follow_member(shop.cleo, ann)
        unfollow_member(bob, shop.cleo)
        follow_member(bob, shop.cleo)
        send_message(sender=bob, recipient=ann, text="Ahoy!", key="new")
    assert drift() != []
    assert "Ahoy!" in visitors.program.get("/api/v1/inbox").text
    assert visitors.surprises() == []
    repair_if_needed()
    assert drift() == []


def test_a_stale_redis_decides_no_stock_money_access_or_block(
    visitors, redis_fault, shop, ann, bob, api, set_shop
):
    call, bobs, cleos = api(ann), browser(bob), browser(shop.cleo)
    cleos_program = api(shop.cleo)
    Cart.of_member(ann).set(printed(shop.book), 2)
    with redis_fault.forgetting():
        save_books([Edit("a", {"stock": 1, "price": Decimal(25)}), Edit("b", {"is_listed": False})])
        set_shop(currency="EUR")
        block_member(bob, ann)
        Member.objects.filter(username="owner").update(is_staff=False)
        bob.set_password("another-long-phrase")
        bob.save()
        sessions.end_all_sessions(shop.cleo)
        tokens.revoke_all_tokens(shop.cleo)
    assert call("POST", "/orders", PICKUP, **{"Idempotency-Key": "1"}).status_code == 409
    call("PUT", "/cart/a", {"quantity": 1})
    order = call("POST", "/orders", PICKUP, **{"Idempotency-Key": "1"}).json()
    assert (order["total"], order["currency"]) == ("25.00", "EUR")
    assert [book["sku"] for book in call("GET", "/books?tags=sea").json()["items"]] == ["a"]
    assert call("POST", "/messages", {"to": "bob", "text": "Hi", "key": "9"}).status_code == 403
    for path in ("/following", "/feed", "/recommendations/people"):
        assert "bob" not in call("GET", path).text, path
    assert visitors.owner.get("/admin/").status_code == bobs.get("/orders/").status_code == 302
    assert (cleos.get("/orders/").status_code, cleos_program("GET", "/me").status_code) == (
        302,
        401,
    )


def test_a_session_that_a_stale_redis_revives_is_ended_again(redis_fault, ann, drift):
    signed_out, revoked, kept = devices = [browser(ann) for _device in range(3)]
    keys = [device.session.session_key for device in devices]
    repair_if_needed()
    with redis_fault.forgetting():
        signed_out.post("/accounts/logout/")
        (session,) = (each for each in sessions.sessions_of(ann) if each.key == keys[1])
        kept.post(reverse("accounts:revoke_session", args=[session.id]))
    signed_out.cookies["sessionid"] = keys[0]  # As whoever copied the cookie would.
    assert revoked.get("/orders/").status_code == 200
    assert len(found := drift()) == 2 and not any(key in str(found) for key in keys)
    repair_if_needed()
    assert [device.get("/orders/").status_code for device in devices] == [302, 302, 200]
    assert drift() == []


def test_with_the_database_killed_everything_waits_and_comes_back(visitors, settings, drift):
    if connection.vendor != "mysql":
        pytest.skip("SQLite has no server to kill")
    server = PrivateMariaDB(settings.HOME)
    browser().get("/books/")
    os.kill(int(server.pid_file.read_text()), signal.SIGKILL)
    try:
        assert browser().get("/books/").status_code == 200  # From the cache.
        expire(EVERYTHING)
        assert visitors.surprises(dict.fromkeys(Needs, "503")) == []
    finally:
        server.kill()
        ensure_running(settings.HOME, [server])
        connection.close()  # As the end of a request does, outside the test client.
    assert (visitors.surprises(), drift()) == ([], [])


def test_a_forked_web_process_limits_its_statements(settings, monkeypatch):
    database = environment.private_mysql(settings.HOME)
    assert "read_timeout" not in database["OPTIONS"]
    monkeypatch.setitem(settings.DATABASES, "default", database)
    monkeypatch.setenv(environment.PROCESS_NAME, "web")
    monkeypatch.setattr(PythonService, "run", lambda service: None)
    Web(settings.HOME, Address("127.0.0.1", 8000)).run()
    assert database["OPTIONS"]["read_timeout"] == environment.WEB_STATEMENT_SECONDS


def test_with_the_database_frozen_a_page_gives_up_and_comes_back(ann, settings, monkeypatch):
    if connection.vendor != "mysql":
        pytest.skip("SQLite has no server to freeze")
    member, pid = browser(ann), int(PrivateMariaDB(settings.HOME).pid_file.read_text())
    with monkeypatch.context() as patch:
        patch.setenv(environment.PROCESS_NAME, "web")
        options = environment.private_mysql(settings.HOME)["OPTIONS"]
        shortened = {name: 1 for name in options if name.endswith("_timeout")}
        assert {"connect_timeout", "read_timeout"} <= shortened.keys()
        patch.setitem(connection.settings_dict, "OPTIONS", options | shortened)
        connection.close()
        connection.ensure_connection()
        os.kill(pid, signal.SIGSTOP)
        try:
            for _connection in ("open", "new"):
                response = member.get("/orders/")
                assert (response.status_code, response["Retry-After"]) == (503, "5")
                connection.close()  # As the end of a request does, outside the test client.
        finally:
            os.kill(pid, signal.SIGCONT)
    assert member.get("/orders/").status_code == 200
