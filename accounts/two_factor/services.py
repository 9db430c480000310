"""Requiring two-factor sign-in of staff, and resetting it for a member."""

from allauth.account.adapter import get_adapter
from allauth.mfa.models import Authenticator
from django.utils.translation import gettext as _

from accounts import sessions
from accounts.models import Member, SignInPolicy
from accounts.services import lock_members
from core.db import atomic_write
from core.errors import Conflict


def has_two_factor(member: Member) -> bool:
    return bool(Authenticator.objects.filter(user=member, type=Authenticator.Type.TOTP).exists())


def is_two_factor_required() -> bool:
    return SignInPolicy.objects.filter(staff_need_two_factor=True).exists()


@atomic_write
def require_two_factor(owner: Member, required: bool) -> None:
    if required and not has_two_factor(owner):
        raise Conflict(_("Turn on two-factor sign-in for your own account first."))
    SignInPolicy.objects.update_or_create(pk=1, defaults={"staff_need_two_factor": required})


@atomic_write
def reset_two_factor(member: Member) -> None:
    """For someone who has lost their phone and their codes. The phone may be signed in."""
    lock_members(member)
    if not has_two_factor(member):
        raise Conflict(_("%s does not use two-factor sign-in.") % member.username)
    Authenticator.objects.filter(user=member).delete()
    sessions.end_all_sessions(member)
    get_adapter().send_notification_mail("mfa/email/totp_deactivated", member)
