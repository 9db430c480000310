"""Who may write to whom."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from accounts.models import Member
from core.errors import Forbidden
from messenger.models import Conversation, Preferences
from social import graph
from social.models import Follow


def may_write(sender: Member, recipient: Member, conversation: Conversation | None = None) -> bool:
    """Narrowing who may write does not cut off someone whom the member has written to."""
    if not recipient.is_active or graph.is_blocked(sender, recipient):
        return False
    accepts = Preferences.of(recipient).accepts
    if accepts == Preferences.Accepts.ANYONE:
        return True
    if conversation and conversation.seats.filter(member=recipient, has_written=True).exists():
        return True
    follows = Follow.objects.filter(follower=recipient, followed=sender)
    return accepts == Preferences.Accepts.FOLLOWED and follows.exists()


def approach(sender: Member, others: Sequence[Member]) -> None:
    """Before a first message, or bringing people into a group. The caller holds their locks."""
    for other in others:
        if not may_write(sender, other):
            raise Forbidden(_("You cannot write to %(member)s.") % {"member": other})
