"""Finds the book in the shop that a row of a member's library means."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from rapidfuzz import fuzz, process

from shop.catalogue.models import Book, Credit, Edition
from social.imports import titles
from social.imports.authors import Name, have_same_authors, parse_author
from social.imports.titles import Similarity, Title

MAX_CANDIDATES = 4
NEAREST_BY_AUTHOR = 12


@dataclass(frozen=True)
class Match:
    book: int | None = None  # Set only when it is sure.
    candidates: tuple[int, ...] = ()


class Listing(NamedTuple):
    title: str
    series: str | None
    position: Decimal | None
    sku: str


class Candidate(NamedTuple):
    """A book that a row may mean. Better candidates sort later."""

    is_sure: bool
    shares_a_surname: bool
    similarity: Similarity
    spelling: float
    book: int


class Matcher:
    """Holds the listed books as they were when it was made, and asks the database nothing more."""

    def __init__(self) -> None:
        self._books: dict[int, Listing] = {}
        self._authors: dict[int, list[Name]] = defaultdict(list)
        self._by_isbn: dict[str, list[int]] = defaultdict(list)
        self._by_title: dict[str, list[int]] = defaultdict(list)
        self._by_surname: dict[str, dict[int, str]] = defaultdict(dict)
        columns = "pk", "title", "series__name", "series_position", "sku"
        for pk, title, series, position, sku in Book.objects.listed().values_list(*columns):
            self._books[pk] = Listing(title, series, position, sku)
            self._by_title[titles.main_key(title)].append(pk)
        editions = Edition.objects.exclude(isbn="").values_list("book", "isbn").distinct()
        for pk, isbn in editions:
            if pk in self._books:
                self._by_isbn[isbn].append(pk)
        for pk, written in Credit.objects.values_list("book_id", "author__name"):
            if pk in self._books and (name := parse_author(written)):
                self._authors[pk].append(name)
                self._by_surname[name[-1]][pk] = self._books[pk].title.lower()

    def match(
        self, title: str, authors: Sequence[str], isbns: Sequence[str] = (), sku: str = ""
    ) -> Match:
        # Another shop may give the SKU to another book, so the title must be the same too.
        for pk in self._by_title.get(titles.main_key(title), ()) if sku and title else ():
            if (self._books[pk].sku, self._books[pk].title) == (sku, title):
                return Match(pk)
        with_isbn = {pk for isbn in isbns if isbn for pk in self._by_isbn.get(isbn, ())}
        if not title:
            return _match_if_single(sorted(with_isbn))
        wanted = titles.parse_title(title)
        names = [*filter(None, map(parse_author, authors))]
        pool = {*with_isbn, *self._by_title.get(wanted.main, ()), *self._by_author(title, names)}
        ranked = sorted((self._candidate(pk, wanted, names) for pk in pool), reverse=True)
        sure = [
            each.book for each in ranked if each.is_sure and each.similarity == ranked[0].similarity
        ]
        if agreed := with_isbn.intersection(sure):
            return _match_if_single(sorted(agreed))
        plausible = [
            f.book for f in ranked if f.book in with_isbn and self._is_plausible(f, wanted)
        ]
        if sure or plausible:  # With both, the ISBN names one book and the title another.
            return _match_if_single([*plausible, *sure])
        near = [each.book for each in ranked if each.similarity]
        return Match(None, tuple(dict.fromkeys([*sorted(with_isbn), *near]))[:MAX_CANDIDATES])

    def _by_author(self, title: str, names: list[Name]) -> list[int]:
        return [
            pk
            for name in names[:2]
            for _title, _score, pk in process.extract(
                title.lower(),
                self._by_surname.get(name[-1], {}),
                scorer=fuzz.token_set_ratio,
                limit=NEAREST_BY_AUTHOR,
                score_cutoff=50,
            )
        ]

    def _title(self, pk: int) -> Title:
        title, series, position, _sku = self._books[pk]
        return titles.parse_title(title, series or "", position)

    def _candidate(self, pk: int, wanted: Title, names: list[Name]) -> Candidate:
        credited = self._authors.get(pk, [])
        shares_a_surname = not {name[-1] for name in names}.isdisjoint(
            name[-1] for name in credited
        )
        same_authors = have_same_authors(names, credited)
        listed = self._title(pk)
        similarity = titles.compare_titles(wanted, listed)
        if (
            similarity == Similarity.NEAR
            and names
            and credited
            and not (shares_a_surname or same_authors)
        ):
            similarity = Similarity.OTHER
        spelling = fuzz.ratio(wanted.whole, listed.whole)
        return Candidate(
            same_authors and similarity > Similarity.NEAR,
            shares_a_surname,
            similarity,
            spelling,
            pk,
        )

    def _is_plausible(self, candidate: Candidate, wanted: Title) -> bool:
        """For a book that has the row's ISBN, which may have been mistyped or used twice."""
        differences = wanted.kinds ^ self._title(candidate.book).kinds
        return bool(candidate.similarity) and differences.isdisjoint(["set", "guide"])


def _match_if_single(books: list[int]) -> Match:
    return Match(books[0]) if len(books) == 1 else Match(None, tuple(books[:MAX_CANDIDATES]))


def work_key(title: str, authors: Sequence[str], isbns: Sequence[str]) -> str:
    """The same for most members' rows of one book, whichever edition each has."""
    if not title:
        return isbns[0]
    name = parse_author(authors[0]) if authors else ()
    return f"{titles.parse_title(title).work} {name[0][0]} {name[-1]}" if name else title
