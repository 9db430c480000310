"""Template tags for the subscribe box and feed links, which the shop's pages include."""

from django import template
from django.urls import reverse

from accounts.models import Member
from messenger.subscriptions import feeds, mail, queries
from messenger.subscriptions.models import Subject
from shop.catalogue.models import Author, Book

register = template.Library()
register.filter(feeds.feed_path)


@register.simple_tag
def subscription_status(subject: Subject, user: object) -> dict[str, object]:
    """Takes no query for a guest, and one for a member who gets no mail."""
    own = queries.subscription_to(subject, user) if isinstance(user, Member) else None
    return {
        "subscription": own,
        "lacks_address": own and own.by_email and not mail.addresses_of([own.member_id]),
    }


@register.filter
def subscribe_path(subject: Subject) -> str:
    if isinstance(subject, Book):
        return reverse("messenger:subscribe_book", args=[subject.sku])
    return reverse("messenger:subscribe_author", args=[subject.pk])


@register.filter
def is_author(subject: object) -> bool:
    return isinstance(subject, Author)


@register.filter
def writes_chapters(author: Author) -> bool:
    return author.books.listed().filter(has_chapters=True).exists()
