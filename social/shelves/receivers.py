"""Shelves a book that was finished in the reader."""

from typing import Any

from django.dispatch import receiver

from accounts.models import Member
from shop.reader.signals import book_finished
from social.shelves import services


@receiver(book_finished)
def shelve_finished_book(member: Member, book_id: int, **signal: Any) -> None:
    services.shelve_finished(member, book_id)
