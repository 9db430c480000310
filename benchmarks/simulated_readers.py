"""Simulated readers of an invented bookshop, whose true visits and paths are therefore known.

The rates here are guesses at how people behave. None was measured on a real site.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import write_csv

HOME = "/"
CART = "/cart"
CHECKOUT = ("/checkout/address", "/checkout/payment", "/checkout/done")
SECTIONS = 12
BOOKS = 600
ARTICLES = 60


HOST = "simulated.example"
AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"
SEARCH_ENGINE = "https://search.example/"
FIRST_DAY = datetime(2024, 3, 1, tzinfo=UTC).timestamp()
MINUTE, HOUR, DAY = 60, 3600, 86400

LEAVES = 0.16  # Each of these is a chance at each page.
TAKES_A_BREAK = 0.03
RELOADS = 0.03
TYPES_AN_ADDRESS = 0.02
LOSES_THE_REFERRER = 0.02
GOES_FURTHER_BACK = 0.35
SEEN_PAGE_APPEAL = 0.3
SEEN_PAGE_IS_CACHED = 0.3

COMES_AGAIN = 0.65  # Each of these is a chance at each visit.
COMES_AGAIN_QUICKLY = 0.15
RESUMES_AN_OPEN_TAB = 0.08
HIDES_REFERRERS = 0.04  # A share of the readers.


@dataclass
class Site:
    words: dict[str, int] = field(default_factory=dict)
    # How much each link draws the eye. Readers feel it; the topology does not show it.
    links: dict[str, dict[str, float]] = field(default_factory=dict)
    # How often a search engine or a bookmark leads to each page.
    landings: dict[str, float] = field(default_factory=dict)


def make_site(rng: random.Random) -> Site:
    site = Site()
    sections = [f"/section/{number}" for number in range(SECTIONS)]
    books = [f"/book/{number}" for number in range(BOOKS)]
    articles = [f"/article/{number}" for number in range(ARTICLES)]
    fame = [1 / (rank + 5) for rank in range(BOOKS)]

    def add(page: str, typical_words: int, *groups: tuple[list[str], float]) -> None:
        """Each group is some links, and the share of the page's clicks that they get together."""
        site.words[page] = round(typical_words * rng.lognormvariate(0, 0.5))
        links = site.links[page] = {}
        for targets, share in (*groups, ([HOME], 0.08), (sections, 0.08), ([CART], 0.01)):
            appeal = {target: rng.lognormvariate(0, 1) for target in targets if target != page}
            total = sum(appeal.values())
            for target, amount in appeal.items():
                links[target] = links.get(target, 0) + share * amount / total

    add(HOME, 300, (sections, 0.4), (books[:15], 0.3), (articles[:6], 0.15))
    for number, section in enumerate(sections):
        add(section, 500, (books[number::SECTIONS], 0.85))
    for number, book in enumerate(books):
        similar = rng.sample(books[number % SECTIONS :: SECTIONS], 5) + rng.choices(
            books, fame, k=3
        )
        chapters = [f"{book}/chapter/{chapter}" for chapter in range(1, rng.randint(2, 5))]
        reviews = f"{book}/reviews"
        add(book, 350, (similar, 0.35), (chapters[:1], 0.25), ([reviews], 0.15), ([CART], 0.1))
        add(reviews, 900, ([book], 0.3), (similar[:3], 0.2))
        for at, chapter in enumerate(chapters):
            add(chapter, 2500, (chapters[at + 1 : at + 2], 0.8), ([book], 0.15))
    for article in articles:
        add(article, 1200, (rng.choices(books, fame, k=6), 0.5), (rng.sample(articles, 3), 0.25))
    for page, following in zip((CART, *CHECKOUT), (*CHECKOUT, HOME), strict=True):
        add(page, 60, ([following], 0.9))

    for pages, weights, share in (
        ([HOME], [1.0], 0.35),
        (books, fame, 0.4),
        (articles, fame[:ARTICLES], 0.15),
        (sections, [1.0] * SECTIONS, 0.1),
    ):
        total = sum(weights)
        site.landings |= {page: share * w / total for page, w in zip(pages, weights, strict=True)}
    return site


class Request(NamedTuple):
    at: float
    page: str
    referrer: str


@dataclass
class Visit:
    requests: list[Request] = field(default_factory=list)
    paths: list[list[str]] = field(default_factory=list)


