"""Every write to a subscription."""

from collections.abc import Collection

from django.db.models import Exists, OuterRef
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.utils import timezone

from accounts.models import Member
from accounts.services import lock_members
from core.db import atomic_write
from messenger.serials.models import Subject, Subscription
from shop.catalogue.models import Author, Book
from shop.catalogue.queries import with_listed_books
from shop.chapters.models import Chapter
from shop.orders.access import open_ebooks


def book_for(member: Member, sku: str) -> Book:
    """One that is not listed is there only for its buyers, and for subscribers to leave."""
    book = get_object_or_404(Book, sku=sku)
    bought = open_ebooks(member).filter(book=book)
    if not (book.is_listed or bought.exists() or subscription_to(book, member)):
        raise Http404
    return book


def author_for(member: Member, pk: int) -> Author:
    author = get_object_or_404(Author, pk=pk)
    if not (with_listed_books(Author).filter(pk=pk).exists() or subscription_to(author, member)):
        raise Http404
    return author


def subscription_to(subject: Subject, member: Member) -> Subscription | None:
    return Subscription.objects.to(subject).filter(member=member).first()


@atomic_write
def subscribe(member: Member, subject: Subject, *, by_email: bool | None = None) -> Subscription:
    """Subscribing again changes only the choice of email, and that only if one is given."""
    lock_members(member)
    # Waits for a merge, a deletion or an import of chapters that is under way.
    get_object_or_404(type(subject).objects.select_for_update(), pk=subject.pk)
    subscription = subscription_to(subject, member) or _new_subscription(member, subject)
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
    out = Chapter.objects.published().filter(edition__in=books, is_announced=False)
    subscription.already_out = list(out.values_list("pk", flat=True))
    # Only now, so that whatever was gathered before that reading is older than the subscription.
    subscription.since = timezone.now()
    return subscription


@atomic_write
def unsubscribe(member: Member, subject: Subject) -> None:
    lock_members(member)
    Subscription.objects.to(subject).filter(member=member).delete()


@atomic_write
def stop_mail(member: Member, about: Book | None = None) -> None:
    """About that book and its authors, or about everything. Notices still come."""
    lock_members(member)
    mailed = Subscription.objects.filter(member=member)
    (mailed.covering(about) if about else mailed).update(by_email=False)


def pass_subscribers(kept: Author, others: Collection[int]) -> None:
    """Inside a merge, which has locked the authors. Whoever had mail about any of them keeps it."""
    of_kept = Subscription.objects.to(kept)
    for other in others:
        of_other = Subscription.objects.filter(author=other)
        for doubled in of_other.filter(Exists(of_kept.filter(member=OuterRef("member")))):
            if doubled.by_email:
                of_kept.filter(member=doubled.member_id).update(by_email=True)
            doubled.delete()
        of_other.update(author=kept)
