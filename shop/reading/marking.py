"""Every write to a member's place."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from core.db import after_commit, atomic_write
from core.errors import Conflict, Forbidden, Invalid
from core.text import tidy
from shop.publishing import paragraphs
from shop.publishing.models import Chapter
from shop.reading import passages
from shop.reading.access import Access
from shop.reading.models import Place
from shop.reading.signals import book_finished

FIRST_YEAR = 1970


class MovedSince(Conflict):
    """The place was moved later, or elsewhere, than this report knows of."""


@dataclass(frozen=True)
class Report:
    """What a browser or an API client says of its reader."""

    paragraph: int = 1
    ended: bool = False
    # When the reader was there, so that a request that arrives late loses to a newer one.
    read_at: datetime | None = None
    # How the paragraph begins, in case the chapter was corrected after the page was loaded.
    text: str = ""
    # A tab may not replace what another has saved since this one last knew the place.
    tab: str = ""
    known_at: datetime | None = None

    def is_older_than(self, place: Place) -> bool:
        is_late = self.read_at is not None and self.read_at < place.read_at
        is_unaware = self.known_at is not None and self.known_at < place.read_at
        return is_late or (is_unaware and self.tab != place.tab)


def keep_place(access: Access, chapter: Chapter, report: Report) -> None:
    member = access.member
    if member is None or not _may_keep(access, chapter):
        raise Forbidden(_("A place is kept only in a published chapter that you may read."))
    if report.read_at and report.read_at.year < FIRST_YEAR:
        raise Invalid(_("The time of reading cannot be before %d.") % FIRST_YEAR)
    texts = paragraphs.texts(chapter.html)
    paragraph = _paragraph_meant(report, texts)
    now = timezone.now()
    values = _start_of(chapter) | {
        "paragraph": paragraph,
        "share": 1 if report.ended else _share_before(paragraph, texts),
        "read_at": min(report.read_at or now, now),
        "tab": report.tab,
        "passage": passages.around(texts, paragraph),
    }
    later = access.listed_chapters().filter(position__gt=chapter.position)
    if report.ended and not access.edition.is_serial and not later.exists():
        values.update(finished_at=now, awaits_shelving=True)
    _store(member, chapter, report, values)


def begin_chapter(access: Access, chapter: Chapter, place: Place | None) -> None:
    """Opening it is all that a browser without JavaScript reports.

    `place` is what the caller saw. If another request has moved it since, that one stands.
    """
    if access.member is None or not _may_keep(access, chapter):
        return
    values = _start_of(chapter)
    if place:
        Place.objects.filter(pk=place.pk, read_at=place.read_at).update(**values)
    else:
        first = Place(member=access.member, book_id=chapter.edition_id, **values)
        Place.objects.bulk_create([first], ignore_conflicts=True)


def forget_place(member: Member, sku: str) -> None:
    Place.objects.filter(member=member, book__sku=sku).delete()


def _may_keep(access: Access, chapter: Chapter) -> bool:
    return chapter.is_published and access.may_read(chapter)


def _start_of(chapter: Chapter) -> dict[str, Any]:
    return {
        "chapter": chapter,
        "paragraph": 1,
        "share": 0,
        "read_at": timezone.now(),
        "tab": "",
        "position": chapter.position,
        "chapter_changed_at": chapter.changed_at,
        "passage": [],
    }


@atomic_write
def _store(member: Member, chapter: Chapter, report: Report, values: dict[str, object]) -> None:
    whose = {"member": member, "book_id": chapter.edition_id}
    place = Place.objects.select_for_update().filter(**whose).first()
    if place is None:
        Place.objects.create(**whose, **values)
    elif report.is_older_than(place):
        raise MovedSince(_("Your place in this book has moved since then."))
    else:
        Place.objects.filter(pk=place.pk).update(**values)
    if "finished_at" in values:
        after_commit(book_finished.send, sender=Place, **whose)


def _paragraph_meant(report: Report, texts: list[str]) -> int:
    if text := tidy(report.text)[: passages.KEPT_CHARACTERS]:
        if passages.around(texts, report.paragraph)[1] == text:
            return report.paragraph
        return passages.find([None, text, None], texts, report.paragraph).paragraph
    last = max(len(texts), 1)
    if not 1 <= report.paragraph <= last:
        raise Invalid(_("This chapter's paragraphs go from 1 to %(last)d.") % {"last": last})
    return report.paragraph


def _share_before(paragraph: int, texts: list[str]) -> float:
    lengths = [len(text) + 1 for text in texts]  # A picture has no text, and still counts.
    return sum(lengths[: paragraph - 1]) / (sum(lengths) or 1)
