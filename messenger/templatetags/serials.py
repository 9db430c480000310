"""For the pages of lower apps, which may not import the messenger."""

from dataclasses import dataclass

from django import template
from django.urls import reverse

from accounts.models import Member
from messenger.serials import feeds, mail, subscribing
from messenger.serials.models import Subject, Subscription
from shop.catalogue.models import Author, Book

register = template.Library()
register.filter(feeds.feed_path)


@dataclass(frozen=True)
class Standing:
    is_book: bool
    subscription: Subscription | None
    lacks_address: bool


@register.simple_tag
def standing_with(subject: Subject, user: object) -> Standing:
    """No query for a guest, and one for a member who gets no mail."""
    own = subscribing.subscription_to(subject, user) if isinstance(user, Member) else None
    lacks_address = own and own.by_email and not mail.confirmed_addresses([own.member_id])
    return Standing(isinstance(subject, Book), own, bool(lacks_address))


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
