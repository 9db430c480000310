"""Runs `/events` in an event loop of its own, so that a test can use SQL beside it."""

import asyncio
import json
from queue import Queue
from threading import Thread

import pytest
from django.test import Client

from accounts import tokens
from messenger import pubsub
from messenger.conversations.models import Conversation
from messenger.conversations.services import add_participant
from messenger.live import hub
from messenger.live.endpoint import Events
from project.server.gateway import Gateway

TIMEOUT = 15


class Device:
    """One request to /events."""

    def __init__(self, server, headers, query, method):
        self.server, self.events, self.answer = server, Queue(), Queue()
        self.gone, self.reading = asyncio.Event(), asyncio.Event()
        self.reading.set()
        headers = [(k.encode(), v.encode()) for k, v in {"host": "localhost", **headers}.items()]
        scope = {"type": "http", "path": "/events", "method": method, "headers": headers}
        scope["client"] = ("127.0.0.1", 50_000)
        call = server.gateway({**scope, "query_string": query.encode()}, self._receive, self._send)
        self.done = asyncio.run_coroutine_threadsafe(call, server.loop)
        start = self.answer.get(timeout=TIMEOUT)
        self.status, self.headers = start["status"], dict(start["headers"])

    async def _receive(self):
        await self.gone.wait()
        return {"type": "http.disconnect"}

    async def _send(self, event):
        if event["type"] == "http.response.start":
            self.answer.put(event)
            return
        await self.reading.wait()
        for block in event["body"].decode().split("\n\n")[:-1]:
            fields = dict(line.split(": ", 1) for line in block.splitlines())
            self.events.put((fields["event"], fields.get("id"), json.loads(fields["data"])))

    def next(self):
        return self.events.get(timeout=TIMEOUT)

    def take(self, name, count=1):
        """The data of the next events of this name."""
        found = []
        while len(found) < count:
            event, _id, data = self.next()
            found += [data] * (event == name)
        return found

    def texts(self, name, count=1):
        return [data["text"] for data in self.take(name, count)]

    def until(self, name):
        """The names of the events before the next of this name."""
        return list(iter(lambda: self.next()[0], name))

    def stall(self):
        self.server.call(self.reading.clear)

    def read_on(self):
        self.server.call(self.reading.set)

    def hang_up(self):
        self.read_on()
        self.server.call(self.gone.set)
        self.done.result(TIMEOUT)


class Server:
    def __init__(self, loop):
        self.loop, self.devices = loop, []
        self.gateway = Gateway(None, max_body_bytes=1)
        self.events = self.gateway.events = Events()

    def call(self, function):
        async def run():
            return function()

        return asyncio.run_coroutine_threadsafe(run(), self.loop).result(TIMEOUT)

    def request(self, headers, query="", method="GET"):
        self.devices.append(Device(self, headers, query, method))
        return self.devices[-1]

    def open(self, who, query="", **headers):
        """For a member, by a new token, or for a signed-in test client, by its cookie."""
        if isinstance(who, Client):
            headers["cookie"] = f"sessionid={who.session.session_key}"
        else:
            headers["authorization"] = f"Bearer {tokens.issue_token(who)}"
        device = self.request({k.replace("_", "-"): v for k, v in headers.items()}, query)
        assert device.status == 200
        device.first = device.next()
        return device


@pytest.fixture
def live(db, monkeypatch):
    """With no regular check, unless a test asks for it: what arrives was published."""
    monkeypatch.setattr(hub, "CHECK_SECONDS", 3600)
    started = Queue()

    async def serve():
        stop = asyncio.Event()
        started.put((Server(asyncio.get_running_loop()), stop))
        await stop.wait()

    thread = Thread(target=asyncio.run, args=[serve()])
    thread.start()
    server, stop = started.get()
    yield server
    try:
        for device in server.devices:
            device.hang_up()
    finally:
        server.loop.call_soon_threadsafe(stop.set)
        thread.join()


@pytest.fixture
def checking(live, monkeypatch):
    monkeypatch.setattr(hub, "CHECK_SECONDS", 0.05)


@pytest.fixture
def unpublished(monkeypatch):
    """Keeps what would be published, as a crash after the commit would. `.send` publishes one."""

    class Held(list):
        send = staticmethod(pubsub._publish)

    held = Held()
    monkeypatch.setattr(pubsub, "_publish", lambda *event: held.append(event))
    return held


@pytest.fixture
def club(ann, bob):
    conversation = Conversation.objects.create(kind=Conversation.Kind.CLUB, title="Club")
    for member in (ann, bob):
        add_participant(conversation, member, history=True)
    return conversation
