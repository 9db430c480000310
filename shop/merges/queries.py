"""Finds the books that look like one work."""

import re
from collections.abc import Iterable

from core.batches import grouped
from core.cache.memory import cached
from core.cache.topics import CATALOGUE
from core.cache.versions import version_of
from core.text import digest, fold
from shop.catalogue.models import Book, Credit, Edition
from shop.merges.models import NotDuplicates

MAX_BOOKS = 50  # In one merge.
# What tells editions apart in a title, and not works.
EDITION_WORDS = re.compile(
    r"[(\[][^()\[\]]*[)\]]|^(the|an?) |, (the|an?)$|: a novel$"
    r"|[ ,:–—-]+((signed|used|hardback|hardcover|paperback|e-?book|hb|pb|edition|copy)\W*)+$"
)


def group_digest(ids: Iterable[int]) -> str:
    return digest(str(sorted(ids)))


def likely_duplicates() -> list[list[int]]:
    """Groups of book ids, oldest first, with one title and first author, or with one ISBN."""
    found = cached("duplicates", version_of(CATALOGUE), _alike_books)
    dismissed = set(NotDuplicates.objects.values_list("ids_digest", flat=True))
    return [list(ids) for ids in found if group_digest(ids) not in dismissed]


def _alike_books() -> list[tuple[int, ...]]:
    credits = Credit.objects.filter(position=0, book__merged_into=None)
    by_author = grouped(credits.values_list("author", "book"))
    authors = {pk: author for author, books in by_author.items() if len(books) > 1 for pk in books}
    books = Book.objects.unmerged().values_list("pk", "title", "series_position")
    by_title = grouped(
        ((authors[pk], _work_title(title)), (pk, position))
        for pk, title, position in books
        if pk in authors
    )
    groups = [
        [pk for pk, _position in rows]
        for rows in by_title.values()
        if len({position for _pk, position in rows} - {None}) < 2  # Not volumes of one series.
    ]
    groups += grouped(Edition.objects.exclude(isbn="").values_list("isbn", "book")).values()
    return sorted({tuple(sorted(set(ids))[:MAX_BOOKS]) for ids in groups if len(set(ids)) > 1})


def is_same_work(book: Book, title: str, series_position: object) -> bool:
    """Whether another book by its first author looks like an edition of it."""
    positions = {
        float(str(each)) for each in (book.series_position, series_position) if each is not None
    }
    return len(positions) < 2 and _work_title(book.title) == _work_title(title)


def _work_title(title: str) -> str:
    text = fold(title[:200])
    for _pass in range(2):  # "Kim, The (signed)" has one behind the other.
        text = EDITION_WORDS.sub("", text).strip()
    return re.sub(r"\W+", "", text) or title
