"""What can be reported. Each app registers its own kinds, and says how one is removed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from core.text import digest

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

FORMER_MEMBER = _("a former member")


@dataclass(frozen=True)
class Kind:
    """A type of content, such as a review. `thing` is the key by which it finds one."""

    name: str
    title: "StrOrPromise"
    remove_label: "StrOrPromise"
    # Takes `Subject.thing`, inside the decision's transaction. The thing may already be gone.
    remove: Callable[[str], None]
    # For a thing that no one member wrote: what stands in place of its author's name.
    byline: "StrOrPromise" = FORMER_MEMBER
    # Takes `Subject.thing`, and gives the `Subject.copy` as it is now: empty if the thing is gone.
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


def register_kind(kind: Kind) -> Kind:
    KINDS[kind.name] = kind
    return kind


def versioned_key(pk: int, text: str) -> str:
    """A `thing` that changes with the text, so a dismissed report does not cover a rewrite."""
    return f"{pk}:{digest(text)[:32]}"


def pk_of(thing: str) -> int:
    return int(thing.partition(":")[0])


def _clear_profile(thing: str) -> None:
    Member.objects.filter(pk=pk_of(thing)).update(name="", bio="")


def _profile_text(member: Member) -> str:
    return "\n".join(filter(None, [f"@{member.username}", member.name, member.bio]))


def _read_profile(thing: str) -> str:
    member = Member.objects.filter(pk=pk_of(thing)).first()
    return _profile_text(member) if member else ""


PROFILE = register_kind(
    Kind(
        "profile",
        _("Profile"),
        _("Clear the name and description"),
        _clear_profile,
        read=_read_profile,
    )
)


def profile_subject(member: Member) -> Subject:
    copy = _profile_text(member)
    shown = "" if member.is_confirmed else f"@{member.username}"  # Their bio is not yet public.
    return Subject(PROFILE, versioned_key(member.pk, copy), member, copy, shown=shown)
