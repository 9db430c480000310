"""The earlier hits from which each hit could have been reached."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analytics.sessionizer.methods.habits import Floats, Habits
from analytics.sessionizer.methods.sightings import Sightings
from analytics.sessionizer.reducer.hits import NO_REFERRER, REFERRER_NOT_LOGGED, Hits

FURTHER_BACK = 0.35  # The chance that one Back is followed by another.
LOOP_APPEAL = 0.2  # Of a link to a page that is on the path already.
REFERRER_SIGHTINGS = 3  # For weighing only: the search for paths looks as far back as it must.
# Links are sought this many hits back, for a hit that has fewer than this many origins so far.
LINK_SEARCH = ((6, 4), (12, 3), (32, 1))


class Origins(NamedTuple):
    """A row for each possible click, on the page `distance` hits before `hit`."""

    hit: NDArray[np.intp]
    distance: NDArray[np.intp]
    chance: Floats  # Of this very hit, if the reader clicked on that page.

    def weights(self, back_rate: float) -> Floats:
        """The chances, allowing for the Back steps needed if the path has not branched since."""
        going_back = (
            back_rate * (1 - FURTHER_BACK) * FURTHER_BACK ** np.minimum(self.distance - 2, 6)
        )
        return self.chance * np.where(self.distance == 1, 1 - back_rate, going_back)


class Evidence:
    """What referrers and links say about some hits, which `begins` divides into runs."""

    def __init__(self, hits: Hits, begins: NDArray[np.bool_], habits: Habits) -> None:
        self._hits, self._habits = hits, habits
        self._sightings = Sightings(hits.page)
        self._first = np.maximum.accumulate(np.where(begins, np.arange(len(hits)), 0))
        self._silence = (
            np.ones(len(hits))
            if habits.rates.referrers_withheld
            else _chance_of_no_referrer(hits, begins, habits.rates.lost_referrer)
        )

    def origins(self, wanted: NDArray[np.intp]) -> tuple[Origins, Floats]:
        """The origins of the wanted hits, and each one's chance if it was not a click at all."""
        referred = self._by_referrer(wanted[self._hits.referrer[wanted] >= 0])
        is_referred = np.zeros(len(self._hits), np.bool_)
        is_referred[referred[0].hit] = True
        linked = self._by_links(wanted[~is_referred[wanted]])
        origins = Origins(*map(np.concatenate, zip(*referred, *linked, strict=True)))
        landing = self._habits.landing[self._hits.page[wanted]]
        return origins, np.where(is_referred[wanted], 0, landing)

    def _by_referrer(self, hit: NDArray[np.intp]) -> list[Origins]:
        found, seen = [], hit
        for _ in range(REFERRER_SIGHTINGS):
            seen = self._sightings.latest(self._hits.referrer[hit], seen)
            in_run = seen >= self._first[hit]
            hit, seen = hit[in_run], seen[in_run]
            found.append(Origins(hit, hit - seen, np.ones(len(hit))))
            # The page just left is certainly on the path; an earlier one may have been abandoned.
            hit, seen = hit[hit - seen > 1], seen[hit - seen > 1]
        return found

    def _by_links(self, hit: NDArray[np.intp]) -> list[Origins]:
        pages, found = self._hits.page, []
        so_far = np.zeros(len(pages), np.int8)
        seen = np.zeros(len(pages), np.intp)
        seen[hit] = self._sightings.latest(pages[hit], hit)
        for distance in range(1, LINK_SEARCH[-1][0] + 1):
            enough = next(count for reach, count in LINK_SEARCH if distance <= reach)
            hit = hit[(hit - distance >= self._first[hit]) & (so_far[hit] < enough)]
            if not len(hit):
                break
            # Where referrers are sent and logged, a click would nearly always show one.
            referrer = self._hits.referrer[hit]
            is_withheld = self._habits.rates.referrers_withheld
            may_guess = referrer < 0 if is_withheld else referrer == REFERRER_NOT_LOGGED
            chance = self._habits.click_chance(pages[hit - distance], pages[hit], may_guess)
            linked, chance = hit[chance > 0], chance[chance > 0]
            loops = (seen[linked] >= self._first[linked]) & (seen[linked] < linked - distance)
            chance *= np.where(loops, LOOP_APPEAL, 1) * self._silence[linked]
            found.append(Origins(linked, np.full(len(linked), distance), chance))
            so_far[linked] += 1
        return found


def _chance_of_no_referrer(hits: Hits, begins: NDArray[np.bool_], site_rate: float) -> Floats:
    """For a hit that has none, going by its visitor's other hits in the run. Otherwise one."""
    run = np.cumsum(begins) - 1
    lacks = (hits.referrer == NO_REFERRER) & ~begins
    others_lacking = np.bincount(run, lacks)[run] - 1
    others = np.maximum(np.bincount(run)[run] - 2, 0)
    return np.where(lacks, (others_lacking + 2 * site_rate) / (others + 2), 1)
