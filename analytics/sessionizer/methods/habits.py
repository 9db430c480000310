"""The adaptive method's model of a site's readers, and how it scores the possible clicks."""

from dataclasses import asdict, dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analytics.sessionizer.hits import NO_REFERRER, REFERRER_NOT_LOGGED, Hits
from analytics.sessionizer.topology import UNKNOWN, SiteMap
from analytics.sessionizer.workspace import Workspace, atomic_path, read_json, write_json

Floats = NDArray[np.float64]

# Each weight is the number of observations at which the log counts as much as the default.
LINK_WEIGHT = 40
APPEAL_WEIGHT = 2
SHARE_WEIGHT = 500
STAY_WEIGHT = 5

SECONDS_PER_WORD = 0.1  # A third of full reading, since most pages are skimmed.
SECONDS_TO_LOOK_ROUND = 10
SECONDS_ON_UNKNOWN_PAGE = 60

PAGE_COUNTS = ("landings", "clicks_in", "clicks_out", "clicks_if_even", "stays", "overstay")

FURTHER_BACK = 0.35  # The chance that one Back is followed by another.
LOOP_APPEAL = 0.2  # Scales the chance of a click to a page that is already on the path.
REFERRER_CANDIDATES = 3  # Earlier requests for the referrer to score. The path search has no limit.
# Pairs of (distance, count): look that far back for a link while a hit has fewer origins than that.
LINK_SEARCH = ((6, 4), (12, 3), (32, 1))

NEVER = -1


@dataclass(frozen=True)
class Rates:
    """Site-wide rates. The defaults apply where a log is too small to estimate them."""

    back: float = 0.15  # Of clicks, those made after going Back.
    jump: float = 0.02  # Of hits within a visit, those typed in or bookmarked.
    lost_referrer: float = 0.05  # Of clicks.
    comeback: float = 0.004  # New visits for each hit and unit of log(gap), at a gap of a minute.
    repeats_are_clicks: bool = False
    referrers_withheld: bool = False  # As by `Referrer-Policy: no-referrer`.
    referrers_are_origins: bool = False  # As by `Referrer-Policy: origin`.
    overstay: float = 0  # The mean logarithm of a stay over the one that the word count suggests.
    landings: float = 0  # These two are totals.
    clicks: float = 0


@dataclass(frozen=True)
class HabitCounts:
    """What the learn stage counted. Pages are named, because each bucket numbers them anew."""

    rates: Rates
    pages: pl.DataFrame  # `page` and PAGE_COUNTS.
    links: pl.DataFrame  # `source`, `target` and `clicks`.

    @classmethod
    def empty(cls) -> Self:
        pages = pl.DataFrame(schema={"page": pl.String, **dict.fromkeys(PAGE_COUNTS, pl.Float64)})
        links = pl.DataFrame(schema={"source": pl.String, "target": pl.String, "clicks": float})
        return cls(Rates(), pages, links)

    def save(self, workspace: Workspace) -> None:
        for name, table in (("pages", self.pages), ("links", self.links)):
            with atomic_path(workspace.habits / f"{name}.arrow") as temporary:
                table.write_ipc(temporary)
        write_json(workspace.habits / "rates.json", asdict(self.rates))

    @classmethod
    def load(cls, workspace: Workspace) -> Self:
        return cls(
            Rates(**read_json(workspace.habits / "rates.json")),
            pl.read_ipc((workspace.habits / "pages.arrow").read_bytes()),
            pl.read_ipc((workspace.habits / "links.arrow").read_bytes()),
        )


class Habits:
    """The counts as probabilities, in terms of one site map's page numbers."""

    def __init__(self, counts: HabitCounts, site: SiteMap) -> None:
        self.site = site
        self.rates = rates = counts.rates
        names = site.page_names.to_frame("page")
        pages = names.join(counts.pages, on="page", how="left", maintain_order="left")
        count: dict[str, Floats] = {
            name: pages[name].fill_null(0).to_numpy() for name in PAGE_COUNTS
        }
        self.landing = (count["landings"] + 0.5) / (rates.landings + SHARE_WEIGHT)
        overstay = count["overstay"] + STAY_WEIGHT * rates.overstay
        self.log_stay = log_stay_by_words(site) + overstay / (count["stays"] + STAY_WEIGHT)
        self._popularity = (count["clicks_in"] + 0.5) / (rates.clicks + SHARE_WEIGHT)
        # How much more a link to the page is clicked than the links around it.
        self._appeal = (count["clicks_in"] + APPEAL_WEIGHT) / (
            count["clicks_if_even"] + APPEAL_WEIGHT
        )
        self._clicks_out = count["clicks_out"]

        numbers = names.with_row_index("number").cast({"number": pl.Int64})
        links = (
            counts.links.join(numbers, left_on="source", right_on="page")
            .join(numbers, left_on="target", right_on="page", suffix="_of_target")
            .select("clicks", key=pl.col("number") * 2**32 + pl.col("number_of_target"))
            .sort("key")
        )
        self._link_keys = np.append(links["key"].to_numpy(), np.iinfo(np.int64).max)
        self._link_clicks = np.append(links["clicks"].to_numpy(), 0)

    def believable(self, hits: Hits) -> Hits:
        return without_origin_referrers(hits) if self.rates.referrers_are_origins else hits

    def click_chance(
        self, sources: NDArray[np.int32], targets: NDArray[np.int32], may_guess: NDArray[np.bool_]
    ) -> Floats:
        """The chance that a click on each source leads to its target. Zero with no link.

        Outside the topology there is a link if others have clicked it, or else if `may_guess`.
        """
        is_mapped = self.site.is_mapped[sources] & self.site.is_mapped[targets]
        possible = np.flatnonzero(
            (sources != targets) & (~is_mapped | self.site.links_to(sources, targets))
        )
        chances = np.zeros(len(sources))
        sources, targets = sources[possible], targets[possible]
        unseen = np.where(
            is_mapped[possible],
            np.minimum(self._appeal[targets] / np.maximum(self.site.out_degree[sources], 1), 1),
            self._popularity[targets] * may_guess[possible],
        )
        keys = sources.astype(np.int64) << 32 | targets
        at = np.searchsorted(self._link_keys, keys)
        clicks = np.where(self._link_keys[at] == keys, self._link_clicks[at], 0)
        chances[possible] = (clicks + LINK_WEIGHT * unseen) / (
            self._clicks_out[sources] + LINK_WEIGHT
        )
        return chances


