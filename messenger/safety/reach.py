"""Who may write to whom. A block and a setting are refused in the same words."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.services import lock_members
from core import db
from core.db import atomic_write
from core.errors import Forbidden
from messenger.models import Conversation, Preferences
from messenger.safety import strangers
from social import graph
from social.models import Follow

ACCEPTS = "SELECT accepts FROM messenger_preferences WHERE member_id = %s"


def may_write(sender: Member, recipient: Member, conversation: Conversation | None = None) -> bool:
    """Pass their direct conversation if it is at hand, which saves looking for it."""
    if not recipient.is_active or graph.is_blocked(sender, recipient):
        return False
    return setting_admits(sender, recipient, conversation)


def setting_admits(
    sender: Member, recipient: Member, conversation: Conversation | None = None
) -> bool:
    """Narrowing who may write does not cut off someone whom the member has written to."""
    (accepts,) = next(iter(db.fetch(ACCEPTS, recipient.pk)), [Preferences.Accepts.ANYONE])
    if accepts == Preferences.Accepts.ANYONE:
        return True
    wrote = strangers.who_wrote_to(sender, [recipient])
    if (wrote.filter(conversation=conversation) if conversation else wrote).exists():
        return True
    follows = Follow.objects.filter(follower=recipient, followed=sender)
    return accepts == Preferences.Accepts.FOLLOWED and follows.exists()


def approach(sender: Member, others: Sequence[Member]) -> None:
    """Before a first message, or bringing people into a group. The caller holds their locks."""
    for other in others:
        if not may_write(sender, other):
            raise Forbidden(_("You cannot write to %(member)s.") % {"member": other})
    strangers.count(sender, others)


@atomic_write
def set_preferences(
    member: Member, *, accepts: str | None = None, mails_unread: bool | None = None
) -> Preferences:
    """What is not given stays as it is."""
    lock_members(member)
    given = {"accepts": accepts, "mails_unread": mails_unread}
    changes = {name: value for name, value in given.items() if value is not None}
    return Preferences.objects.update_or_create(member=member, defaults=changes)[0]
