"""Dismissing a suggestion, so that it is never made again."""

from django.utils.translation import gettext as _

from accounts.models import Member
from core.db import atomic_write
from core.errors import Invalid
from shop.catalogue.models import Book
from social.recommendations.models import DismissedBook, DismissedPerson


@atomic_write
def dismiss_book(member: Member, book: Book) -> None:
    DismissedBook.objects.get_or_create(member=member, book=book)


@atomic_write
def dismiss_person(member: Member, person: Member) -> None:
    """The person is not told, and can still be found and followed."""
    if member == person:
        raise Invalid(_("You are never suggested to yourself."))
    DismissedPerson.objects.get_or_create(member=member, person=person)
