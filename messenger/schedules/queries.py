"""A club's schedule, and how far its members have come."""

from typing import NamedTuple

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from accounts.models import Member
from core.errors import Forbidden
from messenger.clubs.models import Club
from messenger.clubs.queries import ClubAccess
from messenger.schedules.models import Milestone, SharedProgress
from shop.chapters.models import Chapter, ChapterQuerySet
from shop.reader.models import Reach
from social.graph.queries import blocked_either_way

MAX_SHOWN = 200


class Progress(NamedTuple):
    member: Member
    chapter: Chapter | None  # The one they are in.
    chapters_finished: int


def chapters_of(club: Club) -> ChapterQuerySet:
    book = club.listed_book
    return Chapter.objects.published().filter(manuscript=book.pk if book else 0).without_text()


def schedule_of(club: Club) -> QuerySet[Milestone]:
    own = club.milestones.filter(chapter__in=chapters_of(club).values("pk")).select_related(
        "chapter"
    )
    return own.defer("chapter__html", "chapter__markdown").order_by("chapter__position")


def shared_progress(access: ClubAccess) -> list[Progress]:
    """The furthest first. Only members see it, even in an open club."""
    if not (access.participant and access.viewer):
        raise Forbidden(_("You are not in this club."))
    sharing = SharedProgress.objects.filter(
        ~Q(participant__member__in=blocked_either_way(access.viewer)),
        participant__conversation=access.club.pk,
        participant__member__is_active=True,
        book=access.club.book_id or 0,
    )
    members = [
        each.participant.member
        for each in sharing.select_related("participant__member").order_by("pk")[:MAX_SHOWN]
    ]
    reaches = Reach.objects.filter(
        member__in=members, chapter__in=chapters_of(access.club).values("pk")
    )
    by_member = {
        each.member_id: (each.chapter, each.chapters_finished)
        for each in reaches.select_related("chapter").defer("chapter__html", "chapter__markdown")
    }
    rows = (Progress(member, *by_member.get(member.pk, (None, 0))) for member in members)
    return sorted(rows, key=lambda row: -row.chapters_finished)


def is_sharing(access: ClubAccess) -> bool:
    return SharedProgress.objects.filter(
        participant=access.participant, book=access.club.book_id or 0
    ).exists()
