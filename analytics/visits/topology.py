"""This site's topology: the word count and links of each page, worked out from the catalogue.

Pages are named as the sessionizer names them. A name has no query, so a list links to the books on
all of its pages. Importing this loads Polars.
"""

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from django.urls import reverse

from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.topology import find_table, open_table
from analytics.sessionizer.uris import decode
from analytics.sessionizer.workspace import keep_one_format
from analytics.visits.models import Site
from core.batches import batched
from core.words import count_words
from shop.catalogue.models import Author, Book, Credit, Publisher, Series, Tag, Tagging
from shop.catalogue.views import BOOKS_PER_PAGE, TAGS_PER_PAGE
from shop.chapters.models import Chapter

BATCH = 900  # From 1,000 ids, MariaDB joins a temporary table instead of using the index.
NEIGHBOURS = 6

NEWEST_AT_HOME, POPULAR_AT_HOME = 12, 3
LINK_START = 'href="../'
LINKED_CHAPTER = re.compile(rf"{re.escape(LINK_START)}([0-9]{{1,9}})/")

LINKS_AT_A_TIME = 100_000

PAGE_COLUMNS = pl.Schema({"page": pl.String, "words": pl.Int64, "is_chapter": pl.Boolean})
LINK_COLUMNS = pl.Schema({"source": pl.String, "target": pl.String})

# The stored topology is used for this many times as long as it took to write.
REWRITE_FACTOR = 200

Label = type[Author | Series | Publisher | Tag]


@dataclass(frozen=True)
class Page:
    name: str
    words: int
    links: Iterable[str]
    # A crawler sees only the offer to buy where a paid chapter is.
    is_chapter: bool = False


def topology_for_build(site: Site, requested: Iterable[str], folder: Path) -> Path | None:
    """Another site's topology is the one that was uploaded with its logs, if any."""
    whole = site.topology
    if not site.is_own:
        return whole if whole.is_dir() else None
    _refresh(whole)
    return _narrowed(whole, [decode(path) for path in requested], folder / "topology")


def _refresh(whole: Path) -> None:
    timing = whole / "seconds"
    with suppress(FileNotFoundError, ValueError):
        if time.time() < timing.stat().st_mtime + REWRITE_FACTOR * float(timing.read_text()):
            return
    began = time.monotonic()
    save_topology(site_pages(), whole, "parquet")
    timing.write_text(str(time.monotonic() - began))


def _narrowed(whole: Path, pages: list[str], folder: Path) -> Path:
    """Copies only the pages that were opened, so that a quiet day stays cheap in a large shop."""
    folder.mkdir()
    wanted = pl.Series(pages, dtype=pl.String).implode()
    for table, columns in (("pages", ["page"]), ("links", ["source", "target"])):
        rows = pl.scan_parquet(whole / f"{table}.parquet", glob=False)
        rows = rows.filter(pl.col(column).is_in(wanted) for column in columns)
        rows.sink_parquet(folder / f"{table}.parquet")
    return folder


@dataclass(slots=True, eq=False)
class _ListPage:
    """The page of an author, series, publisher or tag."""

    page: str
    name_words: int
    cards: list["_BookCard"] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class _BookCard:
    """A listed book, as other pages show it."""

    page: str
    words: int
    lists: list[_ListPage] = field(default_factory=list)
    first_author: _ListPage | None = None
    series: _ListPage | None = None
    place_in_series: int = 0

    def neighbours(self) -> list["_BookCard"]:
        """The books that its page shows from the same series, and by the same author."""
        shown = [self]
        if self.series:
            volumes = self.series.cards
            start = max(0, min(self.place_in_series - 2, len(volumes) - NEIGHBOURS - 1))
            shown = volumes[start : start + NEIGHBOURS + 1]
        by_author = self.first_author.cards if self.first_author else []
        return [*shown, *islice((card for card in by_author if card not in shown), NEIGHBOURS)]


