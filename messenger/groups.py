"""Small groups. Anyone in one may add people or rename it. Its maker may remove people."""

from collections.abc import Sequence
from datetime import timedelta

from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.services import lock_members, require_confirmed
from core.db import atomic_write
from core.errors import Conflict, Forbidden, Invalid
from core.forms import name_within
from core.text import digest
from messenger import seats, sending, unread
from messenger.drafts import Draft
from messenger.models import Conversation, Message, Seat
from messenger.notices.notifying import notify
from messenger.safety import reach
from social.models import Block

MAX_MEMBERS = 20
MAX_TITLE = 100
# For so long, the same form sent again leads to the group that it started.
REPEATS_WITHIN = timedelta(hours=1)


def start(founder: Member, others: Sequence[Member], draft: Draft, *, title: str = "") -> Message:
    """A group exists from its first message, whose key makes a retry start no second one."""
    if title := name_within(MAX_TITLE, title):
        require_confirmed(founder)
    return sending.within_limits(founder, draft, lambda: _start(founder, others, draft, title))


def start_once(founder: Member, others: Sequence[Member], draft: Draft, *, title: str) -> Message:
    """For a form, which has a new key after Back."""
    same = draft.text, name_within(MAX_TITLE, title)
    firsts = founder.sent_messages.filter(
        seq=1,
        conversation__kind=Conversation.Kind.GROUP,
        sent_at__gt=timezone.now() - REPEATS_WITHIN,
    )
    for first in firsts.select_related("conversation"):
        group = first.conversation
        if (first.text, group.title) == same and set(group.members.all()) == {founder, *others}:
            return first
    return start(founder, others, draft, title=title)


@atomic_write
def _start(founder: Member, others: Sequence[Member], draft: Draft, title: str) -> Message:
    others = [other for other in dict.fromkeys(others) if other != founder]
    if len(others) < 2:
        raise Invalid(_("A group needs at least two other people."))
    conversation, is_new = Conversation.objects.select_for_update().get_or_create(
        identity=f"group:{digest(f'{founder.pk} {draft.key}')}",
        defaults={"kind": Conversation.Kind.GROUP, "title": title},
    )
    if is_new:
        _seat(conversation, founder, others)
        seats.add(conversation, founder, history=False)
    first = sending.post_to_many(conversation, founder, draft)
    if set(first.deliveries.values_list("inbox", flat=True)) != {other.pk for other in others}:
        raise Conflict(_("That key was used for a different message. This one was not sent."))
    return first


def add_members(seat: Seat, newcomers: Sequence[Member]) -> None:
    """They see what is said from now on."""
    sending.count_message(seat.member)
    _add_members(seat, newcomers)


@atomic_write
def _add_members(seat: Seat, newcomers: Sequence[Member]) -> None:
    present = _lock(seat)
    if newcomers := [member for member in dict.fromkeys(newcomers) if member not in present]:
        _end_departures(seat, newcomers)
        _seat(seat.conversation, seat.member, newcomers, present)
        _tell(seat, _("added %(names)s") % {"names": _names(newcomers)})


def _end_departures(seat: Seat, newcomers: Sequence[Member]) -> None:
    """Only the maker undoes a removal, and nobody undoes a member's own choice."""
    departures = seat.conversation.departures.filter(member__in=newcomers)
    for departure in departures:
        who = {"member": departure.member}
        if not departure.was_removed:
            raise Forbidden(_("%(member)s has left this group, and cannot be put back.") % who)
        if seat.member != maker_of(seat.conversation):
            raise Forbidden(_("Only the group's maker can put %(member)s back.") % who)
    departures.delete()


def maker_of(group: Conversation) -> Member | None:
    """Once they have gone, whoever has been in it longest takes their place."""
    active = group.seats.filter(member__is_active=True).select_related("member").order_by("pk")
    first = group.messages.filter(seq=1).values("sender")
    seat = active.filter(member__in=first, first_seq=1).first() or active.first()
    return seat.member if seat else None


@atomic_write
def remove_member(seat: Seat, username: str) -> None:
    """Removing someone who is not there does nothing."""
    present = {member.username.lower(): member for member in _lock(seat)}
    if seat.member != maker_of(seat.conversation):
        raise Forbidden(_("Only the group's maker can remove someone."))
    if (member := present.get(username.lower())) == seat.member:
        raise Invalid(_("To go yourself, leave the group."))
    if member:
        told = _tell(seat, _("removed %(names)s") % {"names": _names([member])})
        _unseat(seat.conversation, member, was_removed=True)
        url = reverse("messenger:group", args=[seat.conversation_id])
        notify(
            member,
            kind="group",
            key=str(told.pk),
            text=_("You were removed from a group."),
            url=url,
        )


def was_removed(member: Member, group: int) -> bool:
    return member.departures.filter(conversation=group, was_removed=True).exists()


def rename(seat: Seat, title: str) -> None:
    require_confirmed(seat.member)
    sending.count_message(seat.member)
    _rename(seat, name_within(MAX_TITLE, title))


@atomic_write
def _rename(seat: Seat, title: str) -> None:
    _lock(seat)
    if title != seat.conversation.title:
        what = _("named the group “%(title)s”") % {"title": title}
        told = _tell(seat, what if title else _("removed the group's name"))
        Conversation.objects.filter(pk=seat.conversation_id).update(title=title, named_in=told.seq)


@atomic_write
def leave(seat: Seat) -> None:
    if len(_lock(seat)) > 1:
        _tell(seat, _("left"))
    _unseat(seat.conversation, seat.member, was_removed=False)


def _unseat(group: Conversation, member: Member, *, was_removed: bool) -> None:
    seats.remove(group, member)
    group.departures.create(member=member, was_removed=was_removed)
    unread.acknowledge_read(member)


def _lock(seat: Seat) -> list[Member]:
    """Returns who is in the group."""
    if seat.conversation.kind != Conversation.Kind.GROUP:
        raise Conflict(_("This conversation is not a group."))
    seats.lock(seat.conversation)
    present = list(seat.conversation.members.all())
    if seat.member not in present:
        raise Forbidden(_("You are no longer in this conversation."))
    return present


def _seat(
    conversation: Conversation,
    by: Member,
    newcomers: Sequence[Member],
    present: Sequence[Member] = (),
) -> None:
    everyone = {by, *newcomers, *present}
    if len(everyone) > MAX_MEMBERS:
        raise Invalid(
            _("A group holds at most %(limit)d people. A book club holds any number.")
            % {"limit": MAX_MEMBERS}
        )
    lock_members(*everyone)
    reach.approach(by, newcomers)
    blocks = Block.objects.filter(blocker__in=everyone, blocked__in=everyone)
    estranged = set().union(*blocks.values_list("blocker", "blocked"))
    for member in newcomers:
        if member.pk in estranged:  # The words do not say who has blocked whom.
            raise Forbidden(_("You cannot put %(member)s in this group.") % {"member": member})
        seats.add(conversation, member, history=False)


def _names(people: Sequence[Member]) -> str:
    return ", ".join(f"{member} (@{member.username})" for member in people)


def _tell(seat: Seat, what: str) -> Message:
    return sending.post_event(seat.conversation, seat.member, what)
