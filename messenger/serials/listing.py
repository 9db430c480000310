"""A member's subscriptions, as their page and the API list them."""

from django.db.models import Exists, OuterRef, QuerySet, Subquery

from accounts.models import Member
from messenger.serials.models import Subscription
from shop.catalogue.models import Book
from shop.chapters.models import Chapter
from shop.orders.access import open_ebooks


def subscriptions_of(member: Member) -> QuerySet[Subscription]:
    """Newest first."""
    return member.subscriptions.select_related("book", "author").order_by("-pk")


def for_page(member: Member) -> QuerySet[Subscription]:
    """With what decides whether each still has a page, and when a book last had a chapter."""
    chapters = Chapter.objects.published().filter(edition=OuterRef("book"))
    rows: QuerySet[Subscription] = subscriptions_of(member).annotate(
        is_bought=Exists(open_ebooks(member).filter(book=OuterRef("book"))),
        is_author_public=Exists(Book.objects.listed().filter(authors=OuterRef("author"))),
        last_chapter_at=Subquery(chapters.order_by("-publish_at").values("publish_at")[:1]),
    )
    return rows
