"""Keeps chapters in step with changes to their book."""

from collections.abc import Collection
from typing import Any

from shop.catalogue.models import Book
from shop.chapters import services
from shop.chapters.models import Chapter, Illustration, Manuscript


def discard_pictures(ids: Collection[int], **kwargs: Any) -> None:
    services.discard_picture_files(Illustration.objects.filter(chapter__manuscript__in=ids))


def mark_chapters_in_file(book: Book, had_file: bool, **kwargs: Any) -> None:
    """A new file may hold any chapter written so far, so it is withheld until all are published.

    The exception is a replacement while no chapter is published, since buyers have nothing else.
    """
    Manuscript.objects.filter(book=book.pk).update(matches_file=False)
    chapters = Chapter.objects.filter(manuscript=book.pk)
    if not had_file or chapters.published().exists():
        chapters.update(in_file=True)
