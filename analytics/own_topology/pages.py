"""This site's pages, as the catalogue describes them. Each is named as the sessionizer names it.

A page's query is no part of its name, so a list links to the books on all of its pages.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from django.urls import reverse

from analytics.own_topology.shelves import BATCH, Card, Shelves
from analytics.sessionizer.uris import decode
from core.batches import batched
from core.words import count_words
from shop.catalogue.models import Author, Book, Publisher, Series, Tag
from shop.catalogue.views import BOOKS_PER_PAGE, TAGS_PER_PAGE
from shop.chapters.models import Chapter

NEWEST_AT_HOME, POPULAR_AT_HOME = 12, 3
LINK_START = 'href="../'
LINKED_CHAPTER = re.compile(rf"{re.escape(LINK_START)}([0-9]{{1,9}})/")


@dataclass(frozen=True)
class Page:
    name: str
    words: int
    links: Iterable[str]
    # A crawler sees only the offer to buy where a paid chapter is.
    is_chapter: bool = False


def site_pages() -> Iterator[Page]:
    shelves = Shelves()
    everywhere = home, browse, tag_index = [
        reverse(n) for n in ("home", "shop:browse", "shop:tags")
    ]
    tags = list(shelves.of_kind(Tag))
    tag_pages = [tag.page for tag in tags]

    yield _list(home, 0, _at_home(shelves), everywhere)
    yield _list(browse, 0, list(shelves.cards.values()), everywhere)
    tag_words = _one_page_of([tag.name_words for tag in tags], TAGS_PER_PAGE)
    yield Page(tag_index, tag_words, [*everywhere, *tag_pages])
    for shelf in shelves.of_kind(Author, Series, Publisher, Tag):
        if shelf.page != browse:  # Where a tag such as ".." is shown.
            yield _list(shelf.page, shelf.name_words, shelf.cards, everywhere)
    for ids in batched(shelves.cards, BATCH):
        books = Book.objects.filter(pk__in=ids).order_by("pk")
        for pk, sku, blurb, has_chapters in books.values_list(
            "pk", "sku", "description", "has_chapters"
        ):
            reader = _reader_pages(pk, sku) if has_chapters else []
            yield _book_page(shelves.cards[pk], blurb, reader[0] if reader else None, everywhere)
            yield from reader
    # Their buyers still read them.
    withdrawn = Book.objects.filter(is_listed=False, has_chapters=True).order_by("pk")
    for pk, sku in withdrawn.values_list("pk", "sku"):
        if pk not in shelves.cards:
            yield from _reader_pages(pk, sku, is_listed=False)


def _at_home(shelves: Shelves) -> list[Card]:
    ids = Book.objects.listed().values_list("pk", flat=True)
    popular = ids.order_by("-popularity", "pk")[:POPULAR_AT_HOME]
    shown = [*popular, *ids.order_by("-pk")[:NEWEST_AT_HOME]]
    return [shelves.cards[pk] for pk in shown if pk in shelves.cards]


def _one_page_of(words: Sequence[int], per_page: int) -> int:
    return sum(words) * per_page // max(len(words), per_page)


def _list(name: str, heading_words: int, cards: Sequence[Card], links: Sequence[str]) -> Page:
    words = heading_words + _one_page_of([card.words for card in cards], BOOKS_PER_PAGE)
    return Page(name, words, [*links, *(card.page for card in cards)])


def _book_page(card: Card, blurb: str, contents: Page | None, links: Sequence[str]) -> Page:
    neighbours = card.neighbours()
    words = count_words(blurb) + sum(shown.words for shown in neighbours)
    words += sum(shelf.name_words for shelf in card.shelves)
    links = [*links, *(shelf.page for shelf in card.shelves), *(shown.page for shown in neighbours)]
    if contents:
        words, links = words + contents.words, [*links, *contents.links]
    return Page(card.page, words, links)


def _reader_pages(book: int, sku: str, *, is_listed: bool = True) -> list[Page]:
    """The contents, and then each published chapter."""
    published = Chapter.objects.all().published().filter(edition=book)
    rows = list(published.values_list("number", "title", "words"))
    names = {number: decode(reverse("shop:chapter", args=[sku, number])) for number, *_ in rows}
    in_order = list(names.values())
    contents = decode(reverse("shop:contents", args=[sku]))
    way_back = [decode(reverse("book", args=[sku]))] if is_listed else []
    cited = {
        number: [
            names[linked] for linked in map(int, LINKED_CHAPTER.findall(html)) if linked in names
        ]
        for number, html in published.filter(html__contains=LINK_START).values_list(
            "number", "html"
        )
    }
    pages = [Page(contents, sum(count_words(row[1]) for row in rows), [*way_back, *in_order])]
    for place, (number, _title, words) in enumerate(rows):
        beside = in_order[max(0, place - 1) : place + 2]
        links = [*way_back, contents, *beside, *cited.get(number, ())]
        pages.append(Page(names[number], words, links, is_chapter=True))
    return pages
