"""Setting a club's dates, and sharing one's progress with it."""

from datetime import date

from django.utils.translation import gettext as _

from accounts.models import Member
from core.db import atomic_write
from core.errors import Conflict, Forbidden
from messenger.clubs.models import Club
from messenger.clubs.queries import find_participant
from messenger.clubs.services import lock_as_moderator, lock_club
from messenger.schedules.models import SharedProgress
from messenger.schedules.queries import chapters_of


@atomic_write
def set_milestone(club: Club, by: Member, sku: str, chapter: int, due_on: date | None) -> None:
    """`chapter` is a number. Without a day, it leaves the schedule."""
    lock_as_moderator(club, by)
    _require_book(club, sku)
    if not (found := chapters_of(club).filter(number=chapter).first()):
        raise Conflict(_("The club’s book has no such chapter."))
    if due_on:
        club.milestones.update_or_create(chapter=found, defaults={"due_on": due_on})
    else:
        club.milestones.filter(chapter=found).delete()


@atomic_write
def share_progress(club: Club, member: Member, sku: str, *, is_shared: bool) -> None:
    lock_club(club)
    _require_book(club, sku)
    if not (participant := find_participant(club, member)):
        raise Forbidden(_("You are not in this club."))
    if is_shared:
        SharedProgress.objects.get_or_create(participant=participant, book=club.book)
    else:
        SharedProgress.objects.filter(participant=participant, book=club.book).delete()


def _require_book(club: Club, sku: str) -> None:
    if not club.listed_book or club.listed_book.sku != sku:
        raise Conflict(_("The club is no longer reading that book."))