class _Catalogue:
    """Which books are on which lists. It holds counts of words, and no text."""

    def __init__(self) -> None:
        self.cards: dict[int, _BookCard] = {}
        self._lists: dict[tuple[Label, int], _ListPage] = {}
        while ids := self._read_cards(after=next(reversed(self.cards), 0)):
            self._read_labels(ids)
        self._read_series()

    def lists_of(self, *kinds: Label) -> Iterator[_ListPage]:
        return (listing for (kind, _pk), listing in self._lists.items() if kind in kinds)

    def _read_cards(self, after: int) -> list[int]:
        books = Book.objects.listed().filter(pk__gt=after).order_by("pk")
        rows = books.values_list("pk", "sku", "title", "byline", "publisher", "publisher__name")
        ids = []
        for pk, sku, title, byline, publisher, name in rows[:BATCH]:
            page = decode(Book(sku=sku).get_absolute_url())
            self.cards[pk] = _BookCard(page, count_words(f"{title} {byline}"))
            ids.append(pk)
            if publisher:
                self._add_to_list(pk, Publisher, publisher, name=name)
        return ids

    def _read_labels(self, ids: list[int]) -> None:
        credits = Credit.objects.filter(book__in=ids).order_by("book_id", "position")
        for book, author, name in credits.values_list("book", "author", "author__name"):
            listing = self._add_to_list(book, Author, author, name=name)
            self.cards[book].first_author = self.cards[book].first_author or listing
        tags = Tagging.objects.filter(book__in=ids).order_by("book_id", "tag_id")
        for book, tag, name, slug in tags.values_list("book", "tag", "tag__name", "tag__slug"):
            self._add_to_list(book, Tag, tag, name=name, slug=slug)

    def _read_series(self) -> None:
        volumes = Book.objects.listed().exclude(series=None).in_reading_order()
        for book, series, name in volumes.values_list("pk", "series", "series__name").iterator():
            if card := self.cards.get(book):  # Unless it was listed a moment ago.
                card.series = self._add_to_list(book, Series, series, name=name)
                card.place_in_series = len(card.series.cards) - 1

    def _add_to_list(self, book: int, kind: Label, pk: int, **fields: str) -> _ListPage:
        if (listing := self._lists.get((kind, pk))) is None:
            path = kind(pk=pk, **fields).get_absolute_url().partition("?")[0]
            listing = self._lists[kind, pk] = _ListPage(decode(path), count_words(fields["name"]))
        listing.cards.append(self.cards[book])
        self.cards[book].lists.append(listing)
        return listing


def site_pages() -> Iterator[Page]:
    catalogue = _Catalogue()
    everywhere = home, browse, tag_index = [
        reverse(n) for n in ("home", "shop:browse", "shop:tags")
    ]
    tags = list(catalogue.lists_of(Tag))
    tag_pages = [tag.page for tag in tags]

    yield _list_page(home, 0, _at_home(catalogue), everywhere)
    yield _list_page(browse, 0, list(catalogue.cards.values()), everywhere)
    tag_words = _words_on_one_page([tag.name_words for tag in tags], TAGS_PER_PAGE)
    yield Page(tag_index, tag_words, [*everywhere, *tag_pages])
    for listing in catalogue.lists_of(Author, Series, Publisher, Tag):
        if listing.page != browse:  # Where a tag such as ".." is shown.
            yield _list_page(listing.page, listing.name_words, listing.cards, everywhere)
    for ids in batched(catalogue.cards, BATCH):
        books = Book.objects.filter(pk__in=ids).order_by("pk")
        for pk, sku, description, has_chapters in books.values_list(
            "pk", "sku", "description", "has_chapters"
        ):
            reader = _reader_pages(pk, sku) if has_chapters else []
            yield _book_page(
                catalogue.cards[pk], description, reader[0] if reader else None, everywhere
            )
            yield from reader
    # The buyers of an unlisted book still read it.
    withdrawn = Book.objects.filter(is_listed=False, has_chapters=True).order_by("pk")
    for pk, sku in withdrawn.values_list("pk", "sku"):
        if pk not in catalogue.cards:
            yield from _reader_pages(pk, sku, is_listed=False)


def _at_home(catalogue: _Catalogue) -> list[_BookCard]:
    ids = Book.objects.listed().values_list("pk", flat=True)
    popular = ids.order_by("-popularity", "pk")[:POPULAR_AT_HOME]
    shown = [*popular, *ids.order_by("-pk")[:NEWEST_AT_HOME]]
    return [catalogue.cards[pk] for pk in shown if pk in catalogue.cards]


def _words_on_one_page(words: Sequence[int], per_page: int) -> int:
    return sum(words) * per_page // max(len(words), per_page)


def _list_page(
    name: str, heading_words: int, cards: Sequence[_BookCard], links: Sequence[str]
) -> Page:
    words = heading_words + _words_on_one_page([card.words for card in cards], BOOKS_PER_PAGE)
    return Page(name, words, [*links, *(card.page for card in cards)])


