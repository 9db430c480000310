"""Bodies that programs already send, though they are not the usual spelling."""

import json

import pytest
from jsonschema_rs import Draft202012Validator

from accounts import tokens
from messenger.conversations import groups
from messenger.conversations.services import Draft, send_message
from project.api import api as site_api

HALF = "\ud83d"  # Of an emoji, as a client leaves it that cuts text by UTF-16 units.


@pytest.fixture
def send(api, ann):
    """Gives the answer to a body, which the reference must allow and the route must take."""
    reference, call = site_api.get_openapi_schema(), api(ann)

    def send(method, route, body, **places):
        described = reference["paths"][f"/api/v1{route}"][method.lower()]["requestBody"]
        schema = described["content"]["application/json"]["schema"]
        models = {"components": {"schemas": reference["components"]["schemas"]}}
        Draft202012Validator(json.loads(json.dumps(schema | models))).validate(body)
        response = call(method, route.format(**places), body)
        assert response.status_code < 300, response.text
        return response.content and response.json()

    return send


@pytest.fixture
def group(ann, bob, make_member):
    return groups.start_group(
        ann, [bob, make_member("cleo")], Draft("Hello", key="a")
    ).conversation_id


@pytest.mark.parametrize(("upto", "left"), [("2", 1), (2.0, 1), (True, 2)])
def test_a_number_may_be_quoted(send, api, ann, bob, upto, left):
    for key in "abc":
        pk = send_message(sender=bob, recipient=ann, text="Hello", key=key).conversation_id
    send("POST", "/inbox/ack", {"upto": upto})
    send("POST", "/conversations/{pk}/read", {"upto": upto}, pk=pk)
    assert len(api(ann)("GET", "/inbox").json()["items"]) == left
    assert api(ann)("GET", f"/conversations/{pk}").json()["unread"] == left


@pytest.mark.parametrize(("yes", "no"), [(1, 0), ("true", "False"), ("1", "off")])
def test_a_boolean_may_be_a_digit_or_a_word(send, api, ann, group, make_manuscript, yes, no):
    make_manuscript("kim")
    club = send("POST", "/clubs", {"name": "Sea", "is_private": yes})
    assert club["is_private"] is True
    for method, route, field, places in [
        ("PATCH", "/clubs/{pk}", "is_private", {"pk": club["id"]}),
        ("PATCH", "/conversations/{pk}", "is_muted", {"pk": group}),
        ("PATCH", "/me/preferences", "mails_unread", {}),
        ("PUT", "/subscriptions/books/{sku}", "by_email", {"sku": "kim"}),
    ]:
        kept = [send(method, route, {field: value}, **places)[field] for value in (yes, no)]
        assert kept == [True, False], route
    send("POST", "/people/{username}/report", {"reason": "spam", "block": yes}, username="bob")
    assert len(api(ann)("GET", "/blocks").json()["items"]) == 1


@pytest.mark.parametrize("read_at", [1_700_000_000, "1700000000", 1_700_000_000_000])
def test_a_place_may_have_a_timestamp(send, make_manuscript, read_at):
    make_manuscript("kim")
    body = {"chapter": "1", "paragraph": "2", "ended": 0, "read_at": read_at}
    place = send("PUT", "/books/{sku}/place", body, sku="kim")
    assert (place["paragraph"], place["read_at"]) == (2, "2023-11-14T22:13:20Z")


@pytest.mark.parametrize("text", ["", "null", "[]", '""'])
def test_an_empty_body_has_several_spellings(client, ann, make_manuscript, text):
    make_manuscript("kim")
    token = {"Authorization": f"Bearer {tokens.issue_token(ann)}"}
    answer = client.put("/api/v1/subscriptions/books/kim", text, "application/json", headers=token)
    assert answer.json()["sku"] == "kim"


def test_half_a_character_in_a_name_or_a_note_is_replaced(api, ann, group):
    call = api(ann)
    club = call("POST", "/clubs", {"name": f"Sea{HALF}", "description": HALF, "other": HALF}).json()
    assert (club["name"], club["description"]) == ("Sea?", "?")
    assert call("PATCH", f"/conversations/{group}", {"title": f"Us{HALF}"}).json()["title"] == "Us?"
    assert call("POST", "/people/bob/report", {"reason": "spam", "note": HALF}).status_code == 201
    assert call("POST", "/shelves", {"name": f"Sea{HALF}"}).json()["name"] == "Sea?"
