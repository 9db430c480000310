"""Searches a book's text: for a reader's words, and for the passages that a comment quotes."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from django.utils.translation import gettext as _

from core.batches import batched
from core.cache.memory import cached_each
from core.errors import Invalid
from core.redis.rate_limit import Rate, client_network, count_call
from core.text import encodable, excerpt, fold
from shop.chapters.models import Chapter, ChapterQuerySet, Manuscript
from shop.chapters.paragraphs import paragraph_texts
from shop.reader.queries import Access

MAX_QUERY = 200
RATE = Rate.parse("60/minute")
CHAPTERS_AT_A_TIME = 20
# A run of this many letters is a quotation. It holds a probe, which is tried at every step.
QUOTE_LETTERS, PROBE_LETTERS, PROBE_STEP = 30, 20, 10
NOT_LETTERS = re.compile(r"[\W_]+")
READINGS = re.compile(r"<(r[tp])\b[^>]*>.{0,200}?</\1>")


class Found(NamedTuple):
    chapter: Chapter
    paragraph: int
    text: str


class Quote(NamedTuple):
    start: int
    end: int
    chapter_id: int


def search_book(access: Access, query: str, rows: slice, client_address: str) -> list[Found]:
    """The paragraphs that hold this phrase, in any case and with any accents and punctuation."""
    if len(query) > MAX_QUERY:
        raise Invalid(_("Search for at most %(limit)d characters.") % {"limit": MAX_QUERY})
    if not (words := [*filter(None, NOT_LETTERS.split(fold(encodable(query))))]):
        return []
    count_call(
        f"book-search:{access.member.pk if access.member else client_network(client_address)}", RATE
    )
    phrase = re.compile(r"[\W_]*".join(map(re.escape, words)))
    matches = (
        (chapter, number, found[0])
        for chapter, texts in _folded(access.readable_chapters())
        for number, text in enumerate(texts, 1)
        if (found := phrase.search(text))
    )
    wanted = list(islice(matches, rows.start, rows.stop))
    shown = access.readable_chapters().filter(pk__in={chapter.pk for chapter, *_rest in wanted})
    texts = {pk: _texts(html) for pk, html in shown.values_list("pk", "html")}
    return [
        Found(chapter, number, excerpt(text, match))
        for chapter, number, match in wanted
        for text in texts.get(chapter.pk, [])[number - 1 : number]
    ]


def quotes_in(text: str, manuscript: Manuscript) -> list[Quote]:
    """The parts of `text` that are in any chapter, even one that its writer may not read."""
    spelt = [(at, each) for at, sign in enumerate(text) for each in NOT_LETTERS.sub("", fold(sign))]
    letters = "".join(each for _at, each in spelt)
    if len(letters) < QUOTE_LETTERS:
        return []
    starts = range(0, len(letters) - PROBE_LETTERS + 1, PROBE_STEP)
    quotes = []
    for chapter, texts in _folded(manuscript.chapters.all()):
        whole, end = NOT_LETTERS.sub("", "".join(texts)), 0
        for start in starts:
            if start + PROBE_LETTERS > end and letters[start : start + PROBE_LETTERS] in whole:
                end = start + PROBE_LETTERS
                while start and letters[start - 1 : end] in whole:
                    start -= 1
                while end < len(letters) and letters[start : end + 1] in whole:
                    end += 1
                if end - start >= QUOTE_LETTERS:
                    quotes.append(Quote(spelt[start][0], spelt[end - 1][0] + 1, chapter.pk))
    return quotes


def _texts(html: str) -> list[str]:
    """Without ruby's readings, which nobody types."""
    return paragraph_texts(READINGS.sub("", html))


def _folded(chapters: ChapterQuerySet) -> Iterator[tuple[Chapter, list[str]]]:
    def read(missing: list[tuple[int, object]]) -> dict[tuple[int, object], list[str]]:
        rows = Chapter.objects.filter(pk__in=[pk for pk, _changed_at in missing])
        return {
            (pk, changed_at): [*map(fold, _texts(html))]
            for pk, changed_at, html in rows.values_list("pk", "changed_at", "html")
        }

    for some in batched(chapters.without_text(), CHAPTERS_AT_A_TIME):
        found = cached_each("folded chapter", "", [(c.pk, c.changed_at) for c in some], read)
        yield from ((each, found.get((each.pk, each.changed_at), [])) for each in some)
