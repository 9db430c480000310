"""What can be reported. Each app registers its own kinds, and says how one is removed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from django.utils.translation import gettext_lazy

from accounts.models import Member
from core.text import digest

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

FORMER_MEMBER = gettext_lazy("a former member")


@dataclass(frozen=True)
class Kind:
    name: str
    title: "StrOrPromise"
    remove_label: "StrOrPromise"
    # Takes `Subject.thing`, inside the decision's transaction. The thing may already be gone.
    remove: Callable[[str], None]
    # For a thing that no one member wrote: what stands in place of its author's name.
    byline: "StrOrPromise" = FORMER_MEMBER
    # Takes `Subject.thing`, and gives the `Subject.copy` of today: empty if the thing is gone.
    read: Callable[[str], str] = field(kw_only=True)


@dataclass(frozen=True)
class Subject:
    """One thing as its reporter sees it. Whoever makes this has checked that they may."""

    kind: Kind
    thing: str
    author: Member | None
    copy: str
    place: str = ""
    written_at: datetime | None = None
    has_spoilers: bool = False
    # What the reporter is shown, if that is less than the copy.
    shown: str = ""


KINDS: dict[str, Kind] = {}


def register(kind: Kind) -> Kind:
    KINDS[kind.name] = kind
    return kind


def as_worded(pk: int, text: str) -> str:
    """A `thing` that is new once it is rewritten, so a dismissed report covers no later words."""
    return f"{pk}:{digest(text)[:32]}"


def pk_of(thing: str) -> int:
    return int(thing.partition(":")[0])
