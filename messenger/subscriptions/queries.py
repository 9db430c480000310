"""Reading a member's subscriptions, and finding what they may subscribe to."""

from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.http import Http404
from django.shortcuts import get_object_or_404

from accounts.models import Member
from messenger.subscriptions.models import Subject, Subscription
from shop.catalogue.models import Author, Book
from shop.catalogue.queries import book_or_404, with_listed_books
from shop.chapters.models import Chapter
from shop.orders.queries import owned_ebooks


def book_for(member: Member, sku: str) -> Book:
    """An unlisted book is found only by its buyers, and by subscribers so that they can leave."""
    book = book_or_404(Book.objects.all(), sku)
    bought = owned_ebooks(member).filter(book=book)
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


def subscriptions_of(member: Member) -> QuerySet[Subscription]:
    """Newest first."""
    return member.subscriptions.select_related("book", "author").order_by("-pk")


def subscriptions_with_status(member: Member) -> QuerySet[Subscription]:
    """Adds whether the member can open each one's page, and the time of a book's last chapter."""
    chapters = Chapter.objects.published().filter(manuscript=OuterRef("book"))
    rows: QuerySet[Subscription] = subscriptions_of(member).annotate(
        is_bought=Exists(owned_ebooks(member).filter(book=OuterRef("book"))),
        is_author_public=Exists(Book.objects.listed().filter(authors=OuterRef("author"))),
        last_chapter_at=Subquery(chapters.order_by("-publish_at").values("publish_at")[:1]),
    )
    return rows
