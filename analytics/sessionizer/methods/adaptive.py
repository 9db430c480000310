"""The adaptive method, which weighs each gap and each click against the readers' habits."""

from bisect import bisect
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from analytics.sessionizer.hits import SECOND, Hits
from analytics.sessionizer.methods.base import NEW_PATH, RELOAD, follow_referrers
from analytics.sessionizer.methods.habits import (
    FURTHER_BACK,
    NEVER,
    Floats,
    HabitCounts,
    Habits,
    OriginFinder,
    PageIndex,
    exactly_summable,
)
from analytics.sessionizer.topology import SiteMap

BATCH_HITS = 50_000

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

QUICKEST_BACK_AND_CLICK = 3 * SECOND
MIN_RELOADS = 3  # Assumed even if none is seen, so that a small log proves nothing.

# For the beam search over a visit's paths.
BEAM_WIDTH = 3
PRUNE_RATIO = 0.02  # A hypothesis this much less likely than the best is dropped.
LOOK_AHEAD = 4  # The best hypothesis is accepted after this many unambiguous hits.
BACK_AGAIN = 5  # How many times the odds of Back rise straight after one.
MIN_CHANCE = 1e-12
_MAX_BACK_STEPS = 7  # More Back steps than this are no less likely.
_ANCHOR_TRIES = 8  # Earlier requests tried one by one before a whole path is searched.
_LIKELIHOOD = itemgetter(0)

# The hit, how many hits back its parent is (none for a new path), and the choices before.
Choices: TypeAlias = "tuple[int, int, Choices] | None"
# One reading of a visit so far: its likelihood; its current path, in which bit n stands for the
# hit n + 1 back; whether it has just gone Back; and the choices that led to it.
Hypothesis = tuple[float, int, bool, Choices]
# An ambiguous hit: its position; the hits since the last such hit; whether a new visit has begun
# since then; the chance of a new path; the distance and chance of each origin, nearest first; and
# whether those origins are its referrer. These are plain tuples for speed.
Ambiguity = tuple[int, int, bool, float, list[tuple[int, float]], bool]


class Adaptive:
    def __init__(self, site: SiteMap) -> None:
        self._habits = Habits(HabitCounts.load(site.workspace), site)

    def cuts(self, hits: Hits) -> dict[str, NDArray[np.bool_]]:
        hits = self._habits.believable(hits)
        new_visitor = np.insert(hits.visitor[1:] != hits.visitor[:-1], 0, True)
        found = [
            # With the hit before, for the gap that lies between two batches.
            weigh_pauses(hits.select(slice(max(start - 1, 0), stop)), self._habits).cuts()
            for start, stop in _batches(new_visitor)
        ]
        return {reason: np.concatenate([cuts[reason] for cuts in found]) for reason in found[0]}

    def parents(self, hits: Hits, begins: NDArray[np.bool_]) -> NDArray[np.int32]:
        hits, parents = self._habits.believable(hits), np.empty(len(hits), np.int32)
        for start, stop in _batches(begins):
            batch = hits.select(slice(start, stop))
            found = self._parents(batch, np.insert(begins[start + 1 : stop], 0, True))
            parents[start:stop] = np.where(found < 0, found, found + start)
        return parents

    def _parents(self, hits: Hits, begins: NDArray[np.bool_]) -> NDArray[np.intp]:
        repeats = find_repeats(hits, begins)
        steps = np.flatnonzero(~repeats)
        step_parents = likeliest_parents(hits.select(steps), begins[steps], self._habits)
        parent_step = step_parents[np.cumsum(~repeats) - 1]
        clicked_again = np.zeros(len(hits), np.bool_)
        if self._habits.rates.repeats_are_clicks:
            clicked_again = could_be_clicks(hits, repeats) & (parent_step != NEW_PATH)
        # The second click takes the place of the first on the path.
        on_path = steps + np.roll(clicked_again, -1)[steps]
        parents = np.where(parent_step == NEW_PATH, NEW_PATH, on_path[parent_step])
        return np.where(repeats & ~clicked_again, RELOAD, parents)


def _batches(begins: NDArray[np.bool_]) -> Iterator[tuple[int, int]]:
    """Divide the hits into batches, to bound memory, cutting only where `begins` is set.

    A stretch too long for one batch is cut at fixed distances from its own start, so that the cuts
    do not depend on what else is in the bucket.
    """
    start = 0
    while start + BATCH_HITS < len(begins):
        later = np.flatnonzero(begins[start + 1 : start + BATCH_HITS + 1])
        stop = start + (int(later[-1]) + 1 if len(later) else BATCH_HITS)
        yield start, stop
        start = stop
    yield start, len(begins)


class Pauses(NamedTuple):
    is_long: NDArray[np.bool_]  # For each gap: whether it ends the visit, whatever follows.
    # The ambiguous gaps, and the odds of a new visit at each, which are the product of two factors.
    at: NDArray[np.intp]
    odds_by_gap: Floats
    odds_by_hit: Floats

    def cuts(self) -> dict[str, NDArray[np.bool_]]:
        arrival = np.zeros(len(self.is_long), np.bool_)
        arrival[self.at] = self.odds_by_gap * self.odds_by_hit > 1
        return {"long_pause": self.is_long, "arrival": arrival}


