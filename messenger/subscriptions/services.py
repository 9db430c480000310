"""Subscribing and unsubscribing, and announcing new chapters to subscribers.

A book's new chapters are first collected into a `Release`. Its subscribers are then notified in
batches. Each batch's transaction records how far it got, so any worker can resume after a crash,
and nobody is notified twice.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from accounts import services as accounts_services
from accounts.models import Member
from core.db import atomic_write
from core.text import tidy
from messenger.notices.services import send_notice
from messenger.subscriptions import mail, queries
from messenger.subscriptions.models import Release, ReleasedChapter, Subject, Subscription
from shop.catalogue.models import Author, Book
from shop.chapters.models import Chapter
from shop.orders.queries import paid_ebooks
from shop.storefront.models import Storefront

BATCH_SIZE = 50
TITLE_LENGTH = 90


@atomic_write
def subscribe(member: Member, subject: Subject, *, by_email: bool | None = None) -> Subscription:
    """Subscribing again changes only `by_email`, and only if it is given."""
    accounts_services.lock_members(member)
    # This lock waits for a merge, a deletion or an import of chapters that is under way.
    get_object_or_404(type(subject).objects.select_for_update(), pk=subject.pk)
    subscription = queries.subscription_to(subject, member) or _new_subscription(member, subject)
    if by_email is not None:
        subscription.by_email = by_email
    subscription.save()
    return subscription


def _new_subscription(member: Member, subject: Subject) -> Subscription:
    if isinstance(subject, Book):
        subscription, books = Subscription(member=member, book=subject), [subject.pk]
    else:
        subscription = Subscription(member=member, author=subject)
        books = list(subject.books.listed().filter(has_chapters=True).values_list("pk", flat=True))
    unannounced = Chapter.objects.published().filter(manuscript__in=books, is_announced=False)
    subscription.already_published = list(unannounced.values_list("pk", flat=True))
    # Set after that query, so that any release made before it is older than the subscription.
    subscription.since = timezone.now()
    return subscription


@atomic_write
def unsubscribe(member: Member, subject: Subject) -> None:
    accounts_services.lock_members(member)
    Subscription.objects.to(subject).filter(member=member).delete()


@atomic_write
def stop_chapter_mail(member: Member, about: Book | None = None) -> None:
    """Stops the mail about one book and its authors, or all of it. Notices still come."""
    accounts_services.lock_members(member)
    own = Subscription.objects.filter(member=member)
    (own.covering(about) if about else own).update(by_email=False)


def move_subscribers(target: Author, others: Collection[int]) -> None:
    """For a merge of authors, which has locked them. Whoever had mail about any keeps it."""
    to_target = Subscription.objects.to(target)
    for other in others:
        to_other = Subscription.objects.filter(author=other)
        for duplicate in to_other.filter(Exists(to_target.filter(member=OuterRef("member")))):
            if duplicate.by_email:
                to_target.filter(member=duplicate.member_id).update(by_email=True)
            duplicate.delete()
        to_other.update(author=target)


# Announcing new chapters


def announce_new_chapters() -> None:
    # The chapters of a book that nobody can see yet are announced when it is listed.
    is_bought = Exists(paid_ebooks().filter(book=OuterRef("manuscript")))
    is_visible = Q(manuscript__book__is_listed=True) | is_bought
    new = Chapter.objects.published().filter(is_visible, is_announced=False)
    for book in list(new.order_by("manuscript_id").values_list("manuscript", flat=True).distinct()):
        _create_release(book)
    pending = Release.objects.filter(is_sent=False).order_by("pk")
    for release in list(pending.values_list("pk", flat=True)):
        while _send_next_batch(release):
            pass


@atomic_write
def _create_release(book: int) -> None:
    # Every write to a book's chapters takes this lock too.
    list(Book.objects.filter(pk=book).select_for_update().values_list("pk"))
    unannounced = Chapter.objects.published().filter(manuscript=book, is_announced=False)
    if new := list(unannounced.filter(released=None).values_list("pk", flat=True)):
        release = Release.objects.create(book_id=book, created_at=timezone.now())
        ReleasedChapter.objects.bulk_create(
            ReleasedChapter(chapter_id=chapter, release=release) for chapter in new
        )
    unannounced.exclude(released=None).update(is_announced=True)


@atomic_write
def _send_next_batch(release_id: int) -> bool:
    """Returns False when the release is done, or another worker has it."""
    unsent = Release.objects.filter(pk=release_id, is_sent=False)
    if (release := unsent.select_for_update(skip_locked=True).first()) is None:
        return False
    in_release = Chapter.objects.filter(released__release=release)
    chapters = list(in_release.published().without_text().prefetch_related("manuscript__book"))
    if not chapters and in_release.exists():
        return False  # The chapters were withdrawn. The rest are notified when they are back.
    subscriptions = Subscription.objects.covering(release.book).filter(
        since__lte=release.created_at, member__gt=release.last_member_id
    )
    ids = subscriptions.order_by("member_id").values_list("member", flat=True).distinct()
    batch = list(ids[:BATCH_SIZE]) if chapters else []
    if batch:
        _notify_batch(release, chapters, subscriptions, batch)
        release.last_member_id = batch[-1]
    release.is_sent = len(batch) < BATCH_SIZE
    release.save(update_fields=["last_member_id", "is_sent"])
    return not release.is_sent


def _notify_batch(
    release: Release,
    chapters: Sequence[Chapter],
    subscriptions: QuerySet[Subscription],
    batch: Collection[int],
) -> None:
    active = Member.objects.filter(pk__in=batch, is_active=True)
    if not release.book.is_listed:
        bought = paid_ebooks().filter(book=release.book, order__member=OuterRef("pk"))
        active = active.filter(Exists(bought))
    recipients = list(active.order_by("pk"))
    accounts_services.lock_members(*recipients)

    # A member may subscribe to both the book and its author, and still gets one notice.
    news: dict[int, set[int]] = defaultdict(set)
    wants_mail = set()
    for subscription in subscriptions.filter(member__in=recipients):
        ids = {chapter.pk for chapter in chapters}.difference(subscription.already_published)
        news[subscription.member_id] |= ids
        if ids and subscription.by_email:
            wants_mail.add(subscription.member_id)

    addresses, shop = mail.addresses_of(wants_mail), Storefront.load()
    for member in recipients:
        if new := [chapter for chapter in chapters if chapter.pk in news[member.pk]]:
            text, url = _headline(release.book, new), new[0].get_absolute_url()
            send_notice(member, kind="chapter", key=str(release.pk), text=text, url=url)
            if address := addresses.get(member.pk):
                mail.queue_chapter_mail(member, address, subject=text, chapters=new, shop=shop)


def _headline(book: Book, chapters: Sequence[Chapter]) -> str:
    titles = {"book": book.title, "chapter": chapters[0].title}
    short = {name: Truncator(tidy(title)).chars(TITLE_LENGTH) for name, title in titles.items()}
    if len(chapters) == 1:
        return _("New in “%(book)s”: %(chapter)s") % short
    return ngettext(
        "%(count)d new chapter in “%(book)s”, beginning with “%(chapter)s”",
        "%(count)d new chapters in “%(book)s”, beginning with “%(chapter)s”",
        len(chapters),
    ) % {"count": len(chapters), **short}
