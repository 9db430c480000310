"""Every route has a rule, and keeps it for a guest, an outsider, the owner and the staff."""

from collections import defaultdict
from urllib.parse import urlsplit

import pytest
from django.urls import Resolver404, resolve

from accounts.models import Member
from core import middleware
from project.tests import walking
from project.tests.access.audiences import EACH_MEMBER, MEMBERS, OWNER, VISITORS
from project.tests.access.private_text import READERS, kinds_in
from project.tests.access.rules import RULES
from project.tests.access.visiting import data_for, filled, is_api, visit

# They prove who is asking by a signature, and have no use for a cookie.
WITHOUT_CSRF = {
    "stripe/webhook/",
    "messages/unsubscribe/<str:token>/",
    "account/subscriptions/stop/<str:token>/",
    "suggestions/opened/",  # It goes by Sec-Fetch-Site, and only counts a click.
}


class Walk:
    def __init__(self, world):
        self.world, self.faults, self.readers = world, [], defaultdict(set)

    def everything(self, rules, routes):
        by_route = {route.written: [] for route in routes}
        for rule in rules:
            try:
                route = resolve(urlsplit(filled(rule.address, self.world)).path).route
                by_route[route].append(rule)
            except (Resolver404, KeyError):
                self.faults.append(f"{rule.address} has a rule, but is no route")
        for route, found in by_route.items():
            if not found:
                self.faults.append(f"{route} has no rule")
                continue
            for rule in found:
                self.declared(rule)
            self.undeclared(found[0], {method for rule in found for method in rule.methods})
        return self.faults

    def declared(self, rule):
        for method in rule.methods:
            usual = {} if method == "GET" else data_for(self.world, rule, rule.audience.chief)
            for visitor in VISITORS:
                is_on_their_own = visitor in rule.audience.left_to_themselves.split()
                data = data_for(self.world, rule, visitor) if usual and is_on_their_own else usual
                answer = self.ask(visitor, method, rule, data)
                if visitor in rule.audience.admitted.split():
                    fault = not_let_in(answer, method, rule)
                elif is_on_their_own:
                    fault = meddling(answer, self.world, visitor)
                else:
                    fault = not_refused(answer)
                self.note(visitor, method, rule, fault)

    def undeclared(self, rule, declared):
        """The API names its methods. A page tells only POST from the rest."""
        if is_api(rule.address):
            allowed = visit(self.world, "guest", "TRACE", rule).response.get("Allow", "GET")
            for method in set(allowed.split(", ")) - declared - {"HEAD"}:
                self.note("anyone", method, rule, "has no rule")
            return
        for method in {"GET", "POST"} - declared:
            for visitor in ("staff", "owner", "outsider"):
                answer = self.ask(visitor, method, rule)
                if answer.status == 405:
                    break
                if answer.effects or (method, answer.status) == ("GET", 200):
                    self.note(visitor, method, rule, "has no rule")

    def ask(self, visitor, method, rule, data=None):
        answer = visit(self.world, visitor, method, rule, data)
        said = b" ".join([answer.said, *(str(note).encode() for note in answer.notes)])
        for kind in kinds_in(said):
            self.readers[kind].add(visitor)
            if visitor not in READERS[kind]:
                self.note(visitor, method, rule, f"shows the private {kind}")
        if answer.status >= 500:
            self.note(visitor, method, rule, f"fails with {answer.status}")
        if middleware.CSP_HEADER not in answer.response:
            self.note(visitor, method, rule, "has no Content-Security-Policy")
        return answer

    def note(self, visitor, method, rule, fault):
        if fault:
            self.faults.append(f"{method} {rule.address} as {visitor} {fault}")


def not_let_in(answer, method, rule):
    if rule.answers == 302 and answer.is_refusal:
        return "is refused"
    if expected := rule.answers or (method == "GET" and 200):
        return answer.status != expected and f"answers {answer.status}"
    if answer.is_refusal or answer.status >= 400:
        return f"is refused with {answer.status}"
    return not answer.effects and "changes nothing"


def not_refused(answer):
    if not answer.is_refusal:
        return f"is let in with {answer.status}"
    return answer.effects and f"is refused, but changes {answer.effects}"


def meddling(answer, world, visitor):
    """Of what there was before, only the visitor's own rows and session may change."""
    pk = getattr(world.members.get(visitor), "pk", 0)

    def is_own(name, value):
        if isinstance(value, bytes):
            return name == f"accounts:session:{world.sessions.get(visitor)}"
        return ("id" if name == Member._meta.db_table else "member_id", pk) in value

    of_others = {name for name, value in answer.effects.removed if not is_own(name, value)}
    return of_others and f"changes another's {', '.join(of_others)}"


@pytest.mark.slow
def test_every_route_keeps_its_rule(world):
    walk = Walk(world)
    faults = walk.everything(RULES, walking.routes())
    assert not faults, "\n".join(faults)
    # Or the walk would prove nothing of that text.
    seen = {kind: walk.readers[kind] for kind in READERS}
    assert seen == {kind: set(readers) for kind, readers in READERS.items()}


def test_every_page_that_trusts_a_cookie_checks_for_forgery():
    exempt = {route.written for route in walking.routes() if hasattr(route.view, "csrf_exempt")}
    assert {route for route in exempt if not is_api(f"/{route}")} == WITHOUT_CSRF


def test_the_walk_notices_each_kind_of_fault(world, monkeypatch):
    def faults(*rules, route="orders/<int:number>/"):
        routes = [each for each in walking.routes() if each.written == route]
        return "\n".join(Walk(world).everything(rules, routes))

    assert faults() == "orders/<int:number>/ has no rule"
    assert "/gone/ has a rule, but is no route" in faults(OWNER("GET /gone/"))
    assert "as outsider answers 404" in faults(MEMBERS("GET /orders/{order}/"))
    assert "PUT /api/v1/books/a/place as anyone has no rule" in faults(
        OWNER("GET DELETE /api/v1/books/a/place"), route="api/v1/books/<sku>/place"
    )

    monkeypatch.setattr("shop.orders.queries.constant_time_compare", lambda *_: True)
    assert "as outsider shows the private buyer" in faults(OWNER("GET /orders/{order}/"))
    cancel, route = "/orders/{order}/cancel/", "orders/<int:number>/cancel/"
    assert "as guest is let in" in faults(OWNER(f"POST {cancel}"), route=route)
    assert "as outsider changes another's" in faults(EACH_MEMBER(f"POST {cancel}"), route=route)
    assert f"POST {cancel} as owner has no rule" in faults(OWNER(f"GET {cancel}"), route=route)
