"""What the site adds to allauth's two-factor sign-in."""

from allauth.account.adapter import get_adapter
from allauth.mfa.models import Authenticator
from django.utils.translation import gettext as _

from accounts import members
from accounts.devices import signing_out
from accounts.models import Member, SignInPolicy
from core.db import atomic_write
from core.errors import Conflict


def is_on(member: Member) -> bool:
    return bool(Authenticator.objects.filter(user=member, type=Authenticator.Type.TOTP).exists())


def is_required() -> bool:
    return SignInPolicy.objects.filter(staff_need_two_factor=True).exists()


@atomic_write
def require_of_staff(owner: Member, required: bool) -> None:
    if required and not is_on(owner):
        raise Conflict(_("Turn on two-factor sign-in for your own account first."))
    SignInPolicy.objects.update_or_create(pk=1, defaults={"staff_need_two_factor": required})


@atomic_write
def reset(member: Member) -> None:
    """For someone who has lost their phone and their codes. The phone may be signed in."""
    members.lock(member)
    if not is_on(member):
        raise Conflict(_("%s does not use two-factor sign-in.") % member.username)
    Authenticator.objects.filter(user=member).delete()
    signing_out.end_all_sessions(member)
    get_adapter().send_notification_mail("mfa/email/totp_deactivated", member)
