"""Checks requests and answers against the types that Stripe generates from its API's description.

The shop and the stand-in have one author, and could otherwise share a mistake.
"""

import sys
from types import NoneType, UnionType
from typing import Any, ForwardRef, Literal, NotRequired, Union, get_args, get_origin

import stripe
from stripe import params
from stripe._stripe_object import UntypedStripeObject

RESOURCES = {
    resource.OBJECT_NAME: resource
    for resource in (
        *(stripe.checkout.Session, stripe.PaymentIntent, stripe.Refund),
        *(stripe.Dispute, stripe.Event),
    )
}
# By method, and by path with * for an id.
PARAMETERS = {
    "POST checkout/sessions": params.checkout.SessionCreateParams,
    "GET checkout/sessions": params.checkout.SessionListParams,
    "GET checkout/sessions/*": params.checkout.SessionRetrieveParams,
    "POST checkout/sessions/*/expire": params.checkout.SessionExpireParams,
    "POST refunds": params.RefundCreateParams,
    "GET refunds": params.RefundListParams,
    "GET disputes": params.DisputeListParams,
    "GET disputes/*": params.DisputeRetrieveParams,
    "GET events": params.EventListParams,
}


def mistakes_in_request(route, form):
    return list(_mistakes(form, PARAMETERS[route], route, None, is_form=True))


def mistakes_in_answer(answer):
    """A field may be left out: the library then raises if the shop reads it."""
    if answer["object"] == "list":
        return [mistake for item in answer["data"] for mistake in mistakes_in_answer(item)]
    kind = answer["object"]
    found = list(_mistakes(answer, RESOURCES[kind], kind, None, is_form=False))
    return found + (mistakes_in_answer(answer["data"]["object"]) if kind == "event" else [])


def choices(owner, field):
    """The values that the library lists for a field."""
    hint = owner.__annotations__[field]
    options = [hint] if get_origin(hint) is Literal else get_args(hint)
    return {value for option in options for value in get_args(option)}


class _Names(dict):
    """The library imports other resources' names only for type checkers."""

    def __missing__(self, name):
        return self["module"][name] if name in self["module"] else _global(name)


def _global(name):
    if not name[0].isupper():
        raise KeyError(name)  # A builtin.
    return getattr(stripe, name)


def _resolved(hint, owner):
    if isinstance(hint, str | ForwardRef):
        source = getattr(hint, "__forward_arg__", hint)
        names = _Names(module=vars(sys.modules[owner.__module__]))
        return _resolved(eval(source, {}, names), owner)
    return _resolved(get_args(hint)[0], owner) if get_origin(hint) is NotRequired else hint


def _mistakes(value, hint, where, owner, *, is_form):
    """In a form every value is text, and a list is a dict with the keys "0", "1" and so on."""
    hint = _resolved(hint, owner)
    origin, arguments = get_origin(hint), get_args(hint)

    def within(part, its_hint, name, its_owner=owner):
        return list(_mistakes(part, its_hint, f"{where}{name}", its_owner, is_form=is_form))

    if origin in (Union, UnionType):
        # `Literal[...] | str` leaves room for later values, and would let any typo through.
        is_listed = any(get_origin(o) is Literal and any(get_args(o)) for o in arguments)
        tries = [within(value, o, "") for o in arguments if not (is_listed and o is str)]
        if all(tries):
            # The option that matched deepest says most.
            yield from max(tries, key=lambda found: len(found[0].partition(" cannot be")[0]))
    elif origin is list and isinstance(value, dict if is_form else list):
        for item in value.values() if is_form else value:
            yield from within(item, arguments[0], "[]")
    elif origin in (dict, UntypedStripeObject) and isinstance(value, dict):
        for name, item in value.items():
            yield from within(item, arguments[-1], f".{name}")
    elif isinstance(value, dict) and (fields := getattr(hint, "__annotations__", None)):
        for name in getattr(hint, "__required_keys__", set()) - value.keys():
            yield f"{where}.{name} is required"
        for name, item in value.items():
            if name in fields:
                yield from within(item, fields[name], f".{name}", hint)
            else:
                yield f"{where}.{name} is unknown"
    elif not _fits(value, hint, is_form):
        yield f"{where} cannot be {value!r}"


def _fits(value, hint, is_form):
    if get_origin(hint) is Literal:
        return value in get_args(hint)
    if is_form and hint is int:
        return isinstance(value, str) and value.removeprefix("-").isdecimal()
    if is_form and hint is bool:
        return value in ("true", "false")
    return hint is Any or (hint in (str, int, bool, NoneType) and type(value) is hint)
