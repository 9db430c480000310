"""Telling subscribers of new chapters, once.

A book's new chapters are first gathered into a release. Its subscribers are then told a few at a
time, and each transaction records how far it got, so any worker can take up where another died.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from accounts.models import Member
from accounts.services import lock_members
from core.db import atomic_write
from core.text import tidy
from messenger.notices.notifying import notify
from messenger.serials import mail
from messenger.serials.models import Release, ReleasedChapter, Subscription
from shop.catalogue.models import Book
from shop.chapters.models import Chapter
from shop.orders.access import paid_ebooks
from shop.storefront.models import Storefront

AT_A_TIME = 50
TITLE_LENGTH = 90


def announce() -> None:
    for book in _books_with_news():
        _gather(book)
    pending = Release.objects.filter(is_told=False).order_by("pk")
    for release in list(pending.values_list("pk", flat=True)):
        while _tell_next(release):
            pass


def _books_with_news() -> list[int]:
    """A book that nobody can see yet keeps its news for the day it is listed."""
    is_seen = Q(edition__book__is_listed=True) | Exists(
        paid_ebooks().filter(book=OuterRef("edition"))
    )
    new = Chapter.objects.published().filter(is_seen, is_announced=False)
    return list(new.order_by("edition_id").values_list("edition", flat=True).distinct())


@atomic_write
def _gather(book: int) -> None:
    """Under the book's lock, which every write to its chapters takes too."""
    list(Book.objects.filter(pk=book).select_for_update().values_list("pk"))
    unannounced = Chapter.objects.published().filter(edition=book, is_announced=False)
    if new := list(unannounced.filter(released=None).values_list("pk", flat=True)):
        release = Release.objects.create(book_id=book, gathered_at=timezone.now())
        ReleasedChapter.objects.bulk_create(
            ReleasedChapter(chapter_id=chapter, release=release) for chapter in new
        )
    unannounced.exclude(released=None).update(is_announced=True)


@atomic_write
def _tell_next(release_id: int) -> bool:
    """False once there is no more for this worker to do. One that finds another at it leaves."""
    untold = Release.objects.filter(pk=release_id, is_told=False)
    if (release := untold.select_for_update(skip_locked=True).first()) is None:
        return False
    gathered = Chapter.objects.filter(released__release=release)
    chapters = list(gathered.published().without_text().prefetch_related("edition__book"))
    if not chapters and gathered.exists():
        return False  # Withdrawn halfway. The rest hear when it is back.
    subscriptions = Subscription.objects.covering(release.book).filter(
        since__lte=release.gathered_at, member__gt=release.last_member_id
    )
    ids = subscriptions.order_by("member_id").values_list("member", flat=True).distinct()
    batch = list(ids[:AT_A_TIME]) if chapters else []
    if batch:
        _tell(release, chapters, subscriptions, _audience(release.book, batch))
        release.last_member_id = batch[-1]
    release.is_told = len(batch) < AT_A_TIME
    release.save(update_fields=["last_member_id", "is_told"])
    return not release.is_told


def _audience(book: Book, among: Collection[int]) -> list[Member]:
    audience = Member.objects.filter(pk__in=among, is_active=True)
    if not book.is_listed:
        bought = paid_ebooks().filter(book=book, order__member=OuterRef("pk"))
        audience = audience.filter(Exists(bought))
    return list(audience.order_by("pk"))


def _tell(
    release: Release,
    chapters: Sequence[Chapter],
    subscriptions: QuerySet[Subscription],
    audience: Sequence[Member],
) -> None:
    lock_members(*audience)
    news: dict[int, set[int]] = defaultdict(set)
    mailed = set()
    for subscription in subscriptions.filter(member__in=audience):
        unheard = {chapter.pk for chapter in chapters}.difference(subscription.already_out)
        news[subscription.member_id] |= unheard
        if unheard and subscription.by_email:
            mailed.add(subscription.member_id)
    addresses, shop = mail.confirmed_addresses(mailed), Storefront.load()
    for member in audience:
        if new := [chapter for chapter in chapters if chapter.pk in news[member.pk]]:
            text, url = _headline(release.book, new), new[0].get_absolute_url()
            notify(member, kind="chapter", key=str(release.pk), text=text, url=url)
            if address := addresses.get(member.pk):
                mail.queue(member, address, subject=text, chapters=new, shop=shop)


def _headline(book: Book, chapters: Sequence[Chapter]) -> str:
    names = {"book": _short(book.title), "chapter": _short(chapters[0].title)}
    if len(chapters) == 1:
        return _("New in “%(book)s”: %(chapter)s") % names
    return ngettext(
        "%(count)d new chapter in “%(book)s”, beginning with “%(chapter)s”",
        "%(count)d new chapters in “%(book)s”, beginning with “%(chapter)s”",
        len(chapters),
    ) % {"count": len(chapters), **names}


def _short(title: str) -> str:
    return Truncator(tidy(title)).chars(TITLE_LENGTH)
