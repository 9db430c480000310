"""The Parquet tables of a stored day, and the kinds of page. Importing it loads Polars."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from analytics.visits.models import Day, Site

INSTANT = pl.Datetime("us", "UTC")
ORIGIN = ("channel", "source", "campaign", "device", "country")
PAYWALL = "paywall"

VISITS = pl.Schema(
    {
        "visit": pl.UInt32(),  # From 1 within the day, in order of start.
        "visitor": pl.String(),
        "start": INSTANT,
        "end": INSTANT,
        "hits": pl.UInt32(),  # Reloads too.
        "backs": pl.UInt32(),
        "entry": pl.String(),
        "exit": pl.String(),
        "referrer": pl.String(),  # The other site's host, or "".
        "began": pl.String(),  # The method's reason, such as "first_hit" or "long_pause".
        "ended": pl.String(),  # Why the visitor's next visit began, or "last_hit" if none did.
        # See `sessionizer.origins`. Days that were built by the first release lack these.
        **dict.fromkeys(ORIGIN, pl.String()),
    }
)
# In order of visit and step. A reload is no step.
STEPS = pl.Schema(
    {
        "visit": pl.UInt32(),
        "step": pl.UInt32(),  # From 1.
        "page": pl.String(),
        "time": INSTANT,  # Null for a step back, which left no line.
        "is_back": pl.Boolean(),
        "is_jump": pl.Boolean(),  # No earlier page led here. True for a visit's first step.
    }
)
# What visitors to this site achieved (see `logs.files.OUTCOME_PARAMETER`), and the paywalls that
# they met. The item is the page of the book that was added, the order's number, or the chapter.
ACTIONS = pl.Schema(
    {"visit": pl.UInt32(), "time": INSTANT, "action": pl.String(), "item": pl.String()}
)
# Among a day's totals: where the visit that placed each order came from.
ORDERS = pl.Schema({"order": pl.Int64(), **dict.fromkeys((*ORIGIN, "referrer"), pl.String())})


@dataclass(frozen=True)
class DayTables:
    visits: pl.DataFrame
    steps: pl.DataFrame
    actions: pl.DataFrame


def scan(days: Iterable[Day], table: str, schema: pl.Schema) -> pl.LazyFrame:
    """One table of several days, with a `day` column. A day that lacks the table adds no rows."""
    found = [(day, day.file(table)) for day in days]
    scans = [
        pl.scan_parquet(file, glob=False, schema=schema, missing_columns="insert").with_columns(
            day=pl.lit(day.day)
        )
        for day, file in found
        if file.exists()
    ]
    return pl.concat(scans) if scans else pl.LazyFrame(schema={**schema, "day": pl.Date()})


# Pages are grouped by kind, since no two readers take the same path through single books.
# The first pattern that matches counts.
OTHER = "other"
OWN_KINDS = {
    "home": r"^/$",
    "browse": r"^/(books/$|tags/|authors/|series/|publishers/)",
    "chapter": r"^/books/[^/]+/read/",
    "book": r"^/books/[^/]+/$",
    "ranking": r"^/ranking/",
    "cart": r"^/cart/",
    "checkout": r"^/checkout/",
    "order": r"^/orders/",
    "library": r"^/library/",
    "people": r"^/people/",
    "messages": r"^/(messages|clubs)/",
    "account": r"^/accounts?/",
}


def kind_of(site: Site, page: pl.Expr) -> pl.Expr:
    """On another site, a page's kind is its first folder, such as `/blog/`."""
    if not site.is_own:
        folder = page.str.extract(r"^(/[^/]+/)")
        return pl.when(page == "/").then(pl.lit("home")).otherwise(folder.fill_null(OTHER))
    matches = (
        pl.when(page.str.contains(pattern)).then(pl.lit(kind))
        for kind, pattern in OWN_KINDS.items()
    )
    return pl.coalesce(*matches, pl.lit(OTHER))
