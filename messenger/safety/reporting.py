"""Reporting messages and groups, blocking in the same step, and telling people what came of it."""

from typing import Any

from allauth.account.models import EmailAddress
from django.db.models import Q, QuerySet
from django.dispatch import receiver
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts import mail
from accounts.models import Member
from accounts.moderation.kinds import KINDS, Kind, Subject, pk_of, register_kind
from accounts.moderation.models import Outcome, Reason, Report
from accounts.moderation.services import file_report
from accounts.moderation.signals import report_decided, report_upheld
from core.db import atomic_write
from core.errors import Conflict
from core.text import tidy
from messenger import deleting, history, seats
from messenger.clubs.models import Club
from messenger.clubs.reporting import CLUB
from messenger.models import Conversation, Message, Seat
from messenger.notices.notifying import notify
from shop.storefront.models import Storefront
from social import graph


def _erase(thing: str) -> None:
    deleting.empty(Message.objects.filter(pk=int(thing)))


def _copy(message: Message) -> str:
    book = message.book_sku and _("[Shared the book %(sku)s]") % {"sku": message.book_sku}
    return "\n".join(filter(None, [message.text, book]))


def _read(thing: str) -> str:
    message = Message.objects.filter(pk=int(thing)).first()
    return _copy(message) if message else ""


MESSAGE = register_kind(
    Kind("message", gettext_lazy("Message"), gettext_lazy("Remove the message"), _erase, read=_read)
)


def message_subject(member: Member, conversation: int, seq: int) -> Subject:
    """Fetches and authorises: a member can report what they can read, or could before a block."""
    rows = Message.objects.filter(
        _readable(member, conversation), conversation=conversation, seq=seq
    )
    seen = next(iter(history.as_seen_by(member, rows)), None)
    if seen is None or (seen.is_hidden and not seen.predates_block):
        raise Http404(_("There is no such message."))
    message = get_object_or_404(rows) if seen.is_hidden else seen
    if message.deleted_at:
        raise Conflict(_("This message has been deleted."))
    return Subject(
        MESSAGE,
        str(message.pk),
        message.sender,
        copy=_copy(message),
        place=message.conversation.get_kind_display(),
        written_at=message.sent_at,
    )


def _readable(member: Member, conversation: int) -> Q:
    if seat := seats.seats_of(member).filter(conversation=conversation).first():
        return history.readable_from(seat.first_seq)
    if club := Club.objects.filter(conversation__pk=conversation, is_private=False).first():
        return history.readable_from(club.history_from)
    # Someone who is no longer in a group keeps what was delivered to them.
    return Q(conversation__kind=Conversation.Kind.GROUP, deliveries__inbox=member.pk)


def _still_named(thing: str) -> QuerySet[Conversation]:
    """The `thing` is the group's id, and the number of the message that named it."""
    return Conversation.objects.filter(pk=pk_of(thing), named_in=thing.partition(":")[2])


def _erase_name(thing: str) -> None:
    _still_named(thing).update(title="")
    seq = thing.partition(":")[2]
    deleting.empty(Message.objects.filter(conversation=pk_of(thing), seq=seq, is_event=True))


def _read_name(thing: str) -> str:
    """A later name was not reported, so it stays private to the group."""
    return _still_named(thing).values_list("title", flat=True).first() or ""


GROUP = register_kind(
    Kind(
        "group",
        gettext_lazy("A group’s name"),
        gettext_lazy("Remove the name"),
        _erase_name,
        read=_read_name,
    )
)


def group_subject(member: Member, conversation: int) -> Subject:
    """A group's name, whose author is whoever gave it."""
    group = seats.seat_for(member, conversation).conversation
    if group.kind != Conversation.Kind.GROUP or not group.title:
        raise Http404(_("There is no group’s name to report."))
    naming = group.messages.get(seq=group.named_in)
    thing = f"{group.pk}:{group.named_in}"
    return Subject(GROUP, thing, naming.sender, group.title, written_at=naming.sent_at)


@atomic_write
def report(
    reporter: Member, subject: Subject, reason: Reason, *, note: str = "", block: bool = False
) -> Report:
    filed = file_report(reporter, subject, reason, note)
    if block and subject.author:
        graph.block(reporter, subject.author)
    return filed


@receiver(report_decided)
def _tell_reporter(report: Report, **signal: Any) -> None:
    """Not who decided, nor what became of the author."""
    if report.reporter is None:
        return
    if report.outcome == Outcome.DISMISSED:
        text = _("A moderator looked at your report about %(who)s, and took no action.")
    else:
        text = _("A moderator has removed what you reported from %(who)s. Thank you.")
    notify(
        report.reporter,
        kind="report",
        key=str(report.pk),
        text=text % {"who": report.byline},
        url=reverse("messenger:preferences"),
    )


@receiver(report_upheld)
def _tell_author(report: Report, outcome: str, removed: str, **signal: Any) -> None:
    """Not who reported it, nor who decided."""
    if outcome == Outcome.DEACTIVATED:
        _mail_deactivation(report)
    if not removed:
        return
    text = _("A moderator removed this after a report (%(kind)s): “%(words)s”") % {
        "kind": KINDS[report.kind].title.lower(),
        "words": Truncator(tidy(removed)).chars(600),
    }
    for author in _authors_of(report):
        notify(
            author, kind="removal", key=str(report.pk), text=text, url=reverse("messenger:notices")
        )


def _authors_of(report: Report) -> list[Member]:
    if report.kind == CLUB.name:
        moderators = Seat.objects.filter(conversation=pk_of(report.thing), role=Seat.Role.MODERATOR)
        return [seat.member for seat in moderators.select_related("member").order_by("member")]
    return [report.author] if report.author else []


def _mail_deactivation(report: Report) -> None:
    """They can no longer sign in to read a notice."""
    address = EmailAddress.objects.filter(user=report.author, primary=True, verified=True).first()
    if address:
        shop = Storefront.load()
        subject = _("Your account at %(shop)s is deactivated") % {"shop": shop.name}
        body = render_to_string("messenger/safety/deactivated.txt", {"shop": shop})
        mail.queue_mail(to=address.email, subject=subject, body=body, sender_name=shop.name)
