"""The graph of what a crawl has found, and the queue that decides what to fetch next."""

import heapq
import re
from array import array
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from analytics.sessionizer import uris
from analytics.sessionizer.crawling.addresses import page_name
from analytics.sessionizer.crawling.fetcher import DEAD_ENDS, Robots, Skip
from analytics.sessionizer.crawling.options import CrawlOptions

_MAX_REDIRECT_CHAIN = 10
_MAX_ADDRESS_LENGTH = 2000
_MAX_REPEATS = 3
_MAX_USELESS_VARIANTS = 5
_MAX_VARIANTS = 1000
_MAX_SHARE = 100

_NUMBERED = re.compile(r"(?<![^/])[^/\d]*\d[^/]*")

_MONTH = r"(?<!\d)(?:19|20)\d\d[/_-](?:0?[1-9]|1[0-2])(?!\d)"
_IS_DATED = re.compile(rf"{_MONTH}|[?&](?:year|month|week|day|date)=", re.I)
_DATE = re.compile(
    rf"{_MONTH}(?:[/_-]\d\d?(?!\d))?|[?&](?:year|month|week|day|date|[ymwd])=[^&]*", re.I
)


class SiteGraph:
    """What a crawl has found. Each address is stored once and numbered, so a link takes four bytes.

    A page has the number of the first address found for it.
    """

    def __init__(self, keep_query: Collection[str], capacity: int) -> None:
        self.addresses: list[str] = []
        self.page_of = array("i")
        self.pages: dict[str, int] = {}
        self.words: dict[int, int] = {}
        self.links: dict[int, array[int]] = {}  # From a page to addresses.
        self.redirects: dict[int, int] = {}
        self.skipped: dict[int, Skip] = {}
        self.links_left_out = 0
        self._numbers: dict[str, int] = {}
        self._keep_query, self._capacity = keep_query, capacity

    def number(self, address: str) -> int | None:
        """None once there is no room for another address."""
        if (number := self._numbers.get(address)) is not None:
            return number
        name, number = page_name(address, self._keep_query), len(self.addresses)
        # Further queries on known pages must leave room for new pages.
        if name in self.pages and number >= self._capacity // 2:
            return self.pages[name]
        if number >= self._capacity:
            self.links_left_out += 1
            return None
        self._numbers[address] = number
        self.addresses.append(address)
        self.page_of.append(self.pages.setdefault(name, number))
        return number

    def is_variant(self, number: int) -> bool:
        """Whether the address is a page already known, with another query."""
        return self.page_of[number] != number and "?" in self.addresses[number]

    def add_page(self, number: int, words: int, targets: Iterable[int]) -> bool:
        """Record what was read at an address, and tell whether it links to any further page."""
        page = self.page_of[number]
        if page not in self.words or "?" not in self.addresses[number]:
            self.words[page] = words
        links = self.links.setdefault(page, array("i"))
        known = set(links)
        added = [target for target in targets if target not in known]
        links.extend(added)
        linked_pages = {page, *(self.page_of[target] for target in known)}
        return any(self.page_of[target] not in linked_pages for target in added)

    def redirects_to(self, number: int, goal: int) -> bool:
        while number != goal and number in self.redirects:
            number = self.redirects[number]
        return number == goal

    def landing_page(self, number: int) -> int | None:
        """The page that a log shows when a link to the address is followed, if any."""
        while number in self.redirects:
            number = self.redirects[number]
        page, reason = self.page_of[number], self.skipped.get(number)
        if reason is Skip.VARIANT and page not in self.words:
            reason = self.skipped.get(page)
        return None if reason in DEAD_ENDS else page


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
        self._calendars = CalendarDetector(options.keep_query)
        self._excluded = tuple(map(uris.decode, options.exclude))
        self._waiting: list[Step] = []
        self._depths: dict[int, int] = {}  # Of every address admitted.
        self._families: Counter[str] = Counter()
        self._share = max(1, min(_MAX_SHARE, options.max_pages // 20))
        self._variants: Counter[int] = Counter()
        self._useless_variants: Counter[tuple[int, frozenset[str]]] = Counter()

    def __len__(self) -> int:
        return len(self._waiting)

    def start_at(self, number: int) -> None:
        self._enqueue(Step(0, 0, number))

    def add_link(self, source: Step, number: int, may_follow: bool) -> None:
        """Queue the link's target if allowed. If it is skipped, another link may queue it."""
        if number in self._depths:
            self._depths[number] = min(self._depths[number], source.depth + 1)
            return
        if not may_follow:
            self._graph.skipped.setdefault(number, Skip.NOFOLLOW)
            return
        addresses = self._graph.addresses
        calendar_steps = self._calendars.steps(
            addresses[source.number], addresses[number], source.calendar_steps
        )
        is_variant = self._graph.is_variant(number)
        family = "?" if is_variant else _family(addresses[number])
        turn = self._families[family] // self._share + is_variant
        if self._enqueue(Step(turn, source.depth + 1, number, calendar_steps)):
            self._families[family] += 1

    def add_redirect(self, source: Step, number: int) -> None:
        if source.redirects >= _MAX_REDIRECT_CHAIN or self._graph.redirects_to(
            number, source.number
        ):
            self._graph.skipped[source.number] = Skip.REDIRECT_LOOP
            return
        self._graph.redirects[source.number] = number
        if number in self._depths:
            self._depths[number] = min(self._depths[number], source.depth)
        else:
            self._enqueue(source._replace(number=number, redirects=source.redirects + 1))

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
            is_useless = (
                self._useless_variants[self._query_kind(step.number)] >= _MAX_USELESS_VARIANTS
            )
            if not is_useless and self._variants[page] < _MAX_VARIANTS:
                self._variants[page] += 1
                return step
            self._graph.skipped[step.number] = Skip.VARIANT
        return None

    def record_result(self, number: int, has_new_links: bool) -> None:
        """`?page=2` is worth following for as long as it shows new links; `?sort=up` is not."""
        if self._graph.is_variant(number):
            kind = self._query_kind(number)
            self._useless_variants[kind] = 0 if has_new_links else self._useless_variants[kind] + 1

    def _query_kind(self, number: int) -> tuple[int, frozenset[str]]:
        query = self._graph.addresses[number].partition("?")[2]
        return self._graph.page_of[number], frozenset(re.findall("(?:^|&)([^&=]*)=", query))

    def _enqueue(self, step: Step) -> bool:
        reason = self._skip_reason(step)
        self._graph.skipped[step.number] = reason or Skip.NOT_REACHED
        if reason is None:
            self._depths[step.number] = step.depth
            heapq.heappush(self._waiting, step)
        return reason is None

    def _skip_reason(self, step: Step) -> Skip | None:
        address = self._graph.addresses[step.number]
        path = address.partition("?")[0]
        if uris.decode(path).startswith(self._excluded):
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


class CalendarDetector:
    """Tells an endless calendar, whose addresses differ only by date, from dated posts."""

    def __init__(self, keep_query: Collection[str]) -> None:
        self._keep_query = keep_query
        self._first_dates: dict[str, str] = {}  # By what is left of a page without its date.

    def steps(self, source: str, target: str, so_far: int) -> int:
        """The calendar steps in a row, once the link from `source` to `target` is followed."""
        if not (_IS_DATED.search(target) and _IS_DATED.search(source)):
            return 0
        (date_left, _), (date, first_date) = self._record(source), self._record(target)
        return so_far + (date not in (date_left, first_date))

    def _record(self, address: str) -> tuple[str, str]:
        date = "".join(_DATE.findall(address))
        undated = _DATE.sub("", page_name(address, self._keep_query))
        return date, self._first_dates.setdefault(undated, date)
