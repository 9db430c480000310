"""A member's address is `Member.email`. Any other row of theirs in allauth's table is pending.

A pending address gets no password reset, and is kept from nobody, until its link is opened.
"""

from allauth.account.adapter import get_adapter
from allauth.account.models import EmailAddress
from allauth.account.signals import email_confirmed
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from accounts import members
from accounts.models import Member
from core.db import atomic_write
from core.errors import Conflict


def current(member: Member) -> EmailAddress | None:
    """An account that a command made has no row for its address at first."""
    if not member.email:
        return None
    return EmailAddress.objects.get_or_create(
        user=member, email=member.email.lower(), defaults={"primary": True}
    )[0]


def pending(member: Member) -> QuerySet[EmailAddress]:
    rows: QuerySet[EmailAddress] = EmailAddress.objects.filter(user=member, verified=False)
    return rows.exclude(email=member.email.lower())


def is_taken(email: str) -> bool:
    return Member.objects.filter(email__iexact=email).exists()


def release(email: str) -> None:
    """For an address that is not taken. Whoever was changing to it has to ask again."""
    EmailAddress.objects.filter(email=email, verified=False).delete()


@atomic_write
def request_change(member: Member, email: str) -> EmailAddress:
    members.lock(member)
    if is_taken(email):
        raise Conflict(_("A member already has this address."))
    if address := pending(member).filter(email=email).first():
        return address
    cancel_change(member)
    release(email)
    get_adapter().send_notification_mail("account/email/email_change_requested", member)
    return EmailAddress.objects.create(user=member, email=email)


def cancel_change(member: Member) -> None:
    pending(member).delete()


@atomic_write
def verify(address: EmailAddress) -> bool:
    """The member has shown that they get its mail. False if it can no longer be theirs."""
    member = address.user
    members.lock(member)
    member.refresh_from_db(fields=["email"])
    same = EmailAddress.objects.filter(email=address.email)
    others = same.exclude(pk=address.pk)
    if others.filter(verified=True).exists() or not same.filter(pk=address.pk).exists():
        return False
    # Proof counts for more than another account's word.
    others.delete()
    Member.objects.filter(email=address.email).exclude(pk=member.pk).update(email="")
    if member.email.lower() != address.email:
        get_adapter().send_notification_mail("account/email/email_changed", member)
        EmailAddress.objects.filter(user=member).exclude(pk=address.pk).delete()
        member.email = address.email
        member.save(update_fields=["email"])
    address.verified = address.primary = True
    address.save(update_fields=["verified", "primary"])
    members.confirm(member)
    email_confirmed.send(EmailAddress, request=None, email_address=address)
    return True