def gaps(hits: Hits) -> Floats:
    """Seconds from each hit to the next, at least one; infinite where the visitor changes."""
    seconds = np.maximum(np.diff(hits.time) / SECOND, 1)
    return np.where(hits.visitor[1:] == hits.visitor[:-1], seconds, np.inf)


def weigh_pauses(hits: Hits, habits: Habits) -> Pauses:
    """Estimate whether each gap between two hits is reading time or the end of a visit."""
    gap, rates = gaps(hits), habits.rates
    log_stay = _expected_log_stay(hits, gap, habits)
    slow_read = np.exp(log_stay + 2 * STAY_SPREAD)
    is_long = gap >= np.clip(slow_read, LONG_PAUSE, LONGEST_READ)

    at = np.flatnonzero(~is_long & (gap > SHORTEST_GAP_BETWEEN_VISITS))
    odds = rates.comeback * _comeback_over_staying(gap[at], log_stay[at])
    # Skip the gaps that are likelier to end in a typed address than in a new visit.
    at, odds = at[odds > rates.jump], odds[odds > rates.jump]

    is_unexplained = hits.referrer[at + 1] != hits.page[at]
    hit = at[is_unexplained] + 1
    origins, landing = OriginFinder(hits, np.insert(is_long, 0, True), habits).origins(hit)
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
    reading = _normal_density(np.maximum(log_gap - log_stay, 0), STAY_SPREAD)
    resting = BREAK_RATE * _normal_density(log_gap - np.log(TYPICAL_BREAK), BREAK_SPREAD)
    return np.sqrt(gap / 60) / (reading + resting)


def _normal_density(deviation: Floats, spread: float) -> Floats:
    density: Floats = np.exp(-((deviation / spread) ** 2) / 2) / (spread * np.sqrt(2 * np.pi))
    return density


