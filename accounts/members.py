"""Finding, making and locking members."""

from django.core.exceptions import ValidationError
from django.shortcuts import get_object_or_404

from accounts.models import Member
from core.errors import Invalid


def active_member(username: str) -> Member:
    return get_object_or_404(Member, username=username, is_active=True)


def create_without_password(username: str, *, name: str = "", bio: str = "") -> Member:
    member = Member(username=username, name=name, bio=bio)
    member.set_unusable_password()
    try:
        member.full_clean()
    except ValidationError as error:
        raise Invalid(f"Cannot create {username!r}: {' '.join(error.messages)}") from error
    member.save()
    return member


def lock(*members: Member) -> None:
    """Take these members' row locks, in id order so that two writers cannot deadlock.

    A write that concerns members calls this first, before it reads or inserts anything.
    """
    rows = Member.objects.filter(pk__in=[member.pk for member in members]).order_by("pk")
    list(rows.select_for_update().values_list("pk"))
