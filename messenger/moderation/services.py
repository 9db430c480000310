"""Filing a report, telling people its outcome, and erasing what spam accounts wrote."""

from collections.abc import Collection

from allauth.account.models import EmailAddress
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from accounts import mail
from accounts.models import Member
from accounts.moderation.kinds import KINDS, Subject, pk_of
from accounts.moderation.models import Outcome, Reason, Report
from accounts.moderation.services import close_reports, file_report
from core.db import after_commit, atomic_write
from core.text import tidy
from messenger.clubs.models import Club
from messenger.clubs.services import clear_club_text
from messenger.conversations.models import Conversation, Message, Participant
from messenger.conversations.services import erase_messages
from messenger.inbox.models import Delivery
from messenger.inbox.services import invalidate_inboxes
from messenger.moderation.subjects import CLUB
from messenger.notices.models import Notice
from messenger.notices.services import erase_notices, send_notice
from messenger.pubsub import publish_left
from shop.storefront.models import Storefront
from social.graph.services import block_member


@atomic_write
def submit_report(
    reporter: Member, subject: Subject, reason: Reason, *, note: str = "", block: bool = False
) -> Report:
    """Files a report and, with `block`, blocks its author in the same transaction."""
    report = file_report(reporter, subject, reason, note)
    if block and subject.author:
        block_member(reporter, subject.author)
    return report


def notify_reporter(report: Report) -> None:
    """The notice does not say who decided, or what happened to the author."""
    if report.reporter is None:
        return
    if report.outcome == Outcome.DISMISSED:
        text = _("A moderator looked at your report about %(who)s, and took no action.")
    else:
        text = _("A moderator has removed what you reported from %(who)s. Thank you.")
    send_notice(
        report.reporter,
        kind="report",
        key=str(report.pk),
        text=text % {"who": report.byline},
        url=reverse("messenger:preferences"),
    )


def notify_author(report: Report, outcome: str, removed: str) -> None:
    """Quotes the `removed` text. The notice does not say who reported it, or who decided."""
    if outcome == Outcome.DEACTIVATED:
        _mail_deactivated_author(report)
    if not removed:
        return
    text = _("A moderator removed this after a report (%(kind)s): “%(words)s”") % {
        "kind": KINDS[report.kind].title.lower(),
        "words": Truncator(tidy(removed)).chars(600),
    }
    if report.kind == CLUB.name:
        moderators = Participant.objects.filter(
            conversation=pk_of(report.thing), role=Participant.Role.MODERATOR
        )
        authors = [one.member for one in moderators.select_related("member").order_by("member")]
    else:
        authors = [report.author] if report.author else []
    url = reverse("messenger:notices")
    for author in authors:
        send_notice(author, kind="removal", key=str(report.pk), text=text, url=url)


def _mail_deactivated_author(report: Report) -> None:
    """They can no longer sign in to read a notice."""
    address = EmailAddress.objects.filter(user=report.author, primary=True, verified=True).first()
    if address:
        shop = Storefront.load()
        subject = _("Your account at %(shop)s is deactivated") % {"shop": shop.name}
        body = render_to_string("messenger/moderation/deactivated_mail.txt", {"shop": shop})
        mail.queue_mail(to=address.email, subject=subject, body=body, sender_name=shop.name)


# Spam accounts, which are removed hundreds at a time


@atomic_write
def erase_spam_by(ids: Collection[int], *, moderator: Member) -> None:
    """Erases all that these members wrote. Call it before they are locked or leave their clubs."""
    written = Message.objects.filter(sender__in=ids)
    their_clubs = set(Club.objects.filter(started_by__in=ids).values_list("pk", flat=True))
    affected = their_clubs.union(written.values_list("conversation", flat=True).distinct())
    conversations = Conversation.objects.filter(pk__in=affected)
    list(conversations.order_by("pk").select_for_update().values_list("pk"))

    _close_reports(ids, their_clubs, moderator)
    _erase_notices_about(ids, their_clubs)
    by_others = Message.objects.filter(conversation=OuterRef("pk"), is_event=False)
    unanswered = conversations.filter(~Exists(by_others.exclude(sender__in=ids)))
    _delete(unanswered.filter(~Q(kind=Conversation.Kind.CLUB) | Q(pk__in=their_clubs)))

    # A club or group in which others have written stays, but loses the name that a spammer gave it.
    for club in Club.objects.filter(pk__in=their_clubs).order_by("pk"):
        clear_club_text(club)
    set_title = written.filter(conversation=OuterRef("pk"), seq=OuterRef("title_seq"))
    conversations.filter(Exists(set_title), kind=Conversation.Kind.GROUP).update(title="")
    # Marking everything read for the spammers saves recounting their unread messages.
    last_seq = Conversation.objects.filter(pk=OuterRef("conversation")).values("last_seq")
    Participant.objects.filter(member__in=ids).update(read_seq=Subquery(last_seq), skipped_count=0)
    erase_messages(written)


def _close_reports(ids: Collection[int], clubs: Collection[int], moderator: Member) -> None:
    """Drops the open reports that these members made, and upholds those about them."""
    open_reports = Report.objects.filter(outcome=Outcome.OPEN)
    open_reports.filter(reporter__in=ids).delete()
    things = open_reports.filter(kind=CLUB.name).values_list("thing", flat=True)
    their_clubs = Q(kind=CLUB.name, thing__in=[thing for thing in things if pk_of(thing) in clubs])
    about_them = open_reports.filter(Q(author__in=ids) | their_clubs)
    close_reports(about_them, Outcome.REMOVED, by=moderator)


def _erase_notices_about(ids: Collection[int], clubs: Collection[int]) -> None:
    pages = "messenger:club", "messenger:conversation"
    urls = [reverse(page, args=[club]) for page in pages for club in clubs]
    notices = Notice.objects.filter(Q(about__in=ids) | Q(kind="club", url__in=urls))
    erase_notices(Notice.objects.filter(pk__in=list(notices.values_list("pk", flat=True))))


def _delete(conversations: QuerySet[Conversation]) -> None:
    ids = list(conversations.values_list("pk", flat=True))
    delivered = Delivery.objects.filter(message__conversation__in=ids)
    invalidate_inboxes(set(delivered.values_list("inbox", flat=True)))
    participants = Participant.objects.filter(conversation__in=ids)
    after_commit(publish_left, list(participants.values_list("member", "conversation")))
    Conversation.objects.filter(pk__in=ids).delete()