def find_repeats(hits: Hits, begins: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Hits that request the same page twice running: a reload, or Back and the same link again.

    A reload sends the same referrer again, so a hit from another page is not a repeat.
    """
    page, referrer, earlier = hits.page[1:], hits.referrer[1:], hits.referrer[:-1]
    from_elsewhere = (referrer >= 0) & (earlier >= 0) & (referrer != earlier) & (referrer != page)
    return np.insert((page == hits.page[:-1]) & ~from_elsewhere & ~begins[1:], 0, False)


def could_be_clicks(hits: Hits, repeats: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The repeats that are neither double clicks nor a page refreshing itself."""
    is_slow = np.diff(hits.time, prepend=hits.time[0]) >= QUICKEST_BACK_AND_CLICK
    is_first = ~np.roll(repeats, 1)
    is_last = ~np.roll(repeats, -1)
    return repeats & is_slow & is_first & is_last & np.not_equal(hits.referrer, hits.page)


def repeats_are_clicks(hits: Hits, begins: NDArray[np.bool_]) -> bool:
    """Whether most repeats on this site are clicks.

    There is no going Back from a visit's first page, so its repeats show how often people reload.
    """
    repeats = could_be_clicks(hits, find_repeats(hits, begins))[1:]
    after_first, after_later = ~begins[1:] & begins[:-1], ~begins[1:] & ~begins[:-1]
    reload_rate = (repeats[after_first].sum() + MIN_RELOADS) / (after_first.sum() + 1)
    return bool(repeats[after_later].sum() > 3 * reload_rate * after_later.sum())


def likeliest_parents(steps: Hits, begins: NDArray[np.bool_], habits: Habits) -> NDArray[np.int32]:
    """`Method.parents` for hits with no reloads. Only visits that leave a doubt are searched."""
    parents, is_doubtful = follow_referrers(steps, begins)
    visit = np.cumsum(begins) - 1
    is_doubtful[visit[parents == RELOAD]] = True
    if len(rest := np.flatnonzero(is_doubtful[visit])):
        found = _searched_parents(steps.select(rest), begins[rest], habits)
        parents[rest] = np.where(found == NEW_PATH, NEW_PATH, rest[found])
    return parents


def _searched_parents(steps: Hits, begins: NDArray[np.bool_], habits: Habits) -> NDArray[np.int32]:
    """By a beam search, so that later hits count too."""
    parents = np.arange(-1, len(steps) - 1, dtype=np.int32)
    parents[begins] = NEW_PATH
    found = parents.data
    for choices in _beam_search(
        steps, begins, _ambiguous_hits(steps, begins, habits), habits.rates.back
    ):
        while choices:
            hit, distance, choices = choices
            found[hit] = hit - distance if distance else NEW_PATH
    # A referrer that is not on the path may be on a branch that was left open in another tab.
    lost = np.flatnonzero((parents == NEW_PATH) & ~begins & (steps.referrer >= 0))
    if len(lost):
        referring = PageIndex(steps.page).latest(steps.referrer[lost], lost)
        visit = np.cumsum(begins)
        is_in_visit = (referring != NEVER) & (visit[referring] == visit[lost])
        parents[lost[is_in_visit]] = referring[is_in_visit]
    return parents


def _ambiguous_hits(steps: Hits, begins: NDArray[np.bool_], habits: Habits) -> Iterator[Ambiguity]:
    """The hits that may be something other than a click on the page before."""
    hit = np.flatnonzero(~begins[1:] & (steps.referrer[1:] != steps.page[:-1])) + 1
    origins, landing = OriginFinder(steps, begins, habits).origins(hit)
    weights, jump = origins.weights(habits.rates.back), landing * habits.rates.jump + MIN_CHANCE
    straight_on = np.bincount(origins.hit, weights * (origins.distance == 1), len(steps))
    kept = np.flatnonzero(weights >= PRUNE_RATIO * straight_on[origins.hit])
    may_go_back = np.zeros(len(steps), np.bool_)
    may_go_back[origins.hit[kept][origins.distance[kept] > 1]] = True
    is_ambiguous = may_go_back[hit] | (jump >= straight_on[hit] / 4)
    hit, jump = hit[is_ambiguous], jump[is_ambiguous]

    kept = kept[np.argsort(origins.hit[kept], kind="stable")]
    rows = list(zip(origins.distance[kept].tolist(), origins.chance[kept].tolist(), strict=True))
    low, high = (np.searchsorted(origins.hit[kept], at).tolist() for at in (hit, hit + 1))
    referrer_at = origins.hit[
        steps.page[origins.hit - origins.distance] == steps.referrer[origins.hit]
    ]
    return zip(
        hit.tolist(),
        (np.diff(hit, prepend=-1) - 1).tolist(),
        (np.diff(np.cumsum(begins)[hit], prepend=0) > 0).tolist(),
        jump.tolist(),
        map(rows.__getitem__, map(slice, low, high)),
        np.isin(hit, referrer_at).tolist(),
        strict=True,
    )


def _beam_search(
    steps: Hits, begins: NDArray[np.bool_], ambiguous: Iterator[Ambiguity], back_rate: float
) -> Iterator[Choices]:
    priors = (_depth_priors(back_rate, 1), _depth_priors(back_rate, BACK_AGAIN))
    beam: list[Hypothesis] = [(1, 0, False, None)]
    starts, earlier = np.flatnonzero(begins).data, PageIndex(steps.page).previous().data
    for hit, skipped, is_new_visit, jump, origins, is_referred in ambiguous:
        if is_new_visit:
            skipped = hit - starts[bisect(starts, hit) - 1]
        if is_new_visit or skipped >= LOOK_AHEAD:
            yield beam[0][3]
            beam = [(1, 0 if is_new_visit else beam[0][1], False, None)]
        hypotheses: list[Hypothesis] = []
        best = beam[0][0]
        for likelihood, path, went_back, choices in beam:
            likelihood /= best
            if skipped:
                likelihood *= priors[went_back][0]
                path, went_back = (path + 1 << skipped) - 1, False
            prior = priors[went_back]
            hypotheses.append((likelihood * jump, 1, False, (hit, 0, choices)))
            choice = _anchor(steps, earlier, hit, path, origins[0][0]) if is_referred else origins
            for distance, chance in choice:
                kept = path >> distance - 1
                if kept & 1:
                    depth = path.bit_count() - kept.bit_count()
                    chance *= likelihood * prior[min(depth, _MAX_BACK_STEPS)]
                    longer = kept << distance | 1
                    hypotheses.append((chance, longer, depth > 0, (hit, distance, choices)))
        hypotheses.sort(reverse=True, key=_LIKELIHOOD)
        threshold = hypotheses[0][0] * PRUNE_RATIO
        beam = [hypothesis for hypothesis in hypotheses[:BEAM_WIDTH] if hypothesis[0] >= threshold]
    yield beam[0][3]


def _anchor(
    steps: Hits, earlier: memoryview, hit: int, path: int, distance: int
) -> list[tuple[int, float]]:
    """The referrer's latest position on the path, skipping its requests on abandoned branches."""
    for _ in range(_ANCHOR_TRIES):
        if distance > path.bit_length():
            return []
        if path >> distance - 1 & 1:
            return [(distance, 1)]
        distance = hit - earlier[hit - distance]
    is_referrer = steps.page[hit - path.bit_length() : hit] == steps.referrer[hit]
    places = path & int.from_bytes(np.packbits(is_referrer).tobytes()) >> -len(is_referrer) % 8
    return [((places & -places).bit_length(), 1)] if places else []


def _depth_priors(back_rate: float, boost: float) -> list[float]:
    """The chance of each number of Back steps before a click."""
    back = back_rate * boost / (1 - back_rate + back_rate * boost)
    depths = np.arange(_MAX_BACK_STEPS)
    going_back = back * (1 - FURTHER_BACK) * FURTHER_BACK**depths
    return [1 - back, *going_back.tolist()]