def has_origin_referrer(hits: Hits) -> NDArray[np.bool_]:
    return np.isin(hits.referrer, hits.page_names.eq("/").arg_true().to_numpy())


def without_origin_referrers(hits: Hits) -> Hits:
    """The site's bare address tells that a link was clicked, but not on which page."""
    is_origin = has_origin_referrer(hits)
    return replace(hits, referrer=np.where(is_origin, np.int32(REFERRER_NOT_LOGGED), hits.referrer))


def log_stay_by_words(site: SiteMap) -> Floats:
    seconds = SECONDS_TO_LOOK_ROUND + site.words * SECONDS_PER_WORD
    return np.log(np.where(site.words == UNKNOWN, SECONDS_ON_UNKNOWN_PAGE, seconds))


def exactly_summable(values: Floats) -> Floats:
    """Rounded to a binary fraction, so that a sum is the same in any order."""
    return np.round(values * 4096) / 4096


class Origins(NamedTuple):
    """A row for each possible click, on the page `distance` hits before `hit`."""

    hit: NDArray[np.intp]
    distance: NDArray[np.intp]
    chance: Floats  # The chance of this hit, given a click on that page.

    def weights(self, back_rate: float) -> Floats:
        """The chances, allowing for the Back steps needed if the path has not branched since."""
        going_back = (
            back_rate * (1 - FURTHER_BACK) * FURTHER_BACK ** np.minimum(self.distance - 2, 6)
        )
        return self.chance * np.where(self.distance == 1, 1 - back_rate, going_back)


class OriginFinder:
    """Finds the earlier hits that each hit could have been reached from, by referrers and links.

    It never looks back past a hit that `begins` marks. The hits between two such marks are a run.
    """

    def __init__(self, hits: Hits, begins: NDArray[np.bool_], habits: Habits) -> None:
        self._hits, self._habits = hits, habits
        self._page_index = PageIndex(hits.page)
        self._first = np.maximum.accumulate(np.where(begins, np.arange(len(hits)), 0))
        self._no_referrer_chance = (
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
        for _ in range(REFERRER_CANDIDATES):
            seen = self._page_index.latest(self._hits.referrer[hit], seen)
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
        seen[hit] = self._page_index.latest(pages[hit], hit)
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
            chance *= np.where(loops, LOOP_APPEAL, 1) * self._no_referrer_chance[linked]
            found.append(Origins(linked, np.full(len(linked), distance), chance))
            so_far[linked] += 1
        return found


def _chance_of_no_referrer(hits: Hits, begins: NDArray[np.bool_], site_rate: float) -> Floats:
    """For a hit with no referrer, the chance of that, judged by its run. Otherwise 1."""
    run = np.cumsum(begins) - 1
    lacks = (hits.referrer == NO_REFERRER) & ~begins
    others_lacking = np.bincount(run, lacks)[run] - 1
    others = np.maximum(np.bincount(run)[run] - 2, 0)
    return np.where(lacks, (others_lacking + 2 * site_rate) / (others + 2), 1)


class PageIndex:
    """Finds where a page was last requested."""

    def __init__(self, pages: NDArray[np.int32]) -> None:
        self._keys = pages.astype(np.int64) << 32
        self._keys |= np.arange(len(pages), dtype=np.int32)
        self._keys.sort()

    def latest(self, pages: NDArray[np.int32], before: NDArray[np.intp]) -> NDArray[np.intp]:
        """The last position of each page that is less than `before`, whoever's hit that was."""
        at = np.searchsorted(self._keys, pages.astype(np.int64) << 32 | before) - 1
        found = self._keys[at]
        return np.where((at >= 0) & (found >> 32 == pages), found & 0xFFFFFFFF, NEVER)

    def previous(self) -> NDArray[np.intp]:
        """For each position, the last one before it that has the same page."""
        pages, positions = self._keys >> 32, self._keys & 0xFFFFFFFF
        found = np.full(len(positions), NEVER)
        found[positions[1:]] = np.where(pages[1:] == pages[:-1], positions[:-1], NEVER)
        return found