class Reader:
    def __init__(self, site: Site, rng: random.Random) -> None:
        self._site, self._rng = site, rng
        self._words_a_second = rng.lognormvariate(0, 0.35) * 230 / MINUTE
        self._skims = rng.betavariate(3, 2)
        self._goes_back = rng.betavariate(2, 7)
        self._hides_referrers = rng.random() < HIDES_REFERRERS
        self._now = FIRST_DAY + rng.uniform(0, 7 * DAY)

    def visits(self) -> Iterator[Visit]:
        rng, open_tab = self._rng, None
        while True:
            visit = self._visit(open_tab)
            yield visit
            if not self._chance(COMES_AGAIN):
                return
            if self._chance(COMES_AGAIN_QUICKLY):
                self._now += rng.uniform(1, 20) * MINUTE
                open_tab = None
            else:
                self._now += 30 * MINUTE + rng.lognormvariate(0, 1.3) * 12 * HOUR
                open_tab = visit.paths[-1][-1] if self._chance(RESUMES_AN_OPEN_TAB) else None

    def _visit(self, open_tab: str | None) -> Visit:
        visit = Visit()
        if open_tab:
            path = [self._click(open_tab, set())]
            self._request(visit, path[0], open_tab)
        else:
            path = [self._pick(self._site.landings)]
            self._request(visit, path[0], self._rng.choice(["-", SEARCH_ENGINE]))
        seen = set(path)
        while True:
            self._stay_on(path[-1])
            if self._chance(0.7 if path[-1] == CHECKOUT[-1] else LEAVES):
                visit.paths.append(path)
                return visit
            if self._chance(RELOADS):
                self._request(visit, path[-1], path[-2] if len(path) > 1 else "-")
                continue
            if self._chance(TYPES_AN_ADDRESS):
                if (page := self._pick(self._site.landings)) != path[-1]:
                    visit.paths.append(path)
                    path = [page]
                    seen.add(page)
                    self._request(visit, page, "-")
                continue
            if len(path) > 1 and path[-1] not in CHECKOUT and self._chance(self._goes_back):
                visit.paths.append(path)
                path = self._back(path)
            page = self._click(path[-1], seen)
            may_be_cached = page in seen and page not in (CART, *CHECKOUT)
            if not (may_be_cached and self._chance(SEEN_PAGE_IS_CACHED)):
                self._request(visit, page, path[-1])
            path.append(page)
            seen.add(page)

    def _back(self, path: list[str]) -> list[str]:
        while True:
            path = path[:-1]
            self._now += self._rng.uniform(1, 8)
            if len(path) == 1 or not self._chance(GOES_FURTHER_BACK):
                return path

    def _stay_on(self, page: str) -> None:
        rng = self._rng
        share_read = rng.uniform(0.02, 0.3) if self._chance(self._skims) else rng.uniform(0.6, 1.2)
        self._now += 2 + self._site.words[page] * share_read / self._words_a_second
        if page in CHECKOUT[:-1]:
            self._now += rng.lognormvariate(0, 0.6) * 90  # A form to fill in, a card to find.
        if self._chance(TAKES_A_BREAK):
            self._now += rng.uniform(2, 20) * MINUTE

    def _click(self, page: str, seen: set[str]) -> str:
        links = self._site.links[page]
        return self._pick({to: links[to] * (SEEN_PAGE_APPEAL if to in seen else 1) for to in links})

    def _request(self, visit: Visit, page: str, referrer: str) -> None:
        if self._hides_referrers or self._chance(LOSES_THE_REFERRER):
            referrer = "-"
        elif referrer.startswith("/"):
            referrer = f"https://{HOST}{referrer}"
        visit.requests.append(Request(self._now, page, referrer))

    def _pick(self, weights: dict[str, float]) -> str:
        return self._rng.choices(list(weights), list(weights.values()))[0]

    def _chance(self, probability: float) -> bool:
        return self._rng.random() < probability


def simulate(folder: Path, seed: int, readers: int) -> None:
    """Write `combined.log`, `common.log` (no referrers), `truth.csv` and `topology/`."""
    rng = random.Random(seed)
    site = make_site(rng)
    visits = [
        (f"reader{reader}", number, visit)
        for reader in range(readers)
        for number, visit in enumerate(Reader(site, rng).visits(), start=1)
    ]
    (folder / "topology").mkdir(parents=True, exist_ok=True)
    write_csv(folder / "topology/pages.csv", ["page", "words"], site.words.items())
    links = ((source, target) for source, targets in site.links.items() for target in targets)
    write_csv(folder / "topology/links.csv", ["source", "target"], links)
    truth = (
        (name, number, _time(visit.requests[0]), _time(visit.requests[-1]), "|".join(path))
        for name, number, visit in visits
        for path in visit.paths
    )
    write_csv(folder / "truth.csv", ["visitor", "visit", "start", "end", "path"], truth)

    requests = sorted((request, name) for name, _, visit in visits for request in visit.requests)
    with (folder / "common.log").open("w") as common, (folder / "combined.log").open("w") as full:
        for request, name in requests:
            when = f"{_time(request):%d/%b/%Y:%H:%M:%S %z}"
            line = f'192.0.2.1 - {name} [{when}] "GET {request.page} HTTP/1.1" 200 1000'
            print(line, file=common)
            print(f'{line} "{request.referrer}" "{AGENT}"', file=full)


def _time(request: Request) -> datetime:
    return datetime.fromtimestamp(int(request.at), UTC)
