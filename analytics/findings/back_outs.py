"""Pages that people open and at once go Back from, more than from others of their kind."""

from dataclasses import dataclass

import polars as pl

from analytics.findings import significance
from analytics.findings.sample import Sample

MIN_VISITORS = 10
MIN_PEERS = 2
# The rate must be this many times its peers', and this much above it.
MIN_RATIO, MIN_GAP = 1.5, 0.1
EXAMPLES = 3


@dataclass(frozen=True)
class BackOut:
    page: str
    kind: str
    opened: int
    backed: int
    peers_opened: int
    peers_backed: int
    p_value: float
    came_from: str  # The commonest page before it, among those who backed out.
    examples: list[int]

    @property
    def excess(self) -> float:
        return self.backed - self.opened * self.peers_backed / self.peers_opened


def find_back_outs(sample: Sample) -> list[BackOut]:
    """Those that lose most visitors come first."""
    openings = _openings(sample)
    pages = openings.group_by("page").agg(opened=pl.len(), backed=pl.sum("backed"))
    # Depth tells a folder's index from its articles, and those from their parts.
    alike = "kind", pl.col("name").str.count_matches("/[^/]")
    pages = pages.join(sample.pages.with_row_index("page"), "page").with_columns(
        peers_opened=pl.sum("opened").over(alike) - pl.col("opened"),
        peers_backed=pl.sum("backed").over(alike) - pl.col("backed"),
        peers=pl.len().over(alike) - 1,
    )
    tested = pages.filter(pl.col("opened") >= MIN_VISITORS, pl.col("peers") >= MIN_PEERS)
    rate = pl.col("backed") / pl.col("opened")
    # With the median, one busy page that holds everyone does not make all the others look bad.
    typical = pl.when(pl.len() > MIN_PEERS).then(rate.median()).over(alike)
    usual = pl.max_horizontal(pl.col("peers_backed") / pl.col("peers_opened"), typical)
    high = tested.with_columns(usual=usual).filter(
        rate >= MIN_RATIO * pl.col("usual"), rate >= pl.col("usual") + MIN_GAP
    )
    bound = significance.highest_rate(high["usual"] * high["peers_opened"], high["peers_opened"])
    found = high.with_columns(
        p_value=significance.p_value(high["backed"], high["opened"], bound, tested.height)
    ).filter(pl.col("p_value") <= significance.SIGNIFICANCE_LEVEL)
    evidence = (
        openings.filter("backed")
        .join(found, "page", "semi")
        .group_by("page")
        .agg(pl.col("came_from").mode().min(), examples=pl.col("visit").top_k(EXAMPLES))
    )
    back_outs = [
        BackOut(
            row["name"],
            row["kind"],
            row["opened"],
            row["backed"],
            row["peers_opened"],
            row["peers_backed"],
            row["p_value"],
            sample.name(row["came_from"]),
            sorted(row["examples"], reverse=True),
        )
        for row in found.join(evidence, "page").iter_rows(named=True)
    ]
    return sorted(back_outs, key=lambda back_out: (-back_out.excess, back_out.page))


def _openings(sample: Sample) -> pl.DataFrame:
    """Each visitor's first click to each page, so that one person's habit is no finding."""
    goes_on = pl.col("visit").shift(-1) == pl.col("visit")
    return (
        sample.steps.with_columns(
            backed=(goes_on & pl.col("is_back").shift(-1)).fill_null(False),
            came_from=pl.col("page").shift(),
        )
        .filter(~pl.col("is_back"), ~pl.col("is_jump"))
        .unique(["visitor", "page"], keep="first")
    )
