"""Indexes what changes in the catalogue, and records searches for autocomplete."""

import logging
from collections.abc import Collection, Sequence

from django.http import HttpRequest
from redis import RedisError

from accounts.auth import signed_in, viewer_of
from core.db import after_commit
from shop.catalogue.edits import Change
from shop.catalogue.models import Tag
from shop.catalogue.summary import SEARCHED
from shop.search import bitmaps, history, journal, phrases
from shop.search.words import prefix_key

logger = logging.getLogger(__name__)

# A change to one of these columns indexes the whole book again.
WORD_COLUMNS = {"title", "byline", "series", "series_position", "description", "is_listed"}
# A change to one of these updates only what books are sorted and filtered by.
SORT_COLUMNS = {*SEARCHED, "year"}


def index_saved_books(changes: Sequence[Change], **_signal: object) -> None:
    slugs = {slug for change in changes for slug in (*change.added_tags, *change.removed_tags)}
    relisted = [c.book.pk for c in changes if not c.is_new and "is_listed" in c.columns]
    slugs.update(Tag.objects.filter(books__in=relisted).values_list("slug", flat=True))
    books = {
        c.book.pk
        for c in changes
        if c.is_new or c.added_tags or c.removed_tags or WORD_COLUMNS.intersection(c.columns)
    }
    figures = {c.book.pk for c in changes if SORT_COLUMNS.intersection(c.columns)}
    journal.record_changes(books=books, figures=figures - books)
    listing = bool(relisted) or any(change.is_new for change in changes)
    after_commit(bitmaps.forget_bitmaps, slugs, listing=listing)


def index_repriced_books(ids: Collection[int], **_signal: object) -> None:
    journal.record_changes(figures=ids)


def reindex_books(ids: Collection[int], tag_slugs: Collection[str], **_signal: object) -> None:
    """For books that were deleted, merged or split."""
    journal.record_changes(books=ids)
    after_commit(bitmaps.forget_bitmaps, tag_slugs, listing=True)


def index_changed_tags(slugs: Collection[str], **_signal: object) -> None:
    journal.record_changes(tags=slugs)
    after_commit(bitmaps.forget_bitmaps, slugs, listing=False)


def record_search(request: HttpRequest, text: str, corrected: bool, **_signal: object) -> None:
    try:
        # The API goes by its token alone, whatever cookie comes with it.
        member = viewer_of(request) if hasattr(request, "auth") else signed_in(request)
        if member and prefix_key(text):
            history.add_search(member, text)
        if not corrected:  # A misspelling is in no book, so it could never be shared.
            phrases.count_search(text, member, request.META.get("REMOTE_ADDR", ""))
    except RedisError as error:
        logger.warning("Redis missed a search: %s", error)
    except Exception:  # Whatever went wrong, the visitor still gets their books.
        logger.exception("A search could not be recorded.")
