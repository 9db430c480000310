"""The reports that only this shop has: the sales funnel, chapters and missed searches."""

from collections.abc import Iterator
from itertools import pairwise
from urllib.parse import urlencode

import polars as pl
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _

from analytics.counters.queries import missed_searches
from analytics.reports import cells, charts, queries
from analytics.reports.goals import stage_table
from analytics.reports.report import MIN_VISITS, TOP, Figure, Report, Row, Table
from analytics.reports.selection import Selection
from shop.catalogue.models import Availability, Book
from shop.chapters.models import Chapter, Manuscript
from shop.search.models import Synonym
from shop.search.words import search_words

FUNNEL = ("visits", "saw_book", "added", "ordered")
SKU = pl.col("name").str.extract("^/books/([^/]+)/$")

SHOWN_SEARCHES, MAX_EXPORTED_SEARCHES = 50, 10_000


def funnel_report(request: HttpRequest, selection: Selection) -> Report:
    now, before = (
        queries.grand_totals(queries.hourly_totals(days)) for days in (selection, selection.before)
    )
    names = [_("Visited"), _("Opened a book"), _("Added to the cart"), _("Ordered")]
    counts, earlier = ([sums[stage] for stage in FUNNEL] for sums in (now, before))
    stages = stage_table(
        "funnel",
        _("From book to cart to order"),
        names,
        counts,
        earlier,
        labels=names,
        note=_(
            "A stage counts only after the one above, in the same visit. An order from a cart "
            "filled in an earlier visit is among the visits with an order, but not in the funnel."
        ),
    )
    offers = queries.ranked_with_before(selection, "offers", "visits", "added")
    books = Table(
        "book-pages",
        _("Book by book"),
        [_("Book"), _("Visits"), _("Before"), _("Added"), _("Share")],
        lambda: _book_page_rows(selection, offers),
        limit=TOP,
        note=_("Visits that opened a book’s page, and those that added it to the cart."),
        empty=_("Nobody opened a book’s page on these days."),
    )
    figures = [
        Figure.share(label, (now[part], now[whole]), (before[part], before[whole]))
        for label, part, whole in (
            (_("Book to cart"), "added", "saw_book"),
            (_("Cart to order"), "ordered", "added"),
            (_("Book to order"), "ordered", "saw_book"),
        )
    ]
    figures.append(Figure.count(_("Visits with an order"), now["bought"], before["bought"]))
    return Report([stages, books], figures, [*_abandoned_carts(now), *_unsold(offers)])


def _book_page_rows(selection: Selection, offers: pl.DataFrame) -> Iterator[Row]:
    for title, (_sku, page, visits, added, was) in cells.with_titles(
        offers.select(SKU.alias("sku"), pl.all())
    ):
        book = cells.filter_link(selection, "opened", page, title)
        yield [book, visits, was, added, cells.share(added, visits)]


def _abandoned_carts(sums: dict[str, int]) -> list[str]:
    left = sums["added"] - sums["ordered"]
    if sums["added"] < MIN_VISITS or left * 2 < sums["added"]:
        return []
    return [
        _(
            "%s of the visits that add a book end without an order. "
            "Look at your shipping prices and payment methods."
        )
        % cells.share(left, sums["added"]).text
    ]


def _unsold(offers: pl.DataFrame) -> list[str]:
    """Books never added to a cart, though the usual rate would give five additions or more."""
    expected = pl.col("visits") * pl.sum("added") / pl.sum("visits")
    unsold = offers.drop_nulls("name").filter(pl.col("added") == 0, expected.fill_nan(0) >= 5)
    visits = dict(unsold[:TOP].select(SKU, "visits").rows())
    books = Book.objects.filter(sku__in=visits)
    for_sale = [b for b in books if b.sku in visits and b.is_listed and b.availability]
    return [
        (
            _("“%(book)s” was opened in %(n)s visits and never added. It is out of stock.")
            if book.availability == Availability.SOLD_OUT
            else _(
                "“%(book)s” was opened in %(n)s visits and never added. "
                "Check its price and description."
            )
        )
        % {"book": book.title, "n": cells.as_text(visits[book.sku])}
        for book in sorted(for_sale, key=lambda book: -visits[book.sku])[:3]
    ]


def chapters_report(request: HttpRequest, selection: Selection) -> Report:
    read = queries.ranked_with_before(selection, "books_read", "visits").drop_nulls("name")
    books = Table(
        "books-read",
        _("Books read online"),
        [_("Book"), _("Visits"), _("Before"), _("Change")],
        lambda: _books_read_rows(selection, read),
        limit=2 * TOP,
        note=_("Choose one to see its chapters."),
        empty=_("Nobody opened a chapter on these days. Give a book a free first chapter."),
    )
    manuscripts = Manuscript.objects.select_related("book")
    wanted = [request.GET["book"]] if request.GET.get("book") else list(read["name"][:TOP])
    found = {
        manuscript.book.sku: manuscript for manuscript in manuscripts.filter(book__sku__in=wanted)
    }
    manuscript = next((found[sku] for sku in wanted if sku in found), None)
    if manuscript is None:
        unknown = request.GET.get("book") and [_("No book with that SKU can be read online.")]
        return Report([books], advice=unknown or [])
    table, advice = _chapters_table(selection, manuscript)
    return Report([table, books], advice=advice)


