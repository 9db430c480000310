"""Where a chapter lies in its book, and how long the rest will take."""

import re
from dataclasses import dataclass
from math import ceil

from babel.core import get_global
from django.db.models import Max, Min, Q, Sum

from shop.catalogue.models import Book
from shop.publishing.models import Chapter
from shop.reading.access import Access

# In the words of `core.words`, where a punctuation mark or a Chinese character is one too.
WORDS_A_MINUTE = 280
CHARACTERS_A_MINUTE = 450


@dataclass(frozen=True)
class Bearings:
    previous: Chapter | None
    following: Chapter | None
    words_before: int
    words_after: int


def bearings_of(chapter: Chapter, access: Access) -> Bearings:
    listed = access.listed_chapters()
    before, after = Q(position__lt=chapter.position), Q(position__gt=chapter.position)
    found = listed.aggregate(
        previous=Max("position", filter=before, default=0),
        following=Min("position", filter=after, default=0),
        before=Sum("words", filter=before, default=0),
        after=Sum("words", filter=after, default=0),
    )
    sides = found["previous"], found["following"]
    near = {each.position: each for each in listed.without_text().filter(position__in=sides)}
    return Bearings(near.get(sides[0]), near.get(sides[1]), found["before"], found["after"])


def language_tag(book: Book) -> str:
    """For `lang`: "en" for "eng". It is empty, which means unknown, for what is not a code."""
    found = re.fullmatch(
        r"([A-Za-z]{2,3})((?:-[A-Za-z0-9]{1,8})*)", book.language.replace("_", "-")
    )
    if not found:
        return ""
    code = found[1].lower()
    return f"{get_global('language_aliases').get(code, code)}{found[2]}".replace("_", "-")


def pace(book: Book) -> int:
    in_characters = language_tag(book).partition("-")[0] in ("zh", "ja", "yue")
    return CHARACTERS_A_MINUTE if in_characters else WORDS_A_MINUTE


def minutes(words: int, words_a_minute: int) -> int:
    return max(1, ceil(words / words_a_minute))
