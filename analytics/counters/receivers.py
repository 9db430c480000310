"""Counts chapters and missed searches, and keeps tastes in step with members and tags."""

from collections.abc import Collection

from django.http import HttpRequest

from accounts.models import Member
from analytics.counters import middleware, taste
from analytics.counters.services import note_sign_in
from analytics.counters.viewers import guest_viewer, member_viewer
from core.db import after_commit
from shop.catalogue.models import Book, Tag


def count_reader(request: HttpRequest, book: Book, **_signal: object) -> None:
    """Reading a chapter counts as a view of its book."""
    middleware.count_book_page(request, book)


def count_missed_search(request: HttpRequest, text: str, **_signal: object) -> None:
    middleware.note_missed_search(request, text)


def keep_guests_views(request: HttpRequest, user: Member, **_signal: object) -> None:
    note_sign_in(member_viewer(user), guest_viewer(request))


def forget_taste(instance: Member, **_signal: object) -> None:
    after_commit(taste.forget_unsaved, instance.pk)


def carry_taste_over(kept: Tag, others: Collection[int], **_signal: object) -> None:
    taste.merge_tags(kept.pk, others)
