"""Small groups. Any member may add people or rename the group. Its owner may remove people."""

from collections.abc import Sequence
from datetime import timedelta

from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import services as accounts_services
from accounts.models import Member
from core.db import atomic_write
from core.errors import Conflict, Forbidden, Invalid
from core.forms import name_within
from core.text import digest
from messenger.conversations import permissions, services
from messenger.conversations.models import Conversation, Message, Participant
from messenger.conversations.services import Draft
from messenger.inbox.services import acknowledge_read
from messenger.notices.services import send_notice
from social.graph.models import Block

MAX_MEMBERS = 20
MAX_TITLE = 100
# For this long, sending the same form again leads to the group that it started.
RESUBMIT_WINDOW = timedelta(hours=1)


def group_owner(group: Conversation) -> Member | None:
    """The member who started the group or, once they have gone, whoever has been in it longest."""
    active = group.participants.filter(member__is_active=True).order_by("pk")
    active = active.select_related("member")
    starter = group.messages.filter(seq=1).values("sender")
    owner = active.filter(member__in=starter, first_seq=1).first() or active.first()
    return owner.member if owner else None


def was_removed(member: Member, group: int) -> bool:
    return member.departures.filter(conversation=group, was_removed=True).exists()


def start_group(
    sender: Member, others: Sequence[Member], draft: Draft, *, title: str = ""
) -> Message:
    """Creates a group with its first message. A retry with the same key creates no second one."""
    if title := name_within(MAX_TITLE, title):
        accounts_services.require_confirmed(sender)
    services.check_draft(sender, draft)
    return _start_group(sender, others, draft, title)


def start_group_once(
    sender: Member, others: Sequence[Member], draft: Draft, *, title: str
) -> Message:
    """`start_group` for a web form, which gets a new key when the member goes Back."""
    content = draft.text, name_within(MAX_TITLE, title)
    recent = sender.sent_messages.filter(
        seq=1,
        conversation__kind=Conversation.Kind.GROUP,
        sent_at__gt=timezone.now() - RESUBMIT_WINDOW,
    )
    for first in recent.select_related("conversation"):
        group = first.conversation
        if (first.text, group.title) == content and set(group.members.all()) == {sender, *others}:
            return first
    return start_group(sender, others, draft, title=title)


@atomic_write
def _start_group(sender: Member, others: Sequence[Member], draft: Draft, title: str) -> Message:
    others = [other for other in dict.fromkeys(others) if other != sender]
    if len(others) < 2:
        raise Invalid(_("A group needs at least two other people."))
    group, is_new = Conversation.objects.select_for_update().get_or_create(
        identity=f"group:{digest(f'{sender.pk} {draft.key}')}",
        defaults={"kind": Conversation.Kind.GROUP, "title": title},
    )
    if is_new:
        _admit(group, sender, others)
        services.add_participant(group, sender, history=False)
    first = services.write_to_participants(group, sender, draft)
    if set(first.deliveries.values_list("inbox", flat=True)) != {other.pk for other in others}:
        raise Conflict(_("That key was used for a different message. This one was not sent."))
    return first


def add_to_group(by: Participant, newcomers: Sequence[Member]) -> None:
    """Newcomers see only the messages from now on."""
    services.count_message(by.member)
    _add_to_group(by, newcomers)


@atomic_write
def _add_to_group(by: Participant, newcomers: Sequence[Member]) -> None:
    group, present = by.conversation, _lock_group(by)
    if not (newcomers := [member for member in dict.fromkeys(newcomers) if member not in present]):
        return
    departures = group.departures.filter(member__in=newcomers)
    for departure in departures:
        who = {"member": departure.member}
        if not departure.was_removed:
            raise Forbidden(_("%(member)s has left this group, and cannot be put back.") % who)
        if by.member != group_owner(group):
            raise Forbidden(_("Only the group's owner can put %(member)s back.") % who)
    departures.delete()
    _admit(group, by.member, newcomers, present)
    services.post_event(group, by.member, _("added %(names)s") % {"names": _names(newcomers)})


@atomic_write
def remove_from_group(by: Participant, username: str) -> None:
    """Removing someone who is not in the group does nothing."""
    group = by.conversation
    present = {member.username.lower(): member for member in _lock_group(by)}
    if by.member != group_owner(group):
        raise Forbidden(_("Only the group's owner can remove someone."))
    if (member := present.get(username.lower())) == by.member:
        raise Invalid(_("You cannot remove yourself. Leave the group instead."))
    if member:
        text = _("removed %(names)s") % {"names": _names([member])}
        event = services.post_event(group, by.member, text)
        _depart(group, member, was_removed=True)
        send_notice(
            member,
            kind="group",
            key=str(event.pk),
            text=_("You were removed from a group."),
            url=reverse("messenger:group", args=[group.pk]),
        )


def rename_group(by: Participant, title: str) -> None:
    accounts_services.require_confirmed(by.member)
    services.count_message(by.member)
    _rename_group(by, name_within(MAX_TITLE, title))


@atomic_write
def _rename_group(by: Participant, title: str) -> None:
    group = by.conversation
    _lock_group(by)
    if title != group.title:
        named = _("named the group “%(title)s”") % {"title": title}
        text = named if title else _("removed the group's name")
        event = services.post_event(group, by.member, text)
        Conversation.objects.filter(pk=group.pk).update(title=title, title_seq=event.seq)


@atomic_write
def leave_group(participant: Participant) -> None:
    if len(_lock_group(participant)) > 1:
        services.post_event(participant.conversation, participant.member, _("left"))
    _depart(participant.conversation, participant.member, was_removed=False)


def _lock_group(participant: Participant) -> list[Member]:
    """Locks the group, checks that the participant is still in it, and returns its members."""
    group = participant.conversation
    if group.kind != Conversation.Kind.GROUP:
        raise Conflict(_("This conversation is not a group."))
    services.lock_conversation(group)
    present = list(group.members.all())
    if participant.member not in present:
        raise Forbidden(_("You are no longer in this conversation."))
    return present


def _admit(
    group: Conversation, by: Member, newcomers: Sequence[Member], present: Sequence[Member] = ()
) -> None:
    everyone = {by, *newcomers, *present}
    if len(everyone) > MAX_MEMBERS:
        raise Invalid(
            _("A group holds at most %(limit)d people. A book club holds any number.")
            % {"limit": MAX_MEMBERS}
        )
    accounts_services.lock_members(*everyone)
    permissions.record_first_contact(by, newcomers)
    blocks = Block.objects.filter(blocker__in=everyone, blocked__in=everyone)
    in_a_block = set().union(*blocks.values_list("blocker", "blocked"))
    for member in newcomers:
        if member.pk in in_a_block:  # The refusal must not reveal who has blocked whom.
            raise Forbidden(_("You cannot put %(member)s in this group.") % {"member": member})
        services.add_participant(group, member, history=False)


def _depart(group: Conversation, member: Member, *, was_removed: bool) -> None:
    services.remove_participants(group, member)
    group.departures.create(member=member, was_removed=was_removed)
    acknowledge_read(member)


def _names(people: Sequence[Member]) -> str:
    return ", ".join(f"{member} (@{member.username})" for member in people)
