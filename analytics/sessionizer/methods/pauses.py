"""Whether a gap between two hits is a reader reading, or the end of a visit."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analytics.sessionizer.methods.habits import Floats, Habits, exactly_summable
from analytics.sessionizer.methods.origins import Evidence
from analytics.sessionizer.reducer.hits import SECOND, Hits

# All in seconds.
SHORTEST_GAP_BETWEEN_VISITS = 10
LONG_PAUSE = 30 * 60
LONGEST_READ = 3 * 60 * 60
TYPICAL_BREAK = 6 * 60

# Stays and breaks are taken to be log-normal; these are their standard deviations.
STAY_SPREAD = 1.0
BREAK_SPREAD = 1.0
BREAK_RATE = 0.03
RELOAD_RATE = 0.03
PACE_WEIGHT = 4


class Pauses(NamedTuple):
    is_long: NDArray[np.bool_]  # For each gap: whether it ends the visit, whatever follows.
    # The gaps in doubt, and the odds of a new visit at each, which are the product of two factors.
    at: NDArray[np.intp]
    odds_by_gap: Floats
    odds_by_hit: Floats

    def cuts(self) -> dict[str, NDArray[np.bool_]]:
        arrival = np.zeros(len(self.is_long), np.bool_)
        arrival[self.at] = self.odds_by_gap * self.odds_by_hit > 1
        return {"long_pause": self.is_long, "arrival": arrival}


def gaps(hits: Hits) -> Floats:
    """Seconds from each hit to the next, at least one; endless where the visitor changes."""
    seconds = np.maximum(np.diff(hits.time) / SECOND, 1)
    return np.where(hits.visitor[1:] == hits.visitor[:-1], seconds, np.inf)


def weigh_pauses(hits: Hits, habits: Habits) -> Pauses:
    gap, rates = gaps(hits), habits.rates
    log_stay = _expected_log_stay(hits, gap, habits)
    slow_read = np.exp(log_stay + 2 * STAY_SPREAD)
    is_long = gap >= np.clip(slow_read, LONG_PAUSE, LONGEST_READ)

    at = np.flatnonzero(~is_long & (gap > SHORTEST_GAP_BETWEEN_VISITS))
    odds = rates.comeback * _comeback_over_staying(gap[at], log_stay[at])
    # A gap that is likelier to end in a typed address than in a new visit needs no more thought.
    at, odds = at[odds > rates.jump], odds[odds > rates.jump]

    is_unexplained = hits.referrer[at + 1] != hits.page[at]
    hit = at[is_unexplained] + 1
    origins, landing = Evidence(hits, np.insert(is_long, 0, True), habits).origins(hit)
    click = np.bincount(origins.hit, origins.weights(rates.back), len(hits))[hit]
    reload = RELOAD_RATE * (hits.page[hit] == hits.page[hit - 1])
    by_hit = np.zeros(len(at))
    by_hit[is_unexplained] = landing / (click + reload + rates.jump * landing)
    return Pauses(is_long, at, odds, by_hit)


def _expected_log_stay(hits: Hits, gap: Floats, habits: Habits) -> Floats:
    """The page's usual stay, at the pace that this visitor shows on other pages."""
    usual, visitor = habits.log_stay[hits.page[:-1]], hits.visitor[:-1] - hits.visitor[0]
    counts = gap < LONG_PAUSE
    overstay = np.where(counts, exactly_summable(np.log(gap) - usual), 0)
    total = np.bincount(visitor, overstay)[visitor] - overstay
    others = np.bincount(visitor, counts)[visitor] - counts
    expected: Floats = usual + total / (others + PACE_WEIGHT)
    return expected


def _comeback_over_staying(gap: Floats, log_stay: Floats) -> Floats:
    """How much more often such a gap lies between visits than within one, up to a constant."""
    log_gap = np.log(gap)
    # Leaving a page early is no sign of having left the site.
    reading = _bell(np.maximum(log_gap - log_stay, 0), STAY_SPREAD)
    resting = BREAK_RATE * _bell(log_gap - np.log(TYPICAL_BREAK), BREAK_SPREAD)
    return np.sqrt(gap / 60) / (reading + resting)


def _bell(deviation: Floats, spread: float) -> Floats:
    density: Floats = np.exp(-((deviation / spread) ** 2) / 2) / (spread * np.sqrt(2 * np.pi))
    return density
