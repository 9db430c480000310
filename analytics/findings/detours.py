"""Pages that people reach from another by a roundabout way, since no link joins the two."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from analytics.findings import significance
from analytics.findings.back_outs import EXAMPLES
from analytics.findings.sample import Sample
from analytics.sessionizer import columns
from analytics.sessionizer.topology import find_table, open_table
from analytics.visits.models import Site

MAX_DETOUR_STEPS = 4  # Steps from the one page to the other, counting steps Back.
MIN_VISITORS = 8
MIN_SHARE = 0.02  # Of those who opened the first page.
MIN_RATIO = 2
MAX_TESTED = 1000
WAYS_COMPARED = 200
# On this site. The cart, the checkout and a member's own pages are no place for a new link.
LINKABLE_KINDS = ("home", "browse", "book", "chapter", "ranking")
PAIR = ["source", "target"]

Link = tuple[str, str]
# Given some links, it returns those that the site has.
ExistingLinks = Callable[[Collection[Link]], Collection[Link]]


@dataclass(frozen=True)
class Detour:
    source: str
    target: str
    opened: int  # Visitors to the source.
    arrived: int
    expected: float
    p_value: float
    way: list[tuple[str, bool]]  # The commonest steps between, and whether each was Back.
    examples: list[int]


def find_detours(sample: Sample, existing: ExistingLinks) -> list[Detour]:
    """Those that most visitors take, beyond chance, come first."""
    steps = sample.steps.with_row_index("row").with_columns(
        via=pl.col("page").shift(), path=pl.col("is_jump").cum_sum()
    )
    is_click = ~pl.col("is_back") & ~pl.col("is_jump")
    clicks = steps.filter(is_click).select("via", target="page")
    onward = _onward(steps, is_click)
    pairs, tests = _candidates(sample, steps, clicks, onward)
    if pairs.is_empty():
        return []
    trials, expected = _by_chance(pairs, clicks, onward, sample.pages.height)
    pairs = pairs.with_columns(
        expected=expected,
        p_value=significance.p_value(pairs["arrived"], trials, expected / trials, tests),
    ).filter(
        pl.col("p_value") <= significance.SIGNIFICANCE_LEVEL,
        pl.col("arrived") >= MIN_RATIO * pl.col("expected"),
    )
    pairs = pairs.sort(pl.col("expected") - pl.col("arrived"), "p_value", *PAIR)
    names = [(sample.name(source), sample.name(target)) for source, target in pairs[PAIR].rows()]
    linked = existing(names) if names else ()
    return list(_describe(sample, pairs, onward, linked))


def _onward(steps: pl.DataFrame, is_click: pl.Expr) -> pl.DataFrame:
    """Each click, with each page that was open two to LONGEST steps before it."""
    source, seen_since = pl.col("source"), [pl.col("via")]
    found = []
    for gap in range(2, MAX_DETOUR_STEPS + 1):
        earlier = steps.lazy().with_columns(source=pl.col("page").shift(gap), gap=pl.lit(gap))
        is_latest = (source != page for page in seen_since)
        found.append(
            earlier.filter(
                is_click, pl.col("path").shift(gap) == pl.col("path"), *is_latest
            ).select("row", "gap", "visit", "visitor", "source", "via", target="page")
        )
        seen_since = [*seen_since, pl.col("page").shift(gap)]
    return pl.concat(found).collect()


def _candidates(
    sample: Sample, steps: pl.DataFrame, clicks: pl.DataFrame, onward: pl.DataFrame
) -> tuple[pl.DataFrame, int]:
    """Frequent pairs with no direct click between them, and the number of possible pairs."""
    pages = steps.group_by("page").agg(opened=pl.n_unique("visitor"))
    pages = pages.filter(pl.col("opened") >= MIN_VISITORS)
    if sample.site.is_own:
        pages = pages.filter(sample.pages["kind"].gather(pages["page"]).is_in(LINKABLE_KINDS))
    pairs = (
        onward.lazy()
        .filter(pl.col(end).is_in(pages["page"].implode()) for end in PAIR)
        .filter(pl.col("source") != pl.col("target"))
        .unique([*PAIR, "visitor"])
        .group_by(PAIR)
        .len("arrived")
        .filter(pl.col("arrived") >= MIN_VISITORS)
        .join(clicks.lazy(), left_on=PAIR, right_on=["via", "target"], how="anti")
        .join(pages.lazy(), left_on="source", right_on="page")
        .filter(pl.col("arrived") >= MIN_SHARE * pl.col("opened"))
        .sort("arrived", *PAIR, descending=True)
        .head(MAX_TESTED)
    )
    return pairs.collect(), pages.height**2


def _by_chance(
    pairs: pl.DataFrame, clicks: pl.DataFrame, onward: pl.DataFrame, pages: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The clicks made after the source, and how many would reach the target if people chose on
    each page as everyone does there. So a popular page, or the next of a series, is no surprise.
    """
    onward = onward.filter(pl.col("source").is_in(pairs["source"].implode()))
    after = sparse.csr_array(
        (np.ones(onward.height), (onward["source"], onward["via"])), shape=(pages, pages)
    )
    shares = clicks.select(1 / pl.len().over("via")).to_series().to_numpy()
    into = sparse.csr_array((shares, (clicks["target"], clicks["via"])), shape=(pages, pages))
    sources, targets = (pairs[end].to_numpy() for end in PAIR)
    return after.sum(axis=1)[sources], after[sources].multiply(into[targets]).sum(axis=1)


