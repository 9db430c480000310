"""Matches an EPUB to a stored book and its chapters, and checks that no paid text becomes free."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

from django.utils.text import slugify
from django.utils.translation import gettext as _
from selectolax.lexbor import LexborHTMLParser

from core.errors import Invalid
from core.markup import body_of
from core.text import caseless, digest, fold
from shop.catalogue.models import Book
from shop.chapters.models import Chapter
from shop.epub.metadata import Metadata
from shop.epub.parser import ParsedChapter
from shop.epub.xhtml import count_letters, text_of

# Chapters are matched by this many of their last letters.
ENDING_LETTERS = 300
# A shorter text is a part's title page or a note rather than a real chapter.
MIN_CHAPTER_LETTERS = 1000
# Shorter sentences, or fewer of them, may occur in two chapters by chance.
MIN_SENTENCE_LETTERS = 12
MIN_SHARED_SENTENCES = 3


def sku_for(metadata: Metadata) -> str:
    """The same file always gives the same SKU. The title counts, since tools reuse identifiers."""
    identity = f"{metadata.identifier or ';'.join(metadata.authors)}\n{caseless(metadata.title)}"
    sku = f"{slugify(metadata.title)[:40].strip('-') or 'book'}-{digest(identity)[:6]}"
    if "isbn" not in metadata.values or Book.objects.filter(sku=sku).exists():
        return sku
    title = fold(metadata.title)
    listed = [
        book.sku
        for book in Book.objects.filter(editions__isbn=metadata.values["isbn"])
        .distinct()
        .order_by("sku")
        if fold(book.cover_title) in title or title in fold(book.title)
    ]
    if len(listed) > 1:
        message = _("Several books have this EPUB’s ISBN. Import it into one of them: %s")
        raise Invalid(message % ", ".join(listed))
    return listed[0] if listed else sku


def match_chapters(parsed: list[ParsedChapter], stored: list[Chapter]) -> list[Chapter | None]:
    """Returns the stored chapter, or None, for each parsed one.

    File names are tried last, since tools renumber the files when a chapter is added.
    """
    keys: list[Callable[[ParsedChapter | Chapter], object]] = [
        lambda each: (each.source, _title(each)),
        lambda each: caseless(_title(each)),
        _ending,
        lambda each: each.source,
    ]
    matched: list[Chapter | None] = [None] * len(parsed)
    for key in keys:
        taken = set(matched)
        unmatched = defaultdict(list)
        for chapter in reversed(stored):
            if chapter.source and chapter not in taken:
                unmatched[key(chapter)].append(chapter)
        for index, each in enumerate(parsed):
            if matched[index] is None and unmatched[key(each)]:
                matched[index] = unmatched[key(each)].pop()
    return matched


def _title(each: ParsedChapter | Chapter) -> str:
    return each.title if isinstance(each, ParsedChapter) else each.source_title or each.title


def _ending(each: ParsedChapter | Chapter) -> str:
    """The last words, which a new heading does not change. Without text, the file's name."""
    text = (
        text_of(each.tree)
        if isinstance(each, ParsedChapter)
        else LexborHTMLParser(each.html).text()
    )
    return "".join(text.split())[-ENDING_LETTERS:] or each.source


def sample_length(parsed: list[ParsedChapter]) -> int:
    """The sample runs through the first real chapter, or stops before it if there is no other."""
    work = [position for position, each in enumerate(parsed, 1) if not each.is_front_or_back_matter]
    long = [at for at in work if count_letters(text_of(parsed[at - 1].tree)) >= MIN_CHAPTER_LETTERS]
    chapters = long or work or [1]
    return chapters[0] if len(chapters) > 1 else chapters[0] - 1


class HiddenText:
    """The text that was paid or unpublished before an import.

    It is compared by sentence, because a corrected file may move text to another title or file.
    """

    def __init__(self, stored: list[Chapter], is_open: Callable[[Chapter], bool]) -> None:
        self._is_open = is_open
        self._open = {each.number: each.html for each in stored if is_open(each)}
        self._hidden = {each.number: each.html for each in stored if not is_open(each)}

    def first_to_expose(self, chapters: list[Chapter]) -> Chapter | None:
        """Returns the first open chapter that holds text which was hidden."""
        lost_one = not self._hidden.keys() <= {chapter.number for chapter in chapters}
        for chapter in filter(self._is_open, chapters if self._hidden else []):
            if chapter.number in self._hidden:
                return chapter
            if chapter.html == self._open.get(chapter.number):
                continue
            sentences = _sentences(chapter.html)
            fresh = sentences - self._open_sentences
            hidden = len(fresh & self._hidden_sentences)
            is_substantial = chapter.number not in self._open or len(fresh) >= MIN_SHARED_SENTENCES
            may_be_rewritten = lost_one and is_substantial and fresh == sentences
            if may_be_rewritten or hidden >= MIN_SHARED_SENTENCES or hidden > len(sentences) / 2:
                return chapter
        return None

    @cached_property
    def _open_sentences(self) -> set[int]:
        return set().union(*map(_sentences, self._open.values()))

    @cached_property
    def _hidden_sentences(self) -> set[int]:
        return set().union(*map(_sentences, self._hidden.values()))


def _sentences(html: str) -> set[int]:
    pieces = re.split("[.!?。！？؟।]", body_of(html).text())
    bare = (re.sub(r"\W+", "", piece).casefold() for piece in pieces)
    return {hash(sentence) for sentence in bare if len(sentence) >= MIN_SENTENCE_LETTERS}
