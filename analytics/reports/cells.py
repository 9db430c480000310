"""The values in a report's cells: numbers, pages and reasons, for the screen and for export."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from urllib.parse import urlencode

import polars as pl
from django.urls import reverse
from django.utils import timezone
from django.utils.formats import date_format, number_format
from django.utils.html import escape, format_html
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from analytics.reports.selection import FILTERS, Selection
from analytics.sessionizer.report import humanize
from analytics.visits.summaries import LEFT
from core.tables.writer import Cell
from core.text import digest
from shop.catalogue.models import Book
from shop.catalogue.queries import books_by_sku
from shop.storefront.countries import country_name
from shop.storefront.money import format_money, round_money

TITLES_AT_ONCE = 200
PAGE_FILTERS = ("entry", "exit", "opened")
_KINDS = {
    "home": gettext_lazy("Home"),
    "browse": gettext_lazy("Browsing"),
    "chapter": gettext_lazy("Reading"),
    "book": gettext_lazy("Book"),
    "ranking": gettext_lazy("Ranking"),
    "cart": gettext_lazy("Cart"),
    "checkout": gettext_lazy("Checkout"),
    "order": gettext_lazy("Order"),
    "library": gettext_lazy("Library"),
    "people": gettext_lazy("People"),
    "messages": gettext_lazy("Messages"),
    "account": gettext_lazy("Account"),
    "other": gettext_lazy("Other"),
    LEFT: gettext_lazy("Left"),
}
# Each is why one visit began, and so why the visit before it ended.
_REASONS = {
    "first_hit": gettext_lazy("It was the visitor’s first visit of the day."),
    "home": gettext_lazy("The visitor opened the home page."),
    "from_home": gettext_lazy("The visitor started again from the home page."),
    "no_referrer": gettext_lazy(
        "The visitor came from another site, a bookmark or a typed address."
    ),
    "reading_time": gettext_lazy("The visitor paused for longer than the last page takes to read."),
    "long_pause": gettext_lazy("The visitor paused for too long to be still reading."),
    "arrival": gettext_lazy(
        "The next page came after a pause, more like a new arrival than a click."
    ),
    "referrer_not_in_visit": gettext_lazy(
        "The visitor came from a page that was not part of the visit."
    ),
    "timeout": gettext_lazy("The visitor paused for longer than the time-out."),
    "last_hit": gettext_lazy("The visitor opened no further page that day."),
}


@dataclass(frozen=True)
class Formatted:
    """A value that has one form on a page, and another in a spreadsheet."""

    text: str
    value: Cell
    url: str = ""
    css_class: str = ""


Value = Formatted | Cell


def share(part: int, whole: int) -> Formatted:
    """A spreadsheet gets the fraction."""
    if not whole:
        return Formatted("–", None)
    return Formatted(humanize.share(part, whole), round(Decimal(part) / whole, 4))


def change(now: float, before: float) -> Formatted:
    if not before:
        return Formatted(_("new") if now else "–", None)
    growth = now / before - 1
    text = f"{growth:+,.0%}".replace("-", "−") if abs(growth) > 0.005 else "0%"
    return Formatted(text, round(Decimal(growth), 4))


def duration(seconds: float) -> Formatted:
    return Formatted(humanize.duration(round(seconds)), round(seconds))


def money(hundredths: int, currency: str) -> Formatted:
    amount = round_money(Decimal(hundredths).scaleb(-2), currency)
    return Formatted(format_money(amount, currency), amount)


def page(name: str, url: str = "") -> Formatted:
    return Formatted(humanize.page(name), name, url)


def badge(text: str, css_class: str) -> Formatted:
    return Formatted(text, text, css_class=css_class)


def exported(value: Value) -> Cell:
    return value.value if isinstance(value, Formatted) else value


def as_text(value: Value) -> str:
    if isinstance(value, Formatted):
        return value.text
    if isinstance(value, datetime):
        local = timezone.localtime(value) if timezone.is_aware(value) else value
        return date_format(local, "j M Y, H:i")
    if isinstance(value, date):
        return date_format(value, "D j M Y")
    if isinstance(value, int):
        return str(value) if value < 1000 else number_format(value, force_grouping=True)
    return "–" if value is None else str(value)


def as_html(value: Value) -> str:
    if isinstance(value, Formatted) and value.url:
        return format_html('<a href="{}">{}</a>', value.url, value.text)
    if isinstance(value, Formatted) and value.css_class:
        return format_html('<span class="status {}">{}</span>', value.css_class, value.text)
    return escape(as_text(value))


def kind_name(name: str) -> str:
    return str(_KINDS.get(name) or humanize.page(name))


def reason_text(name: str) -> str:
    return str(_REASONS.get(name) or humanize.reason(name))


def page_link(selection: Selection, name: str | None, title: str = "") -> Value:
    """A page's name, linked to the visits that passed through it."""
    if name is None:
        return _("(rarer pages)")
    shown = page(name, report_url("visits", selection, through=name))
    return replace(shown, text=title) if title else shown


def filter_link(selection: Selection, by: str, name: str | None, title: str = "") -> Value:
    """A row's name, linked to the same report on its visits alone."""
    if name is None:
        return _("(rarer pages)") if by in PAGE_FILTERS else _("(rarer ones)")
    text = title or filter_text(by, name)
    return Formatted(text, name or text, f"?{selection.with_filter(by, name).query}")


def filter_text(by: str, name: str) -> str:
    if not name:
        nothing = {"referrer": _("(direct)"), "source": _("(direct)"), "campaign": _("(none)")}
        return nothing.get(by, _("(unknown)"))
    return country_name(name) if by == "country" else humanize.page(name)


def chosen_filters(selection: Selection) -> Iterator[tuple[str, str, str, str]]:
    """Each filter's parameter, value and words, and the query without it."""
    for by, name in selection.filters:
        without = replace(selection, filters=tuple(f for f in selection.filters if f[0] != by))
        yield by, name, f"{FILTERS[by]}: {filter_text(by, name)}", without.query


def visit_url(selection: Selection, day: date, visit: dict[str, Any]) -> str:
    """It names a visitor and a moment, since a rebuild renumbers visits."""
    key = [day, visitor_key(visit["visitor"]), int(visit["start"].timestamp())]
    return f"{reverse('analytics:visit', args=key)}?{selection.query}"


def visitor_key(visitor: str) -> str:
    return digest(visitor)[:12]


def with_titles(rows: pl.DataFrame) -> Iterator[tuple[str, tuple[Any, ...]]]:
    """Yields each row with the title of the book in its `sku`, or "" if that book is gone."""
    for some in rows.iter_slices(TITLES_AT_ONCE):
        books = books_by_sku(Book.objects.only("sku", "title"), some["sku"].drop_nulls().to_list())
        titles = {sku: book.title for sku, book in books.items()}
        yield from zip((titles.get(sku, "") for sku in some["sku"]), some.rows(), strict=True)


def report_url(report: str, selection: Selection, **more: str) -> str:
    address = reverse(f"analytics:{report}")
    return f"{address}?{selection.query}&{urlencode(more)}".removesuffix("&")
