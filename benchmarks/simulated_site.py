"""An invented bookshop for simulated readers to browse."""

import random
from dataclasses import dataclass, field

HOME = "/"
CART = "/cart"
CHECKOUT = ("/checkout/address", "/checkout/payment", "/checkout/done")
SECTIONS = 12
BOOKS = 600
ARTICLES = 60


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
