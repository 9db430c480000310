"""Each field of every form and JSON body is sent too much, and none of it is stored."""

import re

import pytest
from django.urls import resolve

from project.api import api
from project.tests.access.rules import RULES
from project.tests.access.visiting import File, data_for, filled, is_api, visit

pytestmark = pytest.mark.slow

# Past the longest text that the site takes, a chapter, and within the limit on a body.
TOO_LONG = "overlong" * 30_000
TOO_LARGE = 10**30
TOO_MUCH = {"string": TOO_LONG, "integer": TOO_LARGE, "number": TOO_LARGE, "array": ["x"] * 5000}


def overfilled(schema, document):
    """Values that break the bounds of one part of a JSON schema each."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        yield from overfilled(document["components"]["schemas"][name], document)
    for option in schema.get("anyOf", []):
        yield from overfilled(option, document)
    for name, part in schema.get("properties", {}).items():
        yield from ({name: value} for value in overfilled(part, document))
    if "items" in schema:
        yield from ([value] for value in overfilled(schema["items"], document))
    if schema.get("type") in TOO_MUCH:
        yield TOO_MUCH[schema["type"]]


def changes_to_json(address, method, document):
    path = re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", f"/{resolve(address).route}")
    body = document["paths"][path][method.lower()].get("requestBody", {"content": {}})
    return overfilled(body["content"].get("application/json", {}).get("schema", {}), document)


def changes_to_form(data):
    for name, value in data.items():
        if not isinstance(value, File) and not name.startswith(("csrf", "initial-", "_")):
            yield {name: str(TOO_LARGE) if value.isdigit() else TOO_LONG}


def test_no_field_takes_unbounded_input(world):
    document, faults, tried = api.get_openapi_schema(), [], set()
    for rule in RULES:
        for method in set(rule.methods) - {"GET"} if rule.audience.chief else ():
            address, data = filled(rule.address, world), data_for(world, rule, rule.audience.chief)
            is_json = is_api(address)
            for change in (
                changes_to_json(address, method, document) if is_json else changes_to_form(data)
            ):
                answer = visit(world, rule.audience.chief, method, rule, data | change)
                tried.update(change)
                where = f"{method} {rule.address}, {next(iter(change))}:"
                if answer.status >= 500:
                    faults.append(f"{where} fails with {answer.status}")
                if TOO_LONG in str(answer.effects.added):
                    faults.append(f"{where} is stored in {answer.effects}")
    assert not faults, "\n".join(faults)
    assert tried >= {"bio", "description", "markdown", "shelves", "address"}


def test_no_route_fails_on_a_huge_number_in_its_address(world):
    faults = []
    for rule in RULES:
        address = filled(rule.address, world)
        for number in re.finditer(r"(?<=/)[0-9]+(?=/|$)", address) if rule.audience.chief else ():
            huge = f"{address[: number.start()]}{TOO_LARGE}{address[number.end() :]}"
            method, data = rule.methods[-1], filled(rule.data, world)
            answer = visit(world, rule.audience.chief, method, rule._replace(address=huge), data)
            if answer.status >= 500:
                faults.append(f"{method} {huge} fails with {answer.status}")
    assert not faults, "\n".join(faults)


def test_no_action_fails_on_a_malformed_id(world):
    actions = [rule for rule in RULES if "_selected_action" in rule.data]
    assert any("/run/" in rule.address for rule in actions)
    for rule in actions:
        for malformed in ("x", str(TOO_LARGE)):
            data = filled(rule.data, world) | {"_selected_action": malformed}
            answer = visit(world, "staff", "POST", rule, data)
            assert answer.status < 500 and not answer.effects, (rule.address, malformed)
