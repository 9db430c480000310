"""How much mail about accounts anyone can make the shop send."""

from datetime import timedelta

from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.allowance import AllowanceSpent
from core.redis.rate_limit import Rate, client_network, record_call
from core.text import digest

# The kinds of mail that hold a link.
CONFIRMATION, RESET = "confirmation", "reset"
PER_ADDRESS = Rate(5, 86_400)  # Of each kind.
PER_NETWORK = Rate(60, 3600)


def count_link(request: HttpRequest, kind: str, email: str) -> None:
    """Raises `AllowanceSpent` past a limit, whether or not the address has an account."""
    # A reset counts by the exact address, or mail to other spellings would use up a member's.
    recipient = email.lower() if kind == RESET else mailbox(email)
    for caller, rate in (
        (f"mail-from:{client_network(request.META['REMOTE_ADDR'])}", PER_NETWORK),
        (f"mail-to:{kind}:{digest(recipient)}", PER_ADDRESS),
    ):
        if (found := record_call(caller, rate)) and found.is_over:
            until = timezone.now() + timedelta(seconds=found.seconds_left)
            raise AllowanceSpent(_("Too many links have been asked for, so none was sent."), until)


def may_notify(kind: str, email: str) -> bool:
    found = record_call(f"mail-to:{kind}:{digest(mailbox(email))}", PER_ADDRESS)
    return not (found and found.is_over)


def mailbox(email: str) -> str:
    """Large providers deliver a.nn+1@ to ann@."""
    name, _at, domain = email.lower().rpartition("@")
    return f"{name.partition('+')[0].replace('.', '')}@{domain}"
