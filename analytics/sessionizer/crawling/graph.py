"""What a crawl has found. Each address is held once, and a link takes four bytes."""

from array import array
from collections.abc import Collection, Iterable

from analytics.sessionizer.crawling.addresses import page_name
from analytics.sessionizer.crawling.outcomes import DEAD_ENDS, Skip


class SiteGraph:
    """Addresses are numbered. A page goes by the number of the first address found for it."""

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
