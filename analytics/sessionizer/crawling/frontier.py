"""Which address to fetch next, and which not at all."""

import heapq
import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from analytics.sessionizer import urls
from analytics.sessionizer.crawling.dates import Dates
from analytics.sessionizer.crawling.graph import SiteGraph
from analytics.sessionizer.crawling.options import CrawlOptions
from analytics.sessionizer.crawling.outcomes import Skip
from analytics.sessionizer.crawling.robots import Robots

_MAX_REDIRECTS = 10
_MAX_ADDRESS_LENGTH = 2000
_MAX_REPEATS = 3
_MAX_FRUITLESS_VARIANTS = 5
_MAX_VARIANTS = 1000
_MAX_SHARE = 100

_NUMBERED = re.compile(r"(?<![^/])[^/\d]*\d[^/]*")


class Step(NamedTuple):
    """An address to fetch and how it was reached. Steps sort into the order of fetching."""

    turn: int
    depth: int
    number: int
    calendar_steps: int = 0
    redirects: int = 0


class Frontier:
    """Breadth first, but a family of addresses that has had its share waits for the others."""

    def __init__(self, graph: SiteGraph, robots: Robots, options: CrawlOptions) -> None:
        self._graph, self._robots, self._options = graph, robots, options
        self._dates = Dates(options.keep_query)
        self._excluded = tuple(map(urls.decode, options.exclude))
        self._waiting: list[Step] = []
        self._depths: dict[int, int] = {}  # Of every address admitted.
        self._families: Counter[str] = Counter()
        self._share = max(1, min(_MAX_SHARE, options.max_pages // 20))
        self._variants: Counter[int] = Counter()
        self._fruitless: Counter[tuple[int, frozenset[str]]] = Counter()

    def __len__(self) -> int:
        return len(self._waiting)

    def start_at(self, number: int) -> None:
        self._offer(Step(0, 0, number))

    def add_link(self, source: Step, number: int, may_follow: bool) -> None:
        """An address that is refused here may yet be admitted by way of another link."""
        if number in self._depths:
            self._depths[number] = min(self._depths[number], source.depth + 1)
            return
        if not may_follow:
            self._graph.skipped.setdefault(number, Skip.NOFOLLOW)
            return
        addresses = self._graph.addresses
        calendar_steps = self._dates.steps(
            addresses[source.number], addresses[number], source.calendar_steps
        )
        is_variant = self._graph.is_variant(number)
        family = "?" if is_variant else _family(addresses[number])
        turn = self._families[family] // self._share + is_variant
        if self._offer(Step(turn, source.depth + 1, number, calendar_steps)):
            self._families[family] += 1

    def add_redirect(self, source: Step, number: int) -> None:
        if source.redirects >= _MAX_REDIRECTS or self._graph.redirects_to(number, source.number):
            self._graph.skipped[source.number] = Skip.REDIRECT_LOOP
            return
        self._graph.redirects[source.number] = number
        if number in self._depths:
            self._depths[number] = min(self._depths[number], source.depth)
        else:
            self._offer(source._replace(number=number, redirects=source.redirects + 1))

    def take(self, running: Collection[Step]) -> Step | None:
        """The next step, unless the links of a page being fetched might come well before it."""
        while self._waiting:
            step = self._waiting[0]._replace(depth=self._depths[self._waiting[0].number])
            if any(step.depth > other.depth + 1 or step.turn > other.turn + 1 for other in running):
                return None
            heapq.heappop(self._waiting)
            if step.redirects or not self._graph.is_variant(step.number):
                return step
            page = self._graph.page_of[step.number]
            is_fruitless = self._fruitless[self._query_kind(step.number)] >= _MAX_FRUITLESS_VARIANTS
            if not is_fruitless and self._variants[page] < _MAX_VARIANTS:
                self._variants[page] += 1
                return step
            self._graph.skipped[step.number] = Skip.VARIANT
        return None

    def note_yield(self, number: int, has_new_links: bool) -> None:
        """`?page=2` is worth following for as long as it shows new links; `?sort=up` is not."""
        if self._graph.is_variant(number):
            kind = self._query_kind(number)
            self._fruitless[kind] = 0 if has_new_links else self._fruitless[kind] + 1

    def _query_kind(self, number: int) -> tuple[int, frozenset[str]]:
        query = self._graph.addresses[number].partition("?")[2]
        return self._graph.page_of[number], frozenset(re.findall("(?:^|&)([^&=]*)=", query))

    def _offer(self, step: Step) -> bool:
        objection = self._objection(step)
        self._graph.skipped[step.number] = objection or Skip.NOT_REACHED
        if objection is None:
            self._depths[step.number] = step.depth
            heapq.heappush(self._waiting, step)
        return objection is None

    def _objection(self, step: Step) -> Skip | None:
        address = self._graph.addresses[step.number]
        path = address.partition("?")[0]
        if urls.decode(path).startswith(self._excluded):
            return Skip.EXCLUDED
        if len(address) > _MAX_ADDRESS_LENGTH or _repeats_itself(path):
            return Skip.ENDLESS
        if not self._robots.allows(address):
            return Skip.ROBOTS
        if step.depth > self._options.max_depth:
            return Skip.TOO_DEEP
        if step.calendar_steps > self._options.max_calendar_steps:
            return Skip.CALENDAR
        return None


def _family(address: str) -> str:
    """Addresses likely to come from one template: the same first two folders, numbers aside."""
    path, mark, _ = address.partition("?")
    *folders, name = _NUMBERED.sub("#", path).rstrip("/").split("/")
    return "/".join([*folders[:3], name if mark or name == "#" else ""])


def _repeats_itself(path: str) -> bool:
    """A wrong relative link makes /a/b/a/b/a/b without end."""
    names = [name for name in path.split("/") if name and not name.isdecimal()]
    return len(names) > _MAX_REPEATS and max(Counter(names).values()) > _MAX_REPEATS