def _books_read_rows(selection: Selection, read: pl.DataFrame) -> Iterator[Row]:
    for title, (sku, visits, was) in cells.with_titles(read.rename({"name": "sku"})):
        book = cells.Formatted(
            title or sku, title or sku, cells.report_url("chapters", selection, book=sku)
        )
        yield [book, visits, was, cells.change(visits, was)]


def _chapter_counts(selection: Selection, sku: str) -> dict[int, tuple[int, int]]:
    found = queries.scan(selection.days, "chapters")
    if found is None:
        return {}
    sums = found.filter(sku=sku).group_by("number").agg(pl.sum("visits", "stops")).collect()
    return {number: (visits, stops) for number, visits, stops in sums.rows()}


def _chapters_table(selection: Selection, manuscript: Manuscript) -> tuple[Table, list[str]]:
    now, before = (
        _chapter_counts(days, manuscript.book.sku) for days in (selection, selection.before)
    )
    chapters = list(Chapter.objects.all().published().without_text().filter(manuscript=manuscript))
    opened, stops = ([now.get(c.number, (0, 0))[n] for c in chapters] for n in (0, 1))
    earlier = [before.get(chapter.number, (0, 0))[0] for chapter in chapters]
    # Stopping for the night is not leaving: whoever comes back opens the next chapter then.
    lost = [max(0, here - there) for here, there in pairwise(opened)]
    rows: list[Row] = [
        [
            f"{chapter.position}. {chapter.title}",
            _("free") if manuscript.is_free(chapter.position) else _("paid"),
            opened[place],
            earlier[place],
            cells.share(stops[place], opened[place]),
            cells.share(lost[place], opened[place]) if place < len(lost) else None,
        ]
        for place, chapter in enumerate(chapters)
    ]
    series = charts.visits_and_before(opened, earlier)
    table = Table(
        "chapters",
        manuscript.book.title,
        [_("Chapter"), _("Access"), _("Visits"), _("Before"), _("Stopped here"), _("Lost")],
        lambda: rows,
        chart=charts.bars([str(chapter.position) for chapter in chapters], series),
        note=_(
            "“Stopped here” are the visits that read no more of the book. Some come back, "
            "so “lost” says how many fewer visits opened the next chapter."
        ),
        empty=_("This book has no published chapter."),
    )
    rates = [(n / opened[at], at) for at, n in enumerate(lost) if n and opened[at] >= MIN_VISITS]
    if not rates:
        return table, []
    at = max(rates)[1]
    here, following = chapters[at : at + 2]
    if manuscript.is_free(here.position) and not manuscript.is_free(following.position):
        advice = _(
            "The steepest fall, %(share)s, is after “%(chapter)s”, where the free chapters end. "
            "Try ending them at a more gripping place, or a lower price."
        )
    else:
        advice = _(
            "The steepest fall, %(share)s, is after “%(chapter)s”. See why readers stop there."
        )
    share = cells.share(lost[at], opened[at]).text
    return table, [advice % {"share": share, "chapter": here.title}]


def searches_report(request: HttpRequest, selection: Selection) -> Report:
    listed = MAX_EXPORTED_SEARCHES if "export" in request.GET else SHOWN_SEARCHES + 1
    missed = missed_searches(selection.first, selection.last, listed)
    texts = [search.text for search in missed]
    earlier = missed_searches(selection.before.first, selection.before.last, listed, among=texts)
    before = {search.text: search.unique for search in earlier}
    browse = reverse("shop:browse")
    rows: list[Row] = [
        [
            cells.Formatted(search.text, search.text, f"{browse}?{urlencode({'q': search.text})}"),
            *(search.unique, before.get(search.text, 0), search.raw, search.last_day),
        ]
        for search in missed
    ]
    header = [_("Search"), _("People"), _("Before"), _("Searches"), _("Last")]
    if "export" not in request.GET and request.user.has_perm("shop.add_synonym"):
        header.append(_("Synonym"))
        rows = [[*row, link] for row, link in zip(rows, _synonym_links(texts), strict=True)]
    table = Table(
        "searches",
        _("Searches that found nothing"),
        header,
        lambda: rows,
        limit=SHOWN_SEARCHES,
        note=_(
            "These also include searches of which only some words were found. "
            "A person counts once per search and day. Follow a search to try it now."
        ),
        empty=_("No search came up empty on these days. Try a longer range."),
    )
    advice = [
        _("“%s” is the most wanted. Stock it, or add a synonym for a book you have.") % search.text
        for search in missed[:1]
        if search.unique > 1
    ]
    remarks = [_("Searches are not tied to visits, so no filter applies.")] * bool(
        selection.filters
    )
    return Report([table], advice=advice, context={"remarks": remarks})


def _synonym_links(texts: list[str]) -> Iterator[cells.Formatted]:
    known = {tuple(search_words(synonym.text)): synonym for synonym in Synonym.objects.all()}
    for text in texts:
        if synonym := known.get(tuple(search_words(text))):
            url = reverse("admin:shop_synonym_change", args=[synonym.pk])
            yield cells.Formatted(synonym.meaning, None, url)
        else:
            url = f"{reverse('admin:shop_synonym_add')}?{urlencode({'text': text})}"
            yield cells.Formatted(_("Add"), None, url)
