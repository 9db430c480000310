"""Reporting messages, blocking in the same step, and telling reporters what came of it."""

from typing import Any

from django.dispatch import receiver
from django.http import Http404
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.models import Member
from accounts.reports import filing
from accounts.reports.kinds import Kind, Subject, register
from accounts.reports.models import Outcome, Reason, Report
from accounts.reports.moderating import report_decided
from core.errors import Conflict
from core.transactions import atomic_write
from messenger import deleting, history, seats
from messenger.clubs.models import Club
from messenger.models import Message
from messenger.notices.notifying import notify
from social import graph


def _erase(thing: str) -> None:
    if message := Message.objects.filter(pk=int(thing)).first():
        deleting.erase(message)


MESSAGE = register(
    Kind("message", gettext_lazy("Message"), gettext_lazy("Remove the message"), _erase)
)


def message_subject(member: Member, conversation: int, seq: int) -> Subject:
    """Fetches and authorises: a member can report only what they can read."""
    first_seq = _first_readable(member, conversation)
    rows = Message.objects.filter(conversation=conversation, seq=seq, seq__gte=first_seq)
    message = next(iter(history.as_seen_by(member, rows)), None)
    if message is None or message.is_hidden:
        raise Http404(_("There is no such message."))
    if message.deleted_at:
        raise Conflict(_("This message has been deleted."))
    book = message.book_sku and _("[Shared the book %(sku)s]") % {"sku": message.book_sku}
    return Subject(
        MESSAGE,
        str(message.pk),
        message.sender,
        copy="\n".join(filter(None, [message.text, book])),
        place=message.conversation.get_kind_display(),
        written_at=message.sent_at,
    )


def _first_readable(member: Member, conversation: int) -> int:
    if seat := seats.seats_of(member).filter(conversation=conversation).first():
        return seat.first_seq
    if club := Club.objects.filter(conversation__pk=conversation, is_private=False).first():
        return club.history_from
    raise Http404(_("There is no such message."))


@atomic_write
def report(
    reporter: Member, subject: Subject, reason: Reason, *, note: str = "", block: bool = False
) -> Report:
    filed = filing.file_report(reporter, subject, reason, note)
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
