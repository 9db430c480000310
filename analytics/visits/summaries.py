"""A day's totals, which reports read. They name no visitor, so they can outlive the visits."""

import math
from collections.abc import Iterable
from datetime import date
from hashlib import blake2b

import numpy as np
import polars as pl
from django.conf import settings

from analytics.logs.files import ADDED, ORDERED
from analytics.visits.models import Site
from analytics.visits.tables import ORDERS, ORIGIN, OTHER, OWN_KINDS, PAYWALL, DayTables, kind_of

# A day keeps this many pages, entries and so on. The rest are added up in one row with no name.
MAX_NAMES = 1000
MAX_KINDS = 20
FLOW_STEPS = 5
# In a flow, this stands in place of the next kind of page when the visit ended.
LEFT = ""
# No page's name holds this.
ROUTE_SEPARATOR = "\n"
STAGES = ("saw_book", "added", "ordered", "bought")

CHAPTER = r"^/books/(?<sku>[^/]+)/read/(?<number>[0-9]{1,9})/$"
MAX_CHAPTERS = 5000

# The HyperLogLog's standard error is 1.04 / sqrt(REGISTERS), or 0.8%.
REGISTERS = 2**14
RANK_BITS = 50


def summarise(site: Site, day: date, tables: DayTables) -> dict[str, pl.DataFrame]:
    opened = tables.steps.filter(~pl.col("is_back"))
    achieved = tables.actions.filter(pl.col("action") != PAYWALL)
    went_on = opened.filter(pl.col("step") > 1)["visit"].append(achieved["visit"])
    visits = _with_funnel(tables).with_columns(
        bounces=~pl.col("visit").is_in(went_on.implode()),
        seconds=(pl.col("end") - pl.col("start")).dt.total_seconds(),
        hour=pl.col("start").dt.convert_time_zone(settings.TIME_ZONE).dt.hour(),
    )
    views = opened.group_by(name="page").agg(views=pl.len())
    # Pages that nobody left today are included, for the exit rate of a longer range.
    exits = views.join(
        visits.group_by(name="exit").agg(visits=pl.len()), on="name", how="full", coalesce=True
    ).fill_null(0)
    kinds = _kinds(site, tables.steps)
    totals = {
        "hours": visits.group_by("hour").agg(
            pl.col("hits", "backs", "bounces", "seconds", *STAGES).sum(), visits=pl.len()
        ),
        "pages": _commonest(views, "views"),
        "entries": _counted(visits, "entry", "bounces"),
        "exits": _commonest(exits.select("name", "visits", "views"), "visits", "views"),
        "referrers": _counted(visits, "referrer", "bounces", "bought"),
        **{name: _counted(visits, name, "bounces", "bought") for name in ORIGIN},
        "flows": _flows(kinds),
        "routes": _counted(_routes(kinds), "route"),
    }
    if site.is_own:
        read = _chapters_read(tables)
        ordered = achieved.filter(action=ORDERED).drop_nulls("item").join(visits, on="visit")
        totals["orders"] = ordered.rename({"item": "order"}).select(ORDERS.names()).cast(ORDERS)
        totals["offers"] = _counted(_book_pages(tables), "page", "added")
        totals["books_read"] = _counted(read.filter("stops"), "sku")
        totals["chapters"] = _chapter_totals(read)
    totals["hours"] = totals["hours"].with_columns(day=day)
    totals["sketch"] = pl.DataFrame({"ranks": [sketch_of(visits["visitor"].unique())]})
    # 32 bits could overflow when years of totals are added up.
    return {name: table.cast({pl.UInt32: pl.Int64}) for name, table in totals.items()}


def _counted(rows: pl.DataFrame, name: str, *sums: str) -> pl.DataFrame:
    totals = rows.group_by(name=name).agg(*map(pl.sum, sums), visits=pl.len())
    return _commonest(totals, "visits")


def _commonest(totals: pl.DataFrame, *by: str) -> pl.DataFrame:
    ranked = totals.sort(*by, "name", descending=[*(True for _ in by), False])
    if ranked.height <= MAX_NAMES:
        return ranked
    others = ranked[MAX_NAMES:].drop("name").sum()
    return pl.concat([ranked[:MAX_NAMES], others], how="diagonal_relaxed")


def _kinds(site: Site, steps: pl.DataFrame) -> pl.DataFrame:
    pages = steps.select(pl.col("page").unique()).with_columns(kind=kind_of(site, pl.col("page")))
    kinds = steps.join(pages, on="page", maintain_order="left").select("visit", "step", "kind")
    common = kinds["kind"].value_counts().sort("count", "kind", descending=True)[:MAX_KINDS]
    is_common = pl.col("kind").is_in(common["kind"].implode())
    return kinds.with_columns(pl.when(is_common).then("kind").otherwise(pl.lit(OTHER)))


