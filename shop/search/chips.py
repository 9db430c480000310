"""The tag chips of the browse page. Each is a plain link to the selection it would make."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import quote_plus, urlencode

from django.urls import reverse

from shop.catalogue.tag_expression import MAX_TERMS, Expression, Term
from shop.search.index import Facet
from shop.search.queries import Results

OFFERED_TAGS = 36


@lru_cache(maxsize=4096)  # A page links to some forty tags, and the common ones recur.
def _quoted(term: Term | str) -> str:
    return quote_plus(str(term))


@dataclass(frozen=True)
class OfferedChip:
    name: str
    count: int
    include_url: str
    exclude_url: str
    or_url: str  # Adds it to the last clause. Empty if there is none.


@dataclass(frozen=True)
class ChosenChip:
    name: str
    negated: bool
    remove_url: str
    after_or: bool
    # Turns the AND before this tag into an OR, or back. Empty for the first tag.
    switch_url: str


class Chips:
    """`kept` are the page's other parameters. With `name`, the tags offered are those so named."""

    def __init__(
        self,
        expression: Expression,
        results: Results,
        *,
        kept: Mapping[str, str] | None = None,
        name: str = "",
        most: int = OFFERED_TAGS,
    ) -> None:
        self.expression = expression
        self.other_params = urlencode(kept or {})
        self.names = results.index.tags.names
        self.page = reverse("shop:browse")
        self.clear_url = self.url(Expression())
        chosen = expression.slugs
        if sum(map(len, expression.clauses)) >= MAX_TERMS:
            facets = []
        elif name:
            facets = results.index.tags.named(name, results.books)
        else:
            facets = results.facets(most + len(chosen))
        offered = [facet for facet in facets if facet.slug not in chosen][:most]
        self.offers = self._offers(offered)
        self.clauses = [
            [self._chosen(index, position) for position in range(len(clause))]
            for index, clause in enumerate(expression.clauses)
        ]

    def url(self, expression: Expression) -> str:
        terms = ("|".join(map(_quoted, clause)) for clause in expression.clauses)
        tags = f"tags={','.join(terms)}" if expression else ""
        query = "&".join(filter(None, [tags, self.other_params]))
        return f"{self.page}?{query}" if query else self.page

    def _offers(self, facets: list[Facet]) -> list[OfferedChip]:
        chosen = quote_plus(f"{self.expression}," if self.expression else "", safe=",|")
        start, end = f"{self.page}?tags={chosen}", self.other_params and f"&{self.other_params}"
        return [
            OfferedChip(
                name,
                count,
                f"{start}{_quoted(slug)}{end}",
                f"{start}-{_quoted(slug)}{end}",
                chosen and f"{start[:-1]}|{_quoted(slug)}{end}",
            )
            for slug, name, count in facets
        ]

    def _chosen(self, index: int, position: int) -> ChosenChip:
        term = self.expression.clauses[index][position]
        switch_url = ""
        if position:
            switch_url = self.url(self.expression.splitting(index, position))
        elif index:
            switch_url = self.url(self.expression.joining(index))
        return ChosenChip(
            name=self.names.get(term.slug, term.slug),
            negated=term.negated,
            remove_url=self.url(self.expression.without(index, term)),
            after_or=position > 0,
            switch_url=switch_url,
        )
