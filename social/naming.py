"""Finding a member by what someone typed into a box."""

from django.db.models import Q
from django.http import Http404

from accounts.models import Member
from accounts.queries import active_member
from core.errors import Invalid

MAX_TYPED = 80


def typed_name(typed: str) -> str:
    return typed.strip().lstrip("@")[:MAX_TYPED]


def member_named(typed: str) -> Member:
    """A mistyped name is a refusal for the form to show, not a missing page."""
    try:
        return active_member(typed_name(typed))
    except Http404 as missing:
        raise Invalid(str(missing)) from None


def name_holds(text: str, way: str = "") -> Q:
    """`way` leads to the member from the rows that are filtered, as `member__` does."""
    return Q(**{f"{way}username__icontains": text}) | Q(**{f"{way}name__icontains": text})
