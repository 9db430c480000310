"""Counts chapters and missed searches, and keeps tastes in step with members and tags."""

from collections.abc import Collection

from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.http import HttpRequest

from accounts.models import Member
from analytics.counters import middleware, taste
from core.db import after_commit
from shop.catalogue.models import Tag
from shop.catalogue.signals import labels_merging
from shop.models import Book
from shop.reader.signals import chapter_opened
from shop.search.signals import found_nothing


@receiver(chapter_opened)
def count_reader(request: HttpRequest, book: Book, **_signal: object) -> None:
    """Reading a chapter counts as a view of its book."""
    middleware.count_book_page(request, book)


@receiver(found_nothing)
def count_missed_search(request: HttpRequest, text: str, **_signal: object) -> None:
    middleware.note_missed_search(request, text)


@receiver(post_delete, sender=Member)
def forget_taste(instance: Member, **_signal: object) -> None:
    after_commit(taste.forget_unsaved, instance.pk)


@receiver(labels_merging, sender=Tag)
def carry_taste_over(kept: Tag, others: Collection[int], **_signal: object) -> None:
    taste.merge_tags(kept.pk, others)
