"""Who may write to whom: blocks, the recipient's setting, and the daily limit on strangers."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import daily_limits
from accounts.models import Member
from core import db
from core.errors import Forbidden
from messenger.conversations.models import Conversation, Participant, Preferences, StrangerContact
from social.graph.models import Follow
from social.graph.queries import is_blocked

STRANGERS_A_DAY = 100
STRANGERS_A_DAY_UNCONFIRMED = 3

# Raw SQL, because every direct send runs it (the `live` benchmark).
ACCEPTS = "SELECT accepts FROM messenger_preferences WHERE member_id = %s"


def may_write(sender: Member, recipient: Member, conversation: Conversation | None = None) -> bool:
    """Pass their direct conversation if you have it, which makes the query cheaper."""
    if not recipient.is_active or is_blocked(sender, recipient):
        return False
    return preferences_allow(sender, recipient, conversation)


def preferences_allow(
    sender: Member, recipient: Member, conversation: Conversation | None = None
) -> bool:
    """Whatever the recipient's setting is, someone they have written to may answer."""
    (accepts,) = next(iter(db.fetch(ACCEPTS, recipient.pk)), [Preferences.Accepts.ANYONE])
    if accepts == Preferences.Accepts.ANYONE:
        return True
    wrote = _who_wrote_to(sender, [recipient])
    if (wrote.filter(conversation=conversation) if conversation else wrote).exists():
        return True
    follows = Follow.objects.filter(follower=recipient, followed=sender)
    return accepts == Preferences.Accepts.FOLLOWED and follows.exists()


def record_first_contact(sender: Member, others: Sequence[Member]) -> None:
    """Checks a first message, or adding people to a group, and counts the strangers among them.

    It accepts or refuses them all together. The caller holds the members' locks.
    """
    for other in others:
        # A block and a setting are refused in the same words.
        if not may_write(sender, other):
            raise Forbidden(_("You cannot write to %(member)s.") % {"member": other})
    if sender.is_staff or _is_site_account(sender):
        return
    if not (strangers := strangers_among(sender, others)):
        return
    sender.stranger_contacts.filter(made_at__lte=timezone.now() - daily_limits.DAY).delete()
    recent, limit = _recent_contacts(sender), _daily_limit(sender)
    new = strangers - recent.keys()
    rule = _("You can start conversations with %(limit)d people a day who do not follow you.")
    if not sender.is_confirmed:
        rule += " " + _("Confirm your email address in Settings to write to more.")
    daily_limits.check_daily_limit(
        list(recent.values()), wanted=len(new), limit=limit, rule=rule % {"limit": limit}
    )
    StrangerContact.objects.bulk_create(
        StrangerContact(sender=sender, stranger_id=pk) for pk in new
    )


def strangers_among(sender: Member, others: Sequence[Member]) -> set[int]:
    """Those who neither follow the sender nor have written to them."""
    follows = Follow.objects.filter(follower__in=others, followed=sender)
    known = {*follows.values_list("follower_id", flat=True), *_who_wrote_to(sender, others)}
    return {other.pk for other in others} - known


def is_within_daily_limit(sender: Member, stranger: Member) -> bool:
    return len(_recent_contacts(sender).keys() | {stranger.pk}) <= _daily_limit(sender)


def _who_wrote_to(member: Member, among: Sequence[Member]) -> QuerySet[Participant, int]:
    """Only direct messages count. A post in a shared group or club is not an invitation."""
    return Participant.objects.filter(
        member__in=among,
        has_written=True,
        conversation__kind=Conversation.Kind.DIRECT,
        conversation__participants__member=member,
    ).values_list("member_id", flat=True)


def _recent_contacts(sender: Member) -> dict[int, datetime]:
    recent = sender.stranger_contacts.filter(made_at__gt=timezone.now() - daily_limits.DAY)
    return dict(recent.values_list("stranger_id", "made_at"))


def _daily_limit(sender: Member) -> int:
    return STRANGERS_A_DAY if sender.is_confirmed else STRANGERS_A_DAY_UNCONFIRMED


def _is_site_account(sender: Member) -> bool:
    """Nobody can sign in as such a member (the demo's greeter, say), so the site is the writer."""
    return not (sender.has_usable_password() or sender.last_login or sender.tokens.exists())