def _describe(
    sample: Sample, pairs: pl.DataFrame, onward: pl.DataFrame, linked: Collection[Link]
) -> Iterator[Detour]:
    """The pages before and along a detour also form pairs. Only the strongest is reported."""
    walks = onward.join(pairs, PAIR, "semi").partition_by(PAIR, as_dict=True)
    reported: set[int] = set()
    for source, target, arrived, opened, expected, p_value in pairs.iter_rows():
        walked, link = walks[source, target], (sample.name(source), sample.name(target))
        rows = set(walked["row"])
        is_new = 2 * len(rows & reported) < len(rows)
        reported |= rows
        if is_new and link not in linked:
            way = _commonest_way(sample, walked)
            examples = walked["visit"].unique().sort(descending=True)[:EXAMPLES].to_list()
            yield Detour(*link, opened, arrived, expected, p_value, way, examples)


def _commonest_way(sample: Sample, walked: pl.DataFrame) -> list[tuple[str, bool]]:
    pages, backs = (sample.steps[column].to_numpy() for column in ("page", "is_back"))
    latest = walked.sort("row").tail(WAYS_COMPARED)
    ways = Counter(
        tuple(zip(pages[row - gap + 1 : row], backs[row - gap + 1 : row], strict=True))
        for row, gap in latest.select("row", "gap").rows()
    )
    return [(sample.name(int(page)), bool(back)) for page, back in ways.most_common(1)[0][0]]


def has_topology(site: Site) -> bool:
    return any(site.topology.glob("links.*"))


def existing_links(site: Site, links: Collection[Link]) -> set[Link]:
    """Those of the links that the topology has. Raises SessionizerError if it cannot be read."""
    if not has_topology(site):
        return set()
    table = find_table(site.topology, "links")
    sources = list({_normalised(source) for source, _target in links})
    source = pl.col("source")
    if site.is_own:
        # It names pages as the log does, and may be large.
        rows = pl.scan_parquet(table, glob=False).filter(source.is_in([a for a, _b in links]))
        found = rows.collect(engine="streaming")
    else:
        is_wanted = source.str.normalize("NFC").is_in(sources)
        with open_table(table, ("source", "target")) as rows:
            # An uploaded one may hold URLs, and encoded paths.
            found = rows.filter(is_wanted | source.str.contains("^[^/]|^//|%")).collect()
        found = _as_paths(_as_paths(found, "source", site).filter(is_wanted), "target", site)
    known = set(found.select(pl.all().str.normalize("NFC")).iter_rows())
    return {link for link in links if (_normalised(link[0]), _normalised(link[1])) in known}


def _as_paths(links: pl.DataFrame, end: str, site: Site) -> pl.DataFrame:
    spellings = links[end].drop_nulls().unique()
    paths = columns.percent_decode(columns.request_targets(spellings, site.host))
    return links.with_columns(pl.col(end).replace(spellings, paths))


def _normalised(page: str) -> str:
    return unicodedata.normalize("NFC", page)
