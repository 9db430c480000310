"""The learn stage: estimates the habits for the adaptive method from a sample of visitors."""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analytics.sessionizer.columns import Interner
from analytics.sessionizer.hits import NO_REFERRER, REFERRER_NOT_LOGGED, Hits
from analytics.sessionizer.methods.adaptive import (
    LONG_PAUSE,
    Pauses,
    find_repeats,
    gaps,
    repeats_are_clicks,
    weigh_pauses,
)
from analytics.sessionizer.methods.habits import (
    Floats,
    HabitCounts,
    Habits,
    OriginFinder,
    Rates,
    exactly_summable,
    has_origin_referrer,
    log_stay_by_words,
    without_origin_referrers,
)
from analytics.sessionizer.options import Options
from analytics.sessionizer.robots import load_readers_hits
from analytics.sessionizer.topology import SiteMap
from analytics.sessionizer.workspace import Plan, Workspace

ROUNDS = 3
RATE_WEIGHT = 100
COMEBACK_ROUNDS = 10
COMEBACK_WEIGHT = 10
# Referrers are withheld if this many hits lack one for each that has one, and a few more besides.
LACKING_PER_REFERRER = 9
MIN_LACKING = 20
ORIGINS_PER_REFERRER, MIN_UNEXPLAINED = 50, 2
QUICK_SECONDS = 30  # A hit this soon after another is taken to be in the same visit.

SAMPLE_HITS = 150_000
HITS_PER_VISITOR = 1000  # So that no robot's habits become the site's.


def learn_habits(options: Options, workspace: Workspace) -> None:
    """Expectation-maximisation: share each hit among its origins, count, and share again."""
    counts = HabitCounts.empty()
    if hits := sample_hits(options, workspace):
        if are_origins := _referrers_are_origins(hits):
            hits = without_origin_referrers(hits)
        site = SiteMap(hits.page_names, options, workspace)
        sample = _Sample(hits, site)
        counts = replace(counts, rates=Rates(referrers_withheld=sample.withholds_referrers()))
        for _ in range(ROUNDS):
            counts = sample.recount(counts)
        comeback = Rates.comeback * _comeback_factor(weigh_pauses(hits, Habits(counts, site)))
        rates = replace(counts.rates, comeback=comeback, referrers_are_origins=are_origins)
        counts = replace(counts, rates=rates)
    counts.save(workspace)


class _Sample:
    def __init__(self, hits: Hits, site: SiteMap) -> None:
        gap = np.insert(gaps(hits), 0, np.inf)
        begins = gap >= LONG_PAUSE
        steps = np.flatnonzero(~find_repeats(hits, begins))
        self._site, self._steps, self._begins = site, hits.select(steps), begins[steps]
        self._is_quick = gap[steps] <= QUICK_SECONDS
        self._repeats_are_clicks = repeats_are_clicks(hits, begins)

        left = hits.page[:-1][~begins[1:]]
        overstay = exactly_summable(np.log(gap[~begins]) - log_stay_by_words(site)[left])
        self._overstay = _rate(overstay.sum(), len(overstay), Rates.overstay)
        self._pages = site.page_names.to_frame("page").with_columns(
            landings=self._by_page(hits.page[begins], np.ones(begins.sum())),
            stays=self._by_page(left, np.ones(len(left))),
            overstay=self._by_page(left, overstay),
        )

    def withholds_referrers(self) -> bool:
        """Decided before the rounds, which would not count a hit with no referrer as a click."""
        referrer = self._steps.referrer[~self._begins]
        lacking, sent = (referrer == NO_REFERRER).sum(), (referrer >= 0).sum()
        return bool(lacking >= LACKING_PER_REFERRER * sent + MIN_LACKING)

    def recount(self, counts: HabitCounts) -> HabitCounts:
        steps, quick, rates = self._steps, self._is_quick, counts.rates
        followers = np.flatnonzero(~self._begins)
        evidence = OriginFinder(steps, self._begins, Habits(counts, self._site))
        origins, landing = evidence.origins(followers)
        weights, jump = origins.weights(rates.back), np.zeros(len(steps))
        jump[followers] = landing * rates.jump
        total = np.bincount(origins.hit, weights, len(steps)) + jump
        share = exactly_summable(weights / total[origins.hit])
        clicked = np.bincount(origins.hit, share, len(steps))

        sources, targets = steps.page[origins.hit - origins.distance], steps.page[origins.hit]
        clicks_out = self._by_page(sources, share)
        per_link = exactly_summable(clicks_out / np.maximum(self._site.out_degree, 1))
        pages = self._pages.with_columns(
            clicks_in=self._by_page(targets, share),
            clicks_out=clicks_out,
            clicks_if_even=self._site.sum_over_linking(per_link),
        )
        logged = clicked[steps.referrer != REFERRER_NOT_LOGGED].sum()
        lost = clicked[steps.referrer == NO_REFERRER].sum()
        rates = Rates(
            back=_rate(share[origins.distance > 1].sum(), share.sum(), Rates.back),
            jump=_rate(quick.sum() - clicked[quick].sum(), quick.sum(), Rates.jump),
            lost_referrer=_rate(lost, logged, Rates.lost_referrer),
            repeats_are_clicks=self._repeats_are_clicks,
            referrers_withheld=rates.referrers_withheld,
            overstay=self._overstay,
            landings=float(self._begins.sum()),
            clicks=float(share.sum()),
        )
        # The site map also names pages outside the sample, and which ones depends on the buckets.
        pages = pages[np.unique(steps.page)]
        return HabitCounts(rates, pages, self._links(sources, targets, share))

    def _by_page(self, pages: NDArray[np.int32], amounts: Floats) -> Floats:
        return np.bincount(pages, amounts, len(self._site.page_names)).astype(np.float64)

    def _links(
        self, sources: NDArray[np.int32], targets: NDArray[np.int32], share: Floats
    ) -> pl.DataFrame:
        """Clicks per link, minus one, so that a hit in the sample is not evidence for itself."""
        clicks = pl.DataFrame({"source": sources, "target": targets, "clicks": share})
        links = clicks.group_by("source", "target").agg(pl.col("clicks").sum() - 1)
        links = links.filter(pl.col("clicks") > 0)
        names = self._site.page_names
        return links.with_columns(
            source=names.gather(links["source"]), target=names.gather(links["target"])
        )


