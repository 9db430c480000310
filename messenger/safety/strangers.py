"""The limit on how many strangers a member may approach in a day."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import daily_limits
from accounts.models import Member
from messenger.models import Conversation, Seat
from messenger.safety.models import Approach
from social.models import Follow

STRANGERS_A_DAY = 100
STRANGERS_A_DAY_UNCONFIRMED = 3


def who_wrote_to(member: Member, among: Sequence[Member]) -> QuerySet[Seat, int]:
    """Directly: a word in a shared group or club is no invitation."""
    return Seat.objects.filter(
        member__in=among,
        has_written=True,
        conversation__kind=Conversation.Kind.DIRECT,
        conversation__seats__member=member,
    ).values_list("member_id", flat=True)


def among(sender: Member, others: Sequence[Member]) -> set[int]:
    """Those who neither follow the sender nor have written to them."""
    follows = Follow.objects.filter(follower__in=others, followed=sender)
    known = {*follows.values_list("follower_id", flat=True), *who_wrote_to(sender, others)}
    return {other.pk for other in others} - known


def has_allowance_for(sender: Member, stranger: Member) -> bool:
    return len(_recent(sender).keys() | {stranger.pk}) <= _limit(sender)


def count(sender: Member, others: Sequence[Member]) -> None:
    """Counts them all, or refuses them all. The caller holds the sender's lock."""
    if sender.is_staff or _is_the_sites_own(sender) or not (strangers := among(sender, others)):
        return
    sender.approaches.filter(made_at__lte=timezone.now() - daily_limits.DAY).delete()
    recent, limit = _recent(sender), _limit(sender)
    new = strangers - recent.keys()
    rule = _("You can start conversations with %(limit)d people a day who do not follow you.")
    if not sender.is_confirmed:
        rule += " " + _("Confirm your email address in Settings to write to more.")
    daily_limits.check_daily_limit(
        list(recent.values()), wanted=len(new), limit=limit, rule=rule % {"limit": limit}
    )
    Approach.objects.bulk_create(Approach(sender=sender, stranger_id=pk) for pk in new)


def _recent(sender: Member) -> dict[int, datetime]:
    recent = sender.approaches.filter(made_at__gt=timezone.now() - daily_limits.DAY)
    return dict(recent.values_list("stranger_id", "made_at"))


def _limit(sender: Member) -> int:
    return STRANGERS_A_DAY if sender.is_confirmed else STRANGERS_A_DAY_UNCONFIRMED


def _is_the_sites_own(sender: Member) -> bool:
    """Nobody can act as such a member, so it is the site that writes: the demo's greeter, say."""
    return not (sender.has_usable_password() or sender.last_login or sender.tokens.exists())
