"""Finding members and their email addresses."""

from allauth.account.models import EmailAddress
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import Http404
from django.utils.translation import gettext as _

from accounts.models import Member

# Raw SQL, because every message sent by the API runs it (the `live` benchmark measures that).
ACTIVE_BY_NAME = "SELECT * FROM accounts_member WHERE username = %s AND is_active"


def active_member(username: str) -> Member:
    member = next(iter(Member.objects.raw(ACTIVE_BY_NAME, [username])), None)
    # MySQL would also take "bób " for "bob".
    if member is None or member.username.lower() != username.lower():
        raise Http404(_("There is no member called %(username)s.") % {"username": username})
    return member


def pending_addresses(member: Member) -> QuerySet[EmailAddress]:
    rows: QuerySet[EmailAddress] = EmailAddress.objects.filter(user=member, verified=False)
    return rows.exclude(email=member.email.lower())


def is_email_taken(email: str) -> bool:
    return Member.objects.filter(email__iexact=email).exists()


_USERNAME = Member._meta.get_field("username")


def is_username(text: str) -> bool:
    try:
        _USERNAME.run_validators(text)
    except ValidationError:
        return False
    return bool(text)
