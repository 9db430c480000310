"""A member's profile, as something to report."""

from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from accounts.reports.kinds import Kind, Subject, as_worded, pk_of, register


def _clear(thing: str) -> None:
    Member.objects.filter(pk=pk_of(thing)).update(name="", bio="")


def _copy(member: Member) -> str:
    return "\n".join(filter(None, [f"@{member.username}", member.name, member.bio]))


def _read(thing: str) -> str:
    member = Member.objects.filter(pk=pk_of(thing)).first()
    return _copy(member) if member else ""


PROFILE = register(
    Kind("profile", _("Profile"), _("Clear the name and description"), _clear, read=_read)
)


def subject(member: Member) -> Subject:
    copy = _copy(member)
    shown = "" if member.is_confirmed else f"@{member.username}"  # Their bio is not yet public.
    return Subject(PROFILE, as_worded(member.pk, copy), member, copy, shown=shown)
