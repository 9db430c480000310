"""A member's profile, as something to report."""

from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from accounts.reports.kinds import Kind, Subject, register
from core.text import digest


def _clear(thing: str) -> None:
    Member.objects.filter(pk=int(thing.partition(":")[0])).update(name="", bio="")


PROFILE = register(Kind("profile", _("Profile"), _("Clear the name and description"), _clear))


def subject(member: Member) -> Subject:
    """A rewritten profile is a new thing, so a dismissed report does not cover later words."""
    copy = "\n".join(filter(None, [f"@{member.username}", member.name, member.bio]))
    return Subject(PROFILE, f"{member.pk}:{digest(copy)[:32]}", member, copy)
