"""The things in this app that can be reported: a message, a group's name and a club.

Each has a `Kind`, which tells moderators' pages how to read and remove it, and a function that
describes one as a `Subject`. Those functions also check that the reporter may see it.
"""

from django.db.models import Q, QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.models import Member
from accounts.moderation.kinds import Kind, Subject, pk_of, register_kind, versioned_key
from core.errors import Conflict
from messenger.clubs.models import Club
from messenger.clubs.services import clear_club_text
from messenger.comments.models import Comment
from messenger.conversations.models import Conversation, Message
from messenger.conversations.queries import (
    as_seen_by,
    participant_for,
    participations_of,
    readable_from,
)
from messenger.conversations.services import erase_messages

# A message


def message_subject(member: Member, conversation: int, seq: int) -> Subject:
    """A member can report a message that they can read, or could read before a block."""
    if participant := participations_of(member).filter(conversation=conversation).first():
        readable = readable_from(participant.first_seq)
    elif club := Club.objects.filter(conversation__pk=conversation, is_private=False).first():
        readable = readable_from(club.history_from)
    else:  # Someone who is no longer in a group can report what was delivered to them.
        readable = Q(conversation__kind=Conversation.Kind.GROUP, deliveries__inbox=member.pk)
    rows = Message.objects.filter(readable, conversation=conversation, seq=seq)
    seen = next(iter(as_seen_by(member, rows)), None)
    if seen is None or (seen.is_hidden and not seen.predates_block):
        raise Http404(_("There is no such message."))
    message = get_object_or_404(rows) if seen.is_hidden else seen
    if message.deleted_at:
        raise Conflict(_("This message has been deleted."))
    return Subject(
        MESSAGE,
        str(message.pk),
        message.sender,
        copy=_message_text(message),
        place=message.conversation.get_kind_display(),
        written_at=message.sent_at,
    )


def comment_subject(comment: Comment) -> Subject:
    """`comment` is as the reporter sees it, and so is the copy, which their page shows."""
    message = comment.message
    place = _("A comment on %s") % comment.book
    return Subject(
        MESSAGE,
        str(message.pk),
        message.sender,
        comment.text,
        place=place[:100],
        written_at=message.sent_at,
    )


def _message_text(message: Message) -> str:
    book = message.book_sku and _("[Shared the book %(sku)s]") % {"sku": message.book_sku}
    return "\n".join(filter(None, [message.text, book]))


def _read_message(thing: str) -> str:
    message = Message.objects.filter(pk=int(thing)).first()
    return _message_text(message) if message else ""


def _remove_message(thing: str) -> None:
    erase_messages(Message.objects.filter(pk=int(thing)))


MESSAGE = register_kind(
    Kind(
        "message",
        gettext_lazy("Message"),
        gettext_lazy("Remove the message"),
        _remove_message,
        read=_read_message,
    )
)


# A group's name. Its `thing` is the group's id and the number of the message that set the name.


def group_subject(member: Member, conversation: int) -> Subject:
    """The author is whoever set the name."""
    group = participant_for(member, conversation).conversation
    if group.kind != Conversation.Kind.GROUP or not group.title:
        raise Http404(_("There is no group’s name to report."))
    event = group.messages.get(seq=group.title_seq)
    thing = f"{group.pk}:{group.title_seq}"
    return Subject(GROUP, thing, event.sender, group.title, written_at=event.sent_at)


def _group_with_reported_name(thing: str) -> QuerySet[Conversation]:
    """Empty if the group was renamed since. The new name was not reported, so it stays private."""
    return Conversation.objects.filter(pk=pk_of(thing), title_seq=thing.partition(":")[2])


def _read_group_name(thing: str) -> str:
    return _group_with_reported_name(thing).values_list("title", flat=True).first() or ""


def _remove_group_name(thing: str) -> None:
    _group_with_reported_name(thing).update(title="")
    seq = thing.partition(":")[2]
    erase_messages(Message.objects.filter(conversation=pk_of(thing), seq=seq, is_event=True))


GROUP = register_kind(
    Kind(
        "group",
        gettext_lazy("A group’s name"),
        gettext_lazy("Remove the name"),
        _remove_group_name,
        read=_read_group_name,
    )
)


# A club's name and description, which anyone can read


def club_subject(club: Club) -> Subject:
    """It has no author. Any moderator may have written it, and a private club's are not public."""
    text = _club_text(club)
    return Subject(CLUB, versioned_key(club.pk, text), None, text, club.get_absolute_url())


def _club_text(club: Club) -> str:
    return "\n".join(filter(None, [club.name, club.description]))


def _read_club(thing: str) -> str:
    club = Club.objects.filter(pk=pk_of(thing)).first()
    return _club_text(club) if club else ""


def _clear_club(thing: str) -> None:
    if club := Club.objects.filter(pk=pk_of(thing)).first():
        clear_club_text(club)


CLUB = register_kind(
    Kind(
        "club",
        gettext_lazy("Book club"),
        gettext_lazy("Clear the name and description"),
        _clear_club,
        gettext_lazy("a book club"),
        read=_read_club,
    )
)