def _book_page(
    card: _BookCard, description: str, contents: Page | None, links: Sequence[str]
) -> Page:
    neighbours = card.neighbours()
    words = count_words(description) + sum(shown.words for shown in neighbours)
    words += sum(listing.name_words for listing in card.lists)
    links = [
        *links,
        *(listing.page for listing in card.lists),
        *(shown.page for shown in neighbours),
    ]
    if contents:
        words, links = words + contents.words, [*links, *contents.links]
    return Page(card.page, words, links)


def _reader_pages(book: int, sku: str, *, is_listed: bool = True) -> list[Page]:
    """The contents, and then each published chapter."""
    published = Chapter.objects.all().published().filter(manuscript=book)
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


def save_topology(
    pages: Iterable[Page], folder: Path, output_format: str, crawl: Path | None = None
) -> tuple[int, int]:
    """Writes the pages, merged with a crawl's if given. Returns the numbers of pages and links.

    The folder's tables are replaced only once both are written.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder, prefix=".topology-") as name:
            scratch = Path(name)
            if crawl:  # A mistake in it is found before the long work.
                crawled_pages, crawled_links = _crawled_pages(crawl), _crawled_links(crawl, scratch)
            counts, links = _spool(pages, scratch)
            if crawl:
                counts, links = (
                    _merge_pages(counts, crawled_pages),
                    _merge_links(links, crawled_links),
                )
            tables = {"pages": counts.select("page", "words").lazy(), "links": links}
            _replace(tables, scratch, folder, output_format)
            return counts.height, links.select(pl.len()).collect(engine="streaming").item()
    except (OSError, pl.exceptions.PolarsError) as error:
        cause = getattr(error, "strerror", None) or error
        raise SessionizerError(f"Cannot write to {folder}: {cause}.") from error


def _spool(pages: Iterable[Page], scratch: Path) -> tuple[pl.DataFrame, pl.LazyFrame]:
    """Links are written to disk in parts, since a large shop's do not fit in memory."""
    counts: list[tuple[str, int, bool]] = []
    sources: list[str] = []
    targets: list[str] = []
    parts: list[Path] = []

    def flush() -> None:
        parts.append(scratch / f"part-{len(parts)}")
        pl.DataFrame([sources, targets], LINK_COLUMNS, orient="col").write_parquet(parts[-1])
        sources.clear()
        targets.clear()

    for page in pages:
        counts.append((page.name, page.words, page.is_chapter))
        linked = sorted(set(page.links) - {page.name})
        sources.extend([page.name] * len(linked))
        targets.extend(linked)
        if len(targets) >= LINKS_AT_A_TIME:
            flush()
    flush()
    return pl.DataFrame(counts, PAGE_COLUMNS, orient="row"), pl.scan_parquet(parts, glob=False)


def _crawled_pages(crawl: Path) -> pl.DataFrame:
    with open_table(find_table(crawl, "pages"), ("page", "words")) as table:
        return table.drop_nulls().with_columns(pl.col("words").cast(pl.Int64)).collect()


def _crawled_links(crawl: Path, scratch: Path) -> pl.LazyFrame:
    with open_table(find_table(crawl, "links"), ("source", "target")) as table:
        table.sink_parquet(scratch / "crawled")
    return pl.scan_parquet(scratch / "crawled", glob=False)


def _merge_pages(own: pl.DataFrame, crawled: pl.DataFrame) -> pl.DataFrame:
    """The catalogue knows a chapter better, and the crawler any other page that it read."""
    in_priority = [own.filter("is_chapter"), crawled, own]
    counts = pl.concat(table.select("page", "words") for table in in_priority)
    return counts.unique("page", keep="first", maintain_order=True)


def _merge_links(own: pl.LazyFrame, crawled: pl.LazyFrame) -> pl.LazyFrame:
    link = pl.struct("source", "target").hash()  # A join would hold every name in memory.
    known = own.select(link).collect(engine="streaming").to_series()
    return pl.concat([own, crawled.filter(~link.is_in(known.implode()))])


def _replace(
    tables: dict[str, pl.LazyFrame], scratch: Path, folder: Path, output_format: str
) -> None:
    for name, table in tables.items():
        (table.sink_csv if output_format == "csv" else table.sink_parquet)(scratch / name)
    for name in tables:
        (scratch / name).replace(folder / f"{name}.{output_format}")
    keep_one_format(folder, tables, output_format)
