"""How the readers of one site behave, as learnt from its log."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analytics.sessionizer.site.site_map import SiteMap
from analytics.sessionizer.site.topology import UNKNOWN
from analytics.sessionizer.workspace import Workspace, read_json, replacing, write_json

Floats = NDArray[np.float64]

# Each weight is the number of observations that it takes to half believe the log over a default.
LINK_WEIGHT = 40
APPEAL_WEIGHT = 2
SHARE_WEIGHT = 500
STAY_WEIGHT = 5

SECONDS_PER_WORD = 0.1  # A third of full reading, since most pages are skimmed.
SECONDS_TO_LOOK_ROUND = 10
SECONDS_ON_UNKNOWN_PAGE = 60

PAGE_COUNTS = ("landings", "clicks_in", "clicks_out", "clicks_if_even", "stays", "overstay")


@dataclass(frozen=True)
class Rates:
    """The defaults stand where a log is too small to say otherwise."""

    back: float = 0.15  # Of clicks, those made after going Back.
    jump: float = 0.02  # Of hits within a visit, those typed in or bookmarked.
    lost_referrer: float = 0.05  # Of clicks.
    comeback: float = 0.004  # New visits for each hit and unit of log(gap), at a gap of a minute.
    repeats_are_clicks: bool = False
    referrers_withheld: bool = False  # As by `Referrer-Policy: no-referrer`.
    overstay: float = 0  # The mean logarithm of a stay over the one that the word count suggests.
    landings: float = 0  # These two are totals.
    clicks: float = 0


@dataclass(frozen=True)
class Counts:
    """By page name, so that they can pass from the sample to any bucket."""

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
            with replacing(workspace.habits / f"{name}.arrow") as temporary:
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

    def __init__(self, counts: Counts, site: SiteMap) -> None:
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

    def click_chance(
        self, sources: NDArray[np.int32], targets: NDArray[np.int32], may_guess: NDArray[np.bool_]
    ) -> Floats:
        """The chance that a click on each source leads to its target. Nil with no link.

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


def log_stay_by_words(site: SiteMap) -> Floats:
    seconds = SECONDS_TO_LOOK_ROUND + site.words * SECONDS_PER_WORD
    return np.log(np.where(site.words == UNKNOWN, SECONDS_ON_UNKNOWN_PAGE, seconds))


def exactly_summable(values: Floats) -> Floats:
    """Rounded to a binary fraction, so that a sum is the same in any order."""
    return np.round(values * 4096) / 4096
