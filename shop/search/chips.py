"""The tag chips of the browse page. Each is a plain link to the selection it would make."""

from dataclasses import dataclass
from urllib.parse import urlencode

from django.urls import reverse

from shop.catalogue.expression import MAX_TERMS, Expression, Term
from shop.search.finding import Results
from shop.search.tags import Facet

OFFERED_TAGS = 36


@dataclass(frozen=True)
class Offer:
    name: str
    count: int
    include_url: str
    exclude_url: str


@dataclass(frozen=True)
class Chosen:
    name: str
    negated: bool
    remove_url: str
    after_or: bool
    # Turns the AND before this tag into an OR, or back. Empty for the first tag.
    switch_url: str


class Chips:
    def __init__(
        self, expression: Expression, results: Results, *, sort: str = "", most: int = OFFERED_TAGS
    ) -> None:
        self.expression = expression
        self.kept = {"q": results.text, "sort": sort}
        self.names = results.index.tags.names
        self.page = reverse("shop:browse")
        self.clear_url = self.url(Expression())
        chosen = expression.slugs
        is_full = sum(map(len, expression.clauses)) >= MAX_TERMS
        facets = [] if is_full else results.facets(most + len(chosen))
        offered = [facet for facet in facets if facet.slug not in chosen][:most]
        self.offers = [self._offer(facet) for facet in offered]
        self.clauses = [
            [self._chosen(index, position) for position in range(len(clause))]
            for index, clause in enumerate(expression.clauses)
        ]

    def url(self, expression: Expression) -> str:
        asked = {"tags": str(expression), **self.kept}
        query = urlencode({name: value for name, value in asked.items() if value}, safe=",|")
        return f"{self.page}?{query}" if query else self.page

    def _offer(self, facet: Facet) -> Offer:
        include, exclude = (self.expression.also(Term(facet.slug, sign)) for sign in (False, True))
        return Offer(facet.name, facet.books, self.url(include), self.url(exclude))

    def _chosen(self, index: int, position: int) -> Chosen:
        term = self.expression.clauses[index][position]
        switch_url = ""
        if position:
            switch_url = self.url(self.expression.splitting(index, position))
        elif index:
            switch_url = self.url(self.expression.joining(index))
        return Chosen(
            name=self.names.get(term.slug, term.slug),
            negated=term.negated,
            remove_url=self.url(self.expression.without(index, term)),
            after_or=position > 0,
            switch_url=switch_url,
        )
