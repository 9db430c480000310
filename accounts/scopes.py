"""What a token may do. A route's scope comes from its router's area and its method."""

from collections.abc import Iterable

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from core.errors import Forbidden, Invalid

ALL, READ, WRITE = "all", "read", "write"
STAFF = "staff"  # A route for staff needs this as well as its own scope.
OPDS = "opds"  # For an e-reader: only the library's feed and its downloads.
AREAS = {
    "shop": gettext_lazy("Books, reading, cart and orders"),
    "social": gettext_lazy("People, shelves and reviews"),
    "messages": gettext_lazy("Messages, clubs and subscriptions"),
    "account": gettext_lazy("Profile, devices and tokens"),
}
NAMES = [ALL, READ, *(f"{area}:{level}" for area in AREAS for level in (READ, WRITE)), STAFF, OPDS]


def serialize_scopes(scopes: Iterable[str]) -> str:
    """The scopes as a token stores them."""
    chosen = set(scopes)
    if not chosen or not chosen.issubset(NAMES):
        raise Invalid(_("Choose one or more of these scopes: %s.") % ", ".join(NAMES))
    return ALL if ALL in chosen else " ".join(name for name in NAMES if name in chosen)


def has_scope(held: str, needed: str) -> bool:
    """Whoever may write in an area may read there too."""
    area, _colon, level = needed.partition(":")
    enough = {ALL, needed, f"{area}:{WRITE}", *([READ] if level == READ else [])}
    return not enough.isdisjoint(held.split())


def require_scope(held: str, needed: str) -> None:
    if not has_scope(held, needed):
        raise Forbidden(_("This token lacks the scope %(scope)s.") % {"scope": needed})


def scope_for(area: str, method: str | None) -> str:
    return f"{area}:{READ if method in ('GET', 'HEAD') else WRITE}"
