"""Sends a rule's request as one of the visitors."""

import json
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

from django.contrib import messages
from django.core.files.uploadedfile import SimpleUploadedFile
from django.http import HttpResponseBase
from django.test import Client
from lxml import html

from project.tests import walking
from project.tests.access import effects

SIGNING_IN = ("/accounts/login/", "/admin/login/")
# lxml leaves out the fields that are empty.
TYPED_IN = ".//input[not(contains('file checkbox radio submit', @type) and @type)]/@name"


class File(NamedTuple):
    name: str
    content: bytes


class Answer(NamedTuple):
    response: HttpResponseBase
    said: bytes
    effects: effects.Effects

    @property
    def status(self):
        return self.response.status_code

    @property
    def notes(self):
        """The messages that wait for the next page."""
        return list(messages.get_messages(self.response.wsgi_request))

    @property
    def is_refusal(self):
        return (
            self.status in (401, 403, 404, 422)
            or urlsplit(self.response.get("Location", "")).path in SIGNING_IN
            or any(note.level == messages.ERROR for note in self.notes)
        )


def is_api(address):
    return address.startswith("/api/")


def filled(value, world):
    if isinstance(value, dict):
        return {filled(name, world): filled(each, world) for name, each in value.items()}
    return value.format_map(vars(world)) if isinstance(value, str) else value


def visit(world, visitor, method, rule, data=None):
    """A page gets the visitor's cookie, and the API their token."""
    address, data = filled(rule.address, world), data or {}
    client = Client(raise_request_exception=False, headers={"Idempotency-Key": "new"})
    client.handler = world.handler  # Loading the middleware takes longer than most requests.
    if visitor != "guest" and is_api(address):
        client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {world.tokens[visitor]}"
    elif visitor != "guest":
        client.cookies["sessionid"] = world.sessions[visitor]
    files = {name: SimpleUploadedFile(*v) for name, v in data.items() if isinstance(v, File)}
    with effects.undone():
        if rule.given:
            rule.given(world)
        with effects.watched() as changed:
            if method == "GET":
                response = client.get(address)
            elif method == "POST" and (files or not is_api(address)):
                response = client.post(address, data | files)
            else:
                response = client.generic(method, address, json.dumps(data), "application/json")
            said = walking.everything_in(response)
    return Answer(response, said, changed)


def data_for(world, rule, visitor):
    """The rule's data. On a page with a form, it is typed into that, as the visitor finds it."""
    address, found = filled(rule.address, world), {}
    if not is_api(address) and visitor:
        page = visit(world, visitor, "GET", rule).response
        if page.status_code == 200 and "html" in page["Content-Type"]:
            for form in html.fromstring(page.text).forms:
                target = urlsplit(urljoin(address, form.action or "")).path
                if form.method == "POST" and target == urlsplit(address).path:
                    found |= dict.fromkeys(form.xpath(TYPED_IN), "")
                    found |= dict(form.form_values())
    return found | filled(rule.data, world)
