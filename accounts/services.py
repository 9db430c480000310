"""The writes to members: creating, locking and confirming them, and their email addresses.

A member's address is `Member.email`. Any other row of theirs in allauth's table is pending. Until
its link is opened, a pending address gets no password reset, and someone else may still take it.
"""

from collections.abc import Iterable, Mapping

from allauth.account.adapter import get_adapter
from allauth.account.models import EmailAddress
from allauth.account.signals import email_confirmed
from django.contrib.auth.hashers import make_password
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.queries import is_email_taken, is_username, pending_addresses
from accounts.signals import member_confirmed
from core.batches import batched
from core.db import atomic_write, fetch, for_update
from core.errors import Conflict, Forbidden, Invalid
from core.text import tidy_lines

BATCH_SIZE = 900


def lock_members(*members: Member) -> None:
    """Take these members' row locks, in id order so that two writers cannot deadlock.

    A write that concerns members calls this first, before it reads or inserts anything.
    It is raw SQL because every message runs it (the `live` benchmark measures that).
    """
    if ids := ",".join(f"{member.pk:d}" for member in members):
        fetch(for_update(f"SELECT id FROM accounts_member WHERE id IN ({ids}) ORDER BY id"))


def create_member(username: str, *, name: str = "", bio: str = "") -> Member:
    """The member has no password, so they cannot sign in until one is set."""
    member = Member(username=username, name=name, bio=bio)
    member.set_unusable_password()
    try:
        member.full_clean()
    except ValidationError as error:
        raise Invalid(f"Cannot create {username!r}: {' '.join(error.messages)}") from error
    member.save()
    return member


def get_or_create_members(usernames: Iterable[str]) -> dict[str, int]:
    """For imports: member ids by lower-case username. Invalid usernames are left out.

    A missing member is created with no password, in the first spelling given.
    """
    spellings: dict[str, str] = {}
    for name in filter(is_username, dict.fromkeys(usernames)):
        spellings.setdefault(name.lower(), name)
    ids: dict[str, int] = {}
    for names in batched(spellings, BATCH_SIZE):
        ids |= _member_ids(names)
        if absent := [name for name in names if name not in ids]:
            made = (Member(username=spellings[n], password=make_password(None)) for n in absent)
            # Someone may sign up under one of the names meanwhile.
            Member.objects.bulk_create(made, ignore_conflicts=True)
            ids |= _member_ids(absent)
    return ids


def _member_ids(names: list[str]) -> dict[str, int]:
    found = Member.objects.filter(username__in=names).values_list("username", "pk")
    return {username.lower(): pk for username, pk in found}


def change_profile(member: Member, changes: Mapping[str, str | bool]) -> None:
    """Only these columns are written, so a password or a role changed meanwhile stands."""
    for name, value in changes.items():
        setattr(member, name, tidy_lines(value) if isinstance(value, str) else value)
    member.save(update_fields=changes)


@atomic_write
def confirm_member(member: Member) -> None:
    """They have confirmed an address or paid, or staff vouch for them. It is never taken back."""
    member.is_confirmed = True
    if Member.objects.filter(pk=member.pk, is_confirmed=False).update(is_confirmed=True):
        member_confirmed.send(Member, member=member)


def require_confirmed(member: Member) -> None:
    """For a write that would put the member's words before other people."""
    if not member.is_confirmed:
        raise Forbidden(_("Confirm your email address first. Settings can send you the link."))


@atomic_write
def set_email(member: Member, email: str) -> None:
    """For staff. The earlier address at once stops working for sign-in and password resets."""
    lock_members(member)
    member.email = email
    member.save(update_fields=["email"])
    earlier = EmailAddress.objects.filter(user=member)
    if old := earlier.filter(primary=True).exclude(email=email).first():
        get_adapter().send_notification_mail("account/email/email_changed", member, email=old.email)
    earlier.delete()
    if email:
        EmailAddress.objects.create(user=member, email=email, primary=True)


def current_address(member: Member) -> EmailAddress | None:
    """allauth's row for `member.email`. It is created for an account that a command made."""
    if not member.email:
        return None
    return EmailAddress.objects.get_or_create(
        user=member, email=member.email.lower(), defaults={"primary": True}
    )[0]


def release_email(email: str) -> None:
    """Cancels pending changes to an address that no member holds, so that one can take it."""
    EmailAddress.objects.filter(email=email, verified=False).delete()


@atomic_write
def request_email_change(member: Member, email: str) -> EmailAddress:
    lock_members(member)
    if is_email_taken(email):
        raise Conflict(_("A member already has this address."))
    if address := pending_addresses(member).filter(email=email).first():
        return address
    cancel_email_change(member)
    release_email(email)
    get_adapter().send_notification_mail("account/email/email_change_requested", member)
    return EmailAddress.objects.create(user=member, email=email)


def cancel_email_change(member: Member) -> None:
    pending_addresses(member).delete()


@atomic_write
def verify_email(address: EmailAddress) -> bool:
    """Call it once the member has opened a mailed link. False if the address is now taken."""
    member = address.user
    lock_members(member)
    member.refresh_from_db(fields=["email"])
    same = EmailAddress.objects.filter(email=address.email)
    others = same.exclude(pk=address.pk)
    if others.filter(verified=True).exists() or not same.filter(pk=address.pk).exists():
        return False
    # A verified address is taken from any account that has only claimed it.
    others.delete()
    Member.objects.filter(email=address.email).exclude(pk=member.pk).update(email="")
    if member.email.lower() != address.email:
        get_adapter().send_notification_mail("account/email/email_changed", member)
        EmailAddress.objects.filter(user=member).exclude(pk=address.pk).delete()
        member.email = address.email
        member.save(update_fields=["email"])
    address.verified = address.primary = True
    address.save(update_fields=["verified", "primary"])
    confirm_member(member)
    email_confirmed.send(EmailAddress, request=None, email_address=address)
    return True
