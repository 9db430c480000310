import asyncio
import os
import secrets
import shutil
import signal
from contextlib import contextmanager
from decimal import Decimal
from types import SimpleNamespace

import pytest
from django.http import HttpResponse
from django.test import Client

from accounts import tokens
from analytics.counters.services import count_view, save_recent_views
from core.redis import circuit_breaker, repair
from core.redis.client import redis
from messenger.clubs.services import start_club
from messenger.conversations.services import send_message
from project.launcher.servers import PrivateRedis
from project.server.gateway import Gateway
from project.tests.outages.features import FEATURES, PASSWORD, Needs
from social.graph.services import follow_member
from social.reviews.services import write_review
from social.shelves.services import change_entry


@pytest.fixture
def shop(make_manuscript, make_book, buy_ebook, ann, bob, make_member, shipping_shop):
    """Ann has bought Tides and follows Bob, who has reviewed it and follows Cleo."""
    book = make_manuscript("a", title="Tides", tags="sea", stock=50).book
    other = make_book("b", title="Wars", tags="sea;war")
    cleo = make_member("cleo")
    cleo.set_password(PASSWORD)
    cleo.save()
    follow_member(ann, bob)
    follow_member(bob, cleo)
    for liked in (book, other):
        change_entry(bob, liked, rating=Decimal(5), is_liked=True)
    write_review(bob, book, "A fine book")
    for text in ("First", "Ahoy"):
        send_message(sender=bob, recipient=ann, text=text, key=text)
    count_view(book, "someone")
    save_recent_views()
    club = start_club(bob, name="Night readers")
    return SimpleNamespace(book=book, order=buy_ebook(ann, book), club=club, cleo=cleo)


def browser(member=None, **options):
    client = Client(raise_request_exception=False, **options)
    if member:
        client.force_login(member)
    return client


def first_events(client):
    """What `/events` has said by the time it has caught up with the inbox."""
    cookies = client.cookies.output(attrs=[], header="", sep=";")
    token = client.defaults.get("HTTP_AUTHORIZATION", "")
    headers = {"host": "localhost", "cookie": cookies, "authorization": token}
    scope = {"type": "http", "path": "/events", "method": "GET", "query_string": b""}
    scope["headers"] = [(name.encode(), value.encode()) for name, value in headers.items()]
    response, has_enough = HttpResponse(), asyncio.Event()

    async def receive():
        await has_enough.wait()
        return {"type": "http.disconnect"}

    async def send(event):
        if "status" in event:
            response.status_code = event["status"]
            for name, value in event["headers"]:
                response[name] = value
        response.write(event.get("body", b""))
        if b"event: delivery" in response.content:
            has_enough.set()

    asyncio.run(asyncio.wait_for(Gateway(None, max_body_bytes=1)(scope, receive, send), 30))
    return response


class Visitors:
    def __init__(self, shop, member, owner):
        self.shop, self.member, self.owner = shop, browser(member), browser(owner)
        self.program = browser(headers={"Authorization": f"Bearer {tokens.issue_token(member)}"})

    def _who(self, ask):
        if ask.needs == Needs.SQL:
            return [browser(), self.member]
        if ask.needs in (Needs.SESSION, Needs.STAFF):
            return [self.member if ask.needs == Needs.SESSION else self.owner]
        return [
            browser() if ask.needs == Needs.ROOM and "/api/" not in ask.request else self.program
        ]

    def _outcome(self, client, ask):
        method, path = ask.request.format(**vars(self.shop)).split()
        options = {"content_type": "application/json"} if "/api/" in path else {}
        options["headers"] = {"Idempotency-Key": secrets.token_hex()}
        if path == "/events":
            response = first_events(client)
        else:
            response = getattr(client, method.lower())(path, ask.body, **options)
        if response.status_code == 503 and "Retry-After" in response:
            return "503"
        if response.status_code == 401 or "login/" in response.get("Location", ""):
            return "signed out"
        if response.status_code < 400 and ask.shows in response.text:
            return "served"
        return f"{response.status_code} without {ask.shows!r}"

    def surprises(self, expected=None):
        """Asks for every feature. All should be served, unless `expected` says otherwise."""
        return [
            (feature, ask.request, outcome)
            for feature, asks in FEATURES.items()
            for ask in asks
            for client in self._who(ask)
            if (outcome := self._outcome(client, ask))
            != (expected or {}).get(ask.request, (expected or {}).get(ask.needs, "served"))
        ]


@pytest.fixture
def visitors(shop, ann, make_member):
    """They have used every feature once, so Redis holds what a running site's would."""
    visitors = Visitors(shop, ann, make_member("owner", is_staff=True, is_superuser=True))
    assert visitors.surprises() == []
    return visitors


@pytest.fixture
def redis_fault(stop_redis, settings, tmp_path):
    """`with redis_fault.frozen():` and so on. Each is the real thing."""
    data = PrivateRedis(settings.HOME).data

    @contextmanager
    def down():
        start = stop_redis()
        yield
        start()
        repair.repair_request.wait()

    @contextmanager
    def frozen():
        pid = redis().info("server")["process_id"]
        os.kill(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(pid, signal.SIGCONT)
            circuit_breaker.probe.wait()
            repair.repair_request.wait()

    @contextmanager
    def full():
        limit = redis().config_get("maxmemory")["maxmemory"]
        redis().config_set("maxmemory", 1)
        try:
            yield
        finally:
            redis().config_set("maxmemory", limit)
            repair.repair_request.wait()

    @contextmanager
    def forgetting():
        """Afterwards Redis is started from its files as they were before the block."""
        with down():
            shutil.copytree(data, tmp_path / "snapshot")
        yield
        with down():
            shutil.rmtree(data)
            shutil.move(tmp_path / "snapshot", data)

    return SimpleNamespace(down=down, frozen=frozen, full=full, forgetting=forgetting)
