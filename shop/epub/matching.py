"""Which book an EPUB is for, and which of its chapters each part is."""

from collections import defaultdict
from collections.abc import Callable

from django.utils.text import slugify
from django.utils.translation import gettext as _
from selectolax.lexbor import LexborHTMLParser

from core.errors import Invalid
from core.text import caseless, digest, fold
from shop.catalogue.models import Book
from shop.epub.manuscript import Part
from shop.epub.metadata import Metadata
from shop.epub.trees import text_of
from shop.publishing.models import Chapter

ENDING_LETTERS = 300


def sku_for(metadata: Metadata) -> str:
    """The same each time. The title counts, since tools give many books one identifier."""
    identity = f"{metadata.identifier or ';'.join(metadata.authors)}\n{caseless(metadata.title)}"
    sku = f"{slugify(metadata.title)[:40].strip('-') or 'book'}-{digest(identity)[:6]}"
    if "isbn" not in metadata.values or Book.objects.filter(sku=sku).exists():
        return sku
    title = fold(metadata.title)
    listed = [
        book.sku
        for book in Book.objects.filter(isbn=metadata.values["isbn"]).order_by("sku")
        if fold(book.cover_title) in title or title in fold(book.title)
    ]
    if len(listed) > 1:
        message = _("Several books have this EPUB’s ISBN. Import it into one of them: %s")
        raise Invalid(message % ", ".join(listed))
    return listed[0] if listed else sku


def match_chapters(parts: list[Part], stored: list[Chapter]) -> list[Chapter | None]:
    """For each part. Files count least, since tools number them afresh when a chapter is added."""
    keys: list[Callable[[Part | Chapter], object]] = [
        lambda each: (each.source, _title(each)),
        lambda each: caseless(_title(each)),
        _ending,
        lambda each: each.source,
    ]
    matched: list[Chapter | None] = [None] * len(parts)
    for key in keys:
        taken = set(matched)
        waiting = defaultdict(list)
        for chapter in reversed(stored):
            if chapter.source and chapter not in taken:
                waiting[key(chapter)].append(chapter)
        for index, part in enumerate(parts):
            if matched[index] is None and waiting[key(part)]:
                matched[index] = waiting[key(part)].pop()
    return matched


def _title(each: Part | Chapter) -> str:
    return each.title if isinstance(each, Part) else each.source_title or each.title


def _ending(each: Part | Chapter) -> str:
    """Its last words, which a new heading leaves alone; or its file, if it has only pictures."""
    text = text_of(each.tree) if isinstance(each, Part) else LexborHTMLParser(each.html).text()
    return "".join(text.split())[-ENDING_LETTERS:] or each.source
