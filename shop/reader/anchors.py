"""Ties highlights, comments and a reader's reach to a paragraph, and keeps them there."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from django.db.models import F, Q
from django.utils.translation import gettext as _

from core.batches import grouped
from core.errors import Conflict, Invalid
from shop.chapters.models import Chapter, Manuscript
from shop.chapters.paragraphs import paragraph_letters, paragraph_texts
from shop.reader import passages
from shop.reader.models import END, Anchor, Reach

# A shorter paragraph, such as "Yes.", may be in another chapter by chance.
MIN_DISTINCT_LENGTH = 20
MOVING_FIELDS = {
    "chapter",
    "paragraph",
    "chapter_changed_at",
    "passage",
    "start",
    "length",
    "is_withdrawn",
}


def anchor_at(chapter: Chapter, paragraph: int, texts: list[str] | None = None) -> dict[str, Any]:
    """The fields of an `Anchor`. `texts` are the chapter's paragraphs, if the caller has them."""
    texts = paragraph_texts(chapter.html) if texts is None else texts
    number = max(len(texts), 1) if paragraph == END else checked_paragraph(paragraph, texts)
    return {
        "book_id": chapter.manuscript_id,
        "chapter": chapter,
        "paragraph": paragraph,
        "chapter_changed_at": chapter.changed_at,
        "passage": passages.around(texts, number),
    }


def checked_paragraph(paragraph: int, texts: list[str]) -> int:
    last = max(len(texts), 1)
    if not 1 <= paragraph <= last:
        raise Invalid(_("This chapter's paragraphs go from 1 to %(last)d.") % {"last": last})
    return paragraph


def require_version(chapter: Chapter, seen: str | None) -> None:
    """A page from before a correction has other numbers for the paragraphs."""
    if seen and seen != chapter.text_version:
        raise Conflict(
            _("This chapter has been corrected. Copy what you typed, and reload the page.")
        )


def step_back_from(instance: Chapter, **signal: Any) -> None:
    """Those who had reached a chapter that is deleted have still read all before it."""
    reaches = Reach.objects.filter(chapter=instance)
    earlier = Chapter.objects.filter(
        manuscript=instance.manuscript_id, position__lt=instance.position
    )
    if reaches.exists() and (previous := earlier.last()):
        reaches.update(**anchor_at(previous, max(previous.paragraphs, 1)))


def follow_corrections(manuscript: Manuscript, **signal: Any) -> None:
    is_stale = Q(chapter=None) | Q(chapter_changed_at__lt=F("chapter__changed_at"))
    for model in Anchor.__subclasses__():
        rows = model._default_manager
        if stale := list(
            rows.filter(is_stale, book=manuscript.pk).exclude(chapter=None, passage=[])
        ):
            _relocate(stale, manuscript)
            fields = [f.name for f in model._meta.concrete_fields if f.name in MOVING_FIELDS]
            rows.bulk_update(stale, fields, batch_size=200)


def _relocate(anchors: Iterable[Anchor], manuscript: Manuscript) -> None:
    @cache
    def text_of(pk: int) -> tuple[Chapter, list[str], list[str]]:
        chapter = manuscript.chapters.get(pk=pk)
        return chapter, paragraph_texts(chapter.html), paragraph_letters(chapter.html)

    @cache
    def beginnings() -> dict[str, list[int]]:
        return grouped(
            (text[: passages.PASSAGE_LENGTH], pk)
            for pk, html in manuscript.chapters.values_list("pk", "html").iterator(20)
            for text in paragraph_texts(html)
            if len(text) >= MIN_DISTINCT_LENGTH
        )

    @cache
    def find(pk: int | None, number: int, passage: tuple[str, ...]) -> tuple[int, int] | None:
        """In its own chapter, unless its very words are now only in another."""
        texts = text_of(pk)[1] if pk else []
        if pk and tuple(passages.around(texts, number)) == passage:
            return pk, number
        match = passages.find(passage, texts, number)
        if match.score < 1 and (others := beginnings().get(passage[1])):
            return others[-1], passages.find(passage, text_of(others[-1])[1], number).paragraph
        return (pk, match.paragraph) if pk else None

    for anchor in anchors:
        if anchor.chapter_id and not anchor.passage:
            last = max(len(text_of(anchor.chapter_id)[1]), 1)
            found: tuple[int, int] | None = anchor.chapter_id, min(anchor.paragraph, last)
        else:
            found = find(anchor.chapter_id, anchor.paragraph, tuple(anchor.passage))
        if found is None:
            anchor.passage = []
            continue
        chapter, texts, letters = text_of(found[0])
        paragraph = END if anchor.paragraph == END else found[1]
        for name, value in anchor_at(chapter, paragraph, texts).items():
            setattr(anchor, name, value)
        anchor.find_words_again(letters)
