"""Where a chapter lies in its book, and how long the rest will take."""

import re
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

from babel.core import get_global
from django.utils import timezone

from core import db
from shop.catalogue.models import Book
from shop.publishing.models import Chapter
from shop.reading.access import Access

# In the words of `core.words`, where a punctuation mark or a Chinese character is one too.
WORDS_A_MINUTE = 280
CHARACTERS_A_MINUTE = 450

# Constant, since the ORM takes longer to write these two queries than the database to run them.
NEIGHBOURS = """
SELECT c.id, c.number, c.position, c.title, sides.words_before, sides.words_after
FROM (
    SELECT MAX(CASE WHEN position < %s THEN position END) AS earlier,
           MIN(CASE WHEN position > %s THEN position END) AS later,
           SUM(CASE WHEN position < %s THEN words ELSE 0 END) AS words_before,
           SUM(CASE WHEN position > %s THEN words ELSE 0 END) AS words_after
    FROM shop_chapter WHERE edition_id = %s AND publish_at <= %s
) AS sides
JOIN shop_chapter AS c ON c.position IN (sides.earlier, sides.later)
WHERE c.edition_id = %s AND c.publish_at <= %s
"""


class Neighbour(NamedTuple):
    """A published chapter."""

    pk: int
    number: int
    position: int
    title: str


@dataclass(frozen=True)
class Bearings:
    previous: Neighbour | None
    following: Neighbour | None
    words_before: int
    words_after: int


def bearings_of(chapter: Chapter, access: Access) -> Bearings:
    here, published = chapter.position, (access.edition.pk, timezone.now())
    rows = db.fetch(NEIGHBOURS, here, here, here, here, *published, *published)
    near = {row[2] > chapter.position: Neighbour(*row[:4]) for row in rows}
    before, after = rows[0][4:] if rows else (0, 0)
    return Bearings(near.get(False), near.get(True), int(before), int(after))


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
