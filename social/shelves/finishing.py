"""A book finished in the reader is shelved as read."""

from typing import Any

from django.dispatch import receiver
from django.utils import timezone

from accounts.models import Member
from accounts.services import lock_members
from core.db import atomic_write
from core.errors import Conflict
from shop.reader.models import Place
from shop.reader.signals import book_finished
from social.shelves import audiences, shelving
from social.shelves.models import Audience, Entry, Finish, Status

AT_A_TIME = 1000


@atomic_write
def shelve_finished(member: Member, book_id: int) -> None:
    """Once for each book, and never over a status that the member has chosen since."""
    lock_members(member)
    waiting = Place.objects.filter(member=member, book=book_id, awaits_shelving=True)
    place = waiting.select_related("book").first()
    waiting.update(awaits_shelving=False)
    if place is None or place.finished_at is None:
        return
    if not Finish.objects.get_or_create(member=member, book=place.book)[1]:
        return
    entry = member.entries.filter(book=place.book).first()
    if entry and entry.status == Status.READ:
        return
    if entry and entry.status and entry.changed_at > place.finished_at:
        return
    changes = shelving.Changes(
        status=Status.READ, finished_on=timezone.localdate(place.finished_at)
    )
    if entry:
        shelving.change_entry(member, place.book, **changes)
        return
    changes["audience"] = Audience.ONLY_ME
    try:
        entry = shelving.change_entry(member, place.book, **changes)
    except Conflict:  # Their shelves are full.
        return
    chosen = audiences.of_standard_shelves(member)
    if Audience.ONLY_ME not in (chosen["all"], chosen[Status.READ]):
        Entry.objects.filter(pk=entry.pk).update(offered_at=timezone.now())


def shelve_missed() -> None:
    missed = Place.objects.filter(awaits_shelving=True).select_related("member").order_by("pk")
    for place in missed[:AT_A_TIME]:
        shelve_finished(place.member, place.book_id)


@receiver(book_finished)
def _book_finished(member: Member, book_id: int, **signal: Any) -> None:
    shelve_finished(member, book_id)