def _referrers_are_origins(hits: Hits) -> bool:
    """Hardly any names a page, and many name `/`, or some do for visitors who never opened it."""
    is_origin = has_origin_referrer(hits)
    was_home = np.isin(hits.visitor, hits.visitor[hits.page_names.eq("/").to_numpy()[hits.page]])
    origins, others = is_origin.sum(), (hits.referrer[~is_origin] >= 0).sum()
    is_plain = origins >= MIN_LACKING or (is_origin & ~was_home).sum() >= MIN_UNEXPLAINED
    return bool(is_plain and origins >= ORIGINS_PER_REFERRER * others)


def _comeback_factor(pauses: Pauses) -> float:
    """Scale the odds until the gaps predict as many new visits as the hits after them show."""
    factor = 1.0
    for _ in range(COMEBACK_ROUNDS):
        by_gap = factor * pauses.odds_by_gap
        predicted, shown = (
            float(exactly_summable(odds / (1 + odds)).sum())
            for odds in (by_gap, by_gap * pauses.odds_by_hit)
        )
        factor *= (shown + COMEBACK_WEIGHT / factor) / (predicted + COMEBACK_WEIGHT)
    return factor


def _rate(count: float, out_of: float, default: float) -> float:
    return float((count + RATE_WEIGHT * default) / (out_of + RATE_WEIGHT))


def sample_hits(options: Options, workspace: Workspace) -> Hits | None:
    """The first visitors by hash, so that the sample is the same for any number of buckets."""
    pages = Interner()
    pieces, names, wanted = [], pl.Series(dtype=pl.String), SAMPLE_HITS
    for bucket in range(Plan.load(workspace).buckets):
        if wanted and (files := workspace.all_hits(bucket)):
            piece, visitors = _first_hits(load_readers_hits(files, options)[0], wanted, pages)
            pieces.append(piece.with_columns(pl.col("visitor") + len(names)))
            names.append(visitors)
            wanted -= piece.height
    if wanted == SAMPLE_HITS:
        return None
    columns = {column.name: column.to_numpy() for column in pl.concat(pieces)}
    return Hits(**columns, visitor_names=names, page_names=pages.names())


def _first_hits(hits: Hits, wanted: int, pages: Interner) -> tuple[pl.DataFrame, pl.Series]:
    is_early = np.ones(len(hits), np.bool_)
    is_early[HITS_PER_VISITOR:] = (
        hits.visitor[HITS_PER_VISITOR:] != hits.visitor[:-HITS_PER_VISITOR]
    )
    taken = np.flatnonzero(is_early)[:wanted]
    renumbered = hits.page_names.to_frame("page").select(pages.number(pl.col("page")))
    numbers, referrer = renumbered["page"].to_numpy(), hits.referrer[taken]
    columns = {
        "visitor": hits.visitor[taken],
        "time": hits.time[taken],
        "page": numbers[hits.page[taken]],
        "referrer": np.where(referrer < 0, referrer, numbers[np.maximum(referrer, 0)]),
        "origin": numbers[hits.origin[taken]],
    }
    return pl.DataFrame(columns), hits.visitor_names
