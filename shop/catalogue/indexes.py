"""Tells the indexes what a write to the catalogue changed. Called last inside its transaction."""

from collections.abc import Collection, Sequence

from django.db import connection

from core import db
from core.db import after_commit
from shop.catalogue.changes import Change
from shop.catalogue.models import Author, Book, Credit, Tag, Tagging
from shop.search import bitmaps, journal

WORDS = {"title", "byline", "series", "is_listed"}
FIGURES = {"price", "ebook_price", "ebook_file", "has_chapters", "year", "isbn"}


def books_saved(changes: Sequence[Change]) -> None:
    slugs = {slug for change in changes for slug in (*change.added_tags, *change.removed_tags)}
    relisted = [c.book.pk for c in changes if not c.is_new and "is_listed" in c.columns]
    slugs.update(Tag.objects.filter(books__in=relisted).values_list("slug", flat=True))
    books = {
        c.book.pk
        for c in changes
        if c.is_new or c.added_tags or c.removed_tags or WORDS.intersection(c.columns)
    }
    figures = {c.book.pk for c in changes if FIGURES.intersection(c.columns)}
    journal.record_changes(books=books, figures=figures - books)
    listing = bool(relisted) or any(change.is_new for change in changes)
    after_commit(bitmaps.forget_bitmaps, slugs, listing=listing)


def books_deleted(ids: Collection[int], tag_slugs: Collection[str]) -> None:
    journal.record_changes(books=ids)
    after_commit(bitmaps.forget_bitmaps, tag_slugs, listing=True)


def tags_changed(slugs: Collection[str]) -> None:
    """These tags were renamed, merged or deleted. Give the old slugs and the new."""
    journal.record_changes(tags=slugs)
    after_commit(bitmaps.forget_bitmaps, slugs, listing=False)


def warm() -> None:
    """After an import. Web processes follow it by themselves, but MySQL's planner does not.

    Going by a table that was empty, it reads every tagging to find those of a hundred books.
    """
    if connection.vendor == "mysql":
        tables = (model._meta.db_table for model in (Book, Author, Credit, Tag, Tagging))
        db.execute(f"ANALYZE TABLE {', '.join(tables)}")
