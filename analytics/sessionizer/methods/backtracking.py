"""The likeliest tree of clicks for each visit: a beam search, so later hits can settle a doubt."""

from bisect import bisect
from collections.abc import Iterator
from operator import itemgetter
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from analytics.sessionizer.methods.habits import Habits
from analytics.sessionizer.methods.origins import FURTHER_BACK, Evidence
from analytics.sessionizer.methods.sightings import Sightings
from analytics.sessionizer.reducer.completion import NEW_PATH
from analytics.sessionizer.reducer.hits import Hits

BEAM_WIDTH = 3
LONG_SHOT = 0.02  # A choice this much less likely than the best is dropped.
LOOK_AHEAD = 4  # A doubt is settled after this many hits that raise none.
BACK_AGAIN = 5  # How many times the odds of Back rise straight after one.
LAST_RESORT = 1e-12
_DEEPEST = 7  # More Back steps than this are no less likely.
_SIGHTINGS_TRIED = 8  # One by one, before looking through the whole of a path, which may be long.
_LIKELIHOOD = itemgetter(0)

# The hit, how many hits back its parent is (none for a new path), and the choices before.
Choices: TypeAlias = "tuple[int, int, Choices] | None"
# Its likelihood; the path, as bit n for the hit n + 1 back; whether it has just gone Back.
Guess = tuple[float, int, bool, Choices]
# The hit; the hits since the last doubt; whether the visit has changed since; the chance of a new
# path; the distances and chances of its origins, nearest first; and whether they are its referrer.
Doubt = tuple[int, int, bool, float, list[tuple[int, float]], bool]


def likeliest_parents(steps: Hits, begins: NDArray[np.bool_], habits: Habits) -> NDArray[np.int32]:
    """`Method.parents`, for hits among which there is no reload."""
    parents = np.arange(-1, len(steps) - 1, dtype=np.int32)
    parents[begins] = NEW_PATH
    found = parents.data
    for choices in _search(steps, begins, _doubts(steps, begins, habits), habits.rates.back):
        while choices:
            hit, distance, choices = choices
            found[hit] = hit - distance if distance else NEW_PATH
    return parents


def _doubts(steps: Hits, begins: NDArray[np.bool_], habits: Habits) -> Iterator[Doubt]:
    """The hits that may be something other than a click on the page before."""
    hit = np.flatnonzero(~begins[1:] & (steps.referrer[1:] != steps.page[:-1])) + 1
    origins, landing = Evidence(steps, begins, habits).origins(hit)
    weights, jump = origins.weights(habits.rates.back), landing * habits.rates.jump + LAST_RESORT
    straight_on = np.bincount(origins.hit, weights * (origins.distance == 1), len(steps))
    kept = np.flatnonzero(weights >= LONG_SHOT * straight_on[origins.hit])
    may_go_back = np.zeros(len(steps), np.bool_)
    may_go_back[origins.hit[kept][origins.distance[kept] > 1]] = True
    in_doubt = may_go_back[hit] | (jump >= straight_on[hit] / 4)
    hit, jump = hit[in_doubt], jump[in_doubt]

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


def _search(
    steps: Hits, begins: NDArray[np.bool_], doubts: Iterator[Doubt], back_rate: float
) -> Iterator[Choices]:
    priors = (_depth_priors(back_rate, 1), _depth_priors(back_rate, BACK_AGAIN))
    beam: list[Guess] = [(1, 0, False, None)]
    starts, earlier = np.flatnonzero(begins).data, Sightings(steps.page).previous().data
    for hit, skipped, is_new_visit, jump, origins, is_referred in doubts:
        if is_new_visit:
            skipped = hit - starts[bisect(starts, hit) - 1]
        if is_new_visit or skipped >= LOOK_AHEAD:
            yield beam[0][3]
            beam = [(1, 0 if is_new_visit else beam[0][1], False, None)]
        guesses: list[Guess] = []
        best = beam[0][0]
        for likelihood, path, went_back, choices in beam:
            likelihood /= best
            if skipped:
                likelihood *= priors[went_back][0]
                path, went_back = (path + 1 << skipped) - 1, False
            prior = priors[went_back]
            guesses.append((likelihood * jump, 1, False, (hit, 0, choices)))
            choice = _anchor(steps, earlier, hit, path, origins[0][0]) if is_referred else origins
            for distance, chance in choice:
                kept = path >> distance - 1
                if kept & 1:
                    depth = path.bit_count() - kept.bit_count()
                    chance *= likelihood * prior[min(depth, _DEEPEST)]
                    longer = kept << distance | 1
                    guesses.append((chance, longer, depth > 0, (hit, distance, choices)))
        guesses.sort(reverse=True, key=_LIKELIHOOD)
        bar = guesses[0][0] * LONG_SHOT
        beam = [guess for guess in guesses[:BEAM_WIDTH] if guess[0] >= bar]
    yield beam[0][3]


def _anchor(
    steps: Hits, earlier: memoryview, hit: int, path: int, distance: int
) -> list[tuple[int, float]]:
    """The referrer's latest place on the path, however often abandoned branches have it since."""
    for _ in range(_SIGHTINGS_TRIED):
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
    depths = np.arange(_DEEPEST)
    going_back = back * (1 - FURTHER_BACK) * FURTHER_BACK**depths
    return [1 - back, *going_back.tolist()]
