"""Whether a gap between two hits is a reader reading, or the end of a visit."""

import numpy as np
from numpy.typing import NDArray

from analytics.sessionizer.hits import SECOND, Hits
from analytics.sessionizer.methods.habits import Floats, Habits, exactly_summable
from analytics.sessionizer.methods.origins import Evidence

# All in seconds.
SHORTEST_GAP_BETWEEN_VISITS = 10
LONG_PAUSE = 30 * 60
LONGEST_READ = 3 * 60 * 60
TYPICAL_BREAK = 6 * 60

# Stays and breaks are taken to be log-normal; these are their standard deviations.
STAY_SPREAD = 1.0
BREAK_SPREAD = 1.0
BREAK_RATE = 0.03
RETURN_RATE = 0.004  # New visits for each hit and each unit of log(gap), at a gap of one minute.
RELOAD_RATE = 0.03
PACE_WEIGHT = 4


def gaps(hits: Hits) -> Floats:
    """Seconds from each hit to the next, at least one; endless where the visitor changes."""
    seconds = np.maximum(np.diff(hits.time) / SECOND, 1)
    return np.where(hits.visitor[1:] == hits.visitor[:-1], seconds, np.inf)


def find_cuts(hits: Hits, habits: Habits) -> dict[str, NDArray[np.bool_]]:
    gap = gaps(hits)
    log_stay = _expected_log_stay(hits, gap, habits)
    slow_read = np.exp(log_stay + 2 * STAY_SPREAD)
    long_pause = gap >= np.clip(slow_read, LONG_PAUSE, LONGEST_READ)

    in_doubt = ~long_pause & (gap > SHORTEST_GAP_BETWEEN_VISITS)
    at = np.flatnonzero(in_doubt & (hits.referrer[1:] != hits.page[:-1]))
    odds = _odds_of_new_visit(gap[at], log_stay[at])
    # A gap that is likelier to end in a typed address than in a new visit needs no more thought.
    at, odds = at[odds > habits.rates.jump], odds[odds > habits.rates.jump]

    origins, landing = Evidence(hits, np.insert(long_pause, 0, True), habits).origins(at + 1)
    click = np.bincount(origins.hit, origins.weights(habits.rates.back), len(hits))[at + 1]
    reload = RELOAD_RATE * (hits.page[at + 1] == hits.page[at])
    arrival = np.zeros(len(gap), np.bool_)
    arrival[at] = odds * landing > click + reload + habits.rates.jump * landing
    return {"long_pause": long_pause, "arrival": arrival}


def _expected_log_stay(hits: Hits, gap: Floats, habits: Habits) -> Floats:
    """The page's usual stay, at the pace that this visitor shows on other pages."""
    usual, visitor = habits.log_stay[hits.page[:-1]], hits.visitor[:-1] - hits.visitor[0]
    counts = gap < LONG_PAUSE
    overstay = np.where(counts, exactly_summable(np.log(gap) - usual), 0)
    total = np.bincount(visitor, overstay)[visitor] - overstay
    others = np.bincount(visitor, counts)[visitor] - counts
    expected: Floats = usual + total / (others + PACE_WEIGHT)
    return expected


def _odds_of_new_visit(gap: Floats, log_stay: Floats) -> Floats:
    """Going by the length of the gap alone."""
    log_gap = np.log(gap)
    # Leaving a page early is no sign of having left the site.
    reading = _bell(np.maximum(log_gap - log_stay, 0), STAY_SPREAD)
    resting = BREAK_RATE * _bell(log_gap - np.log(TYPICAL_BREAK), BREAK_SPREAD)
    return RETURN_RATE * np.sqrt(gap / 60) / (reading + resting)


def _bell(deviation: Floats, spread: float) -> Floats:
    density: Floats = np.exp(-((deviation / spread) ** 2) / 2) / (spread * np.sqrt(2 * np.pi))
    return density
