"""Finding, making and locking members."""

from collections.abc import Mapping

from allauth.account.adapter import get_adapter
from allauth.account.models import EmailAddress
from django.core.exceptions import ValidationError
from django.dispatch import Signal
from django.http import Http404
from django.utils.translation import gettext as _

from accounts.models import Member
from core import db
from core.db import atomic_write
from core.errors import Forbidden, Invalid
from core.text import tidy_lines

# Sent once, with `member`, in the transaction that confirms them.
member_confirmed = Signal()

ACTIVE_BY_NAME = "SELECT * FROM accounts_member WHERE username = %s AND is_active"


def active_member(username: str) -> Member:
    member = next(iter(Member.objects.raw(ACTIVE_BY_NAME, [username])), None)
    # MySQL would also take "bób " for "bob".
    if member is None or member.username.lower() != username.lower():
        raise Http404(_("There is no member called %(username)s.") % {"username": username})
    return member


def change_profile(member: Member, changes: Mapping[str, str | bool]) -> None:
    """Only these columns are written, so a password or a role changed meanwhile stands."""
    for name, value in changes.items():
        setattr(member, name, tidy_lines(value) if isinstance(value, str) else value)
    member.save(update_fields=changes)


@atomic_write
def set_email(member: Member, email: str) -> None:
    """For staff. The earlier address at once stops working for sign-in and password resets."""
    lock(member)
    member.email = email
    member.save(update_fields=["email"])
    earlier = EmailAddress.objects.filter(user=member)
    if old := earlier.filter(primary=True).exclude(email=email).first():
        get_adapter().send_notification_mail("account/email/email_changed", member, email=old.email)
    earlier.delete()
    if email:
        EmailAddress.objects.create(user=member, email=email, primary=True)


@atomic_write
def confirm(member: Member) -> None:
    """They have confirmed an address or paid, or staff vouch for them. It is never taken back."""
    member.is_confirmed = True
    if Member.objects.filter(pk=member.pk, is_confirmed=False).update(is_confirmed=True):
        member_confirmed.send(Member, member=member)


def require_confirmed(member: Member) -> None:
    """For a write that would put the member's words before other people."""
    if not member.is_confirmed:
        raise Forbidden(_("Confirm your email address first. Settings can send you the link."))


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
    if ids := ",".join(f"{member.pk:d}" for member in members):
        db.fetch(db.for_update(f"SELECT id FROM accounts_member WHERE id IN ({ids}) ORDER BY id"))
