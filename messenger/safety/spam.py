"""Clearing up after spam accounts, hundreds at a time."""

from collections.abc import Collection

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.urls import reverse

from accounts.models import Member
from accounts.moderation.kinds import pk_of
from accounts.moderation.models import Outcome, Report
from accounts.moderation.services import close_reports
from core.db import after_commit, atomic_write
from messenger import deleting
from messenger.clubs import founding
from messenger.clubs.models import Club
from messenger.clubs.reporting import CLUB
from messenger.inbox import deliveries
from messenger.live import publishing
from messenger.models import Conversation, Delivery, Message, Notice, Seat
from messenger.notices import notifying


@atomic_write
def erase_all_by(ids: Collection[int], *, moderator: Member) -> None:
    """Erases all that these members wrote. Call it before they are locked or leave their clubs."""
    written = Message.objects.filter(sender__in=ids)
    founded = set(Club.objects.filter(founder__in=ids).values_list("pk", flat=True))
    touched = founded.union(written.values_list("conversation", flat=True).distinct())
    conversations = Conversation.objects.filter(pk__in=touched)
    list(conversations.order_by("pk").select_for_update().values_list("pk"))

    _settle_reports(ids, founded, moderator)
    _erase_notices(ids, founded)
    by_others = Message.objects.filter(conversation=OuterRef("pk"), is_event=False)
    unanswered = conversations.filter(~Exists(by_others.exclude(sender__in=ids)))
    _delete(unanswered.filter(~Q(kind=Conversation.Kind.CLUB) | Q(pk__in=founded)))

    # What others have written in stays, without the names that these members gave it.
    for club in Club.objects.filter(pk__in=founded).order_by("pk"):
        founding.clear(club)
    named = written.filter(conversation=OuterRef("pk"), seq=OuterRef("named_in"))
    conversations.filter(Exists(named), kind=Conversation.Kind.GROUP).update(title="")
    # With nothing unread, their own seats need no recount.
    last = Conversation.objects.filter(pk=OuterRef("conversation")).values("last_seq")
    Seat.objects.filter(member__in=ids).update(read_seq=Subquery(last), own_unread=0)
    deleting.empty(written)


def _settle_reports(ids: Collection[int], clubs: Collection[int], moderator: Member) -> None:
    waiting = Report.objects.filter(outcome=Outcome.OPEN)
    waiting.filter(reporter__in=ids).delete()
    things = waiting.filter(kind=CLUB.name).values_list("thing", flat=True)
    their_clubs = Q(kind=CLUB.name, thing__in=[thing for thing in things if pk_of(thing) in clubs])
    about_them = waiting.filter(Q(author__in=ids) | their_clubs)
    close_reports(about_them, Outcome.REMOVED, by=moderator)


def _erase_notices(ids: Collection[int], clubs: Collection[int]) -> None:
    """Those that name the members, or their clubs."""
    pages = "messenger:club", "messenger:conversation"
    urls = [reverse(page, args=[club]) for page in pages for club in clubs]
    naming = Notice.objects.filter(Q(about__in=ids) | Q(kind="club", url__in=urls))
    notifying.erase(Notice.objects.filter(pk__in=list(naming.values_list("pk", flat=True))))


def _delete(conversations: QuerySet[Conversation]) -> None:
    doomed = list(conversations.values_list("pk", flat=True))
    delivered = Delivery.objects.filter(message__conversation__in=doomed)
    deliveries.revise(set(delivered.values_list("inbox", flat=True)))
    seated = Seat.objects.filter(conversation__in=doomed).values_list("member", "conversation")
    after_commit(_end_access, list(seated))
    Conversation.objects.filter(pk__in=doomed).delete()


def _end_access(seated: list[tuple[int, int]]) -> None:
    for member, conversation in seated:
        publishing.to_member(member, "left", {"conversation": conversation})