def _flows(kinds: pl.DataFrame) -> pl.DataFrame:
    goes_on = pl.col("visit").shift(-1) == pl.col("visit")
    moves = kinds.with_columns(
        next=pl.when(goes_on).then(pl.col("kind").shift(-1)).otherwise(pl.lit(LEFT))
    )
    early = moves.filter(pl.col("step") < FLOW_STEPS)
    return early.group_by("step", "kind", "next").agg(visits=pl.len())


def _routes(kinds: pl.DataFrame) -> pl.DataFrame:
    """Pages of one kind in a row, such as ten chapters, are one stage of a route."""
    is_new = (pl.col("step") == 1) | (pl.col("kind") != pl.col("kind").shift())
    stages = kinds.filter(is_new).group_by("visit").agg(pl.col("kind").head(FLOW_STEPS))
    return stages.select(route=pl.col("kind").list.join(ROUTE_SEPARATOR))


def _with_funnel(tables: DayTables) -> pl.DataFrame:
    """The visits, with how far each went. A stage counts only after the stage before."""
    reached = _book_views(tables).group_by("visit").agg(since=pl.min("time"))
    stages = {"saw_book": reached}
    for action in (ADDED, ORDERED):
        later = tables.actions.filter(action=action).join(reached, on="visit")
        later = later.filter(pl.col("time") >= pl.col("since"))
        stages[action] = reached = later.group_by("visit").agg(since=pl.min("time"))
    stages["bought"] = tables.actions.filter(action=ORDERED)
    return tables.visits.with_columns(
        pl.col("visit").is_in(rows["visit"].implode()).alias(name) for name, rows in stages.items()
    )


def _book_pages(tables: DayTables) -> pl.DataFrame:
    """Each book page of each visit, and whether that book was added to the cart."""
    added = tables.actions.filter(action=ADDED).select("visit", page="item", added=True).unique()
    views = _book_views(tables).select("visit", "page").unique()
    return views.join(added, on=["visit", "page"], how="left")


def _chapters_read(tables: DayTables) -> pl.DataFrame:
    """Each chapter of each visit, and whether it was the last of its book in that visit."""
    opened = tables.steps.filter(~pl.col("is_back"), pl.col("page").str.contains(CHAPTER))
    paywalls = tables.actions.filter(action=PAYWALL).select("visit", "time", page="item")
    opened = opened.join(paywalls, on=["visit", "time", "page"], how="anti")
    parts = opened.select("visit", "step", pl.col("page").str.extract_groups(CHAPTER))
    last_steps = (
        parts.unnest("page")
        .group_by("visit", "sku", pl.col("number").cast(pl.Int64))
        .agg(pl.max("step"))
    )
    return last_steps.with_columns(stops=pl.col("step") == pl.max("step").over("visit", "sku"))


def _chapter_totals(read: pl.DataFrame) -> pl.DataFrame:
    """Books are kept or left out whole: a missing chapter would look like lost readers."""
    totals = read.group_by("sku", "number").agg(visits=pl.len(), stops=pl.sum("stops"))
    books = totals.group_by("sku").agg(pl.sum("stops"), rows=pl.len())
    books = books.sort("stops", "sku", descending=[True, False])
    kept = books.filter(pl.col("rows").cum_sum() - pl.col("rows") < MAX_CHAPTERS)
    return totals.join(kept, on="sku", how="semi")


def _book_views(tables: DayTables) -> pl.DataFrame:
    """A paid chapter's offer stands for its book's page."""
    is_book = pl.col("page").str.contains(OWN_KINDS["book"])
    pages = tables.steps.filter(~pl.col("is_back"), is_book).select("visit", "page", "time")
    book = pl.col("item").str.extract("^/books/[^/]+/", 0).alias("page")
    return pl.concat([pages, tables.actions.filter(action=PAYWALL).select("visit", book, "time")])


def sketch_of(visitors: Iterable[str]) -> bytes:
    """A HyperLogLog, which counts the distinct visitors of any days and keeps none of their ids."""
    ranks = bytearray(REGISTERS)
    for visitor in visitors:
        # Polars' own hash may change between versions, and sketches are kept for years.
        rest, register = divmod(
            int.from_bytes(blake2b(visitor.encode(), digest_size=8).digest()), REGISTERS
        )
        ranks[register] = max(ranks[register], RANK_BITS - rest.bit_length() + 1)
    return bytes(ranks)


def estimate_visitors(sketches: Iterable[bytes]) -> int:
    """Ertl's estimator, which needs no correction for small counts."""
    ranks = np.zeros(REGISTERS, np.uint8)
    for sketch in sketches:
        np.maximum(ranks, np.frombuffer(sketch, np.uint8), out=ranks)
    if not ranks.any():
        return 0
    empty = float(np.mean(ranks == 0))
    sigma = empty + sum(empty ** (2**k) * 2 ** (k - 1) for k in range(1, 32))
    harmonic = REGISTERS * sigma + float(np.sum(0.5 ** ranks[ranks > 0].astype(float)))
    return round(REGISTERS**2 / (2 * math.log(2)) / harmonic)
