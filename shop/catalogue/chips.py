"""The tag chips of the browse page. Each is a plain link to the selection it would make."""

from dataclasses import dataclass
from urllib.parse import urlencode

from django.urls import reverse

from shop.catalogue.expression import MAX_TERMS, Expression, Term
from shop.catalogue.models import Tag
from shop.catalogue.tag_index import Matches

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
    def __init__(self, expression: Expression, query: str, matches: Matches) -> None:
        self.expression = expression
        self.query = query
        self.page = reverse("shop:browse")
        chosen = expression.slugs
        counts = {slug: n for slug, n in matches.tag_counts.items() if slug not in chosen}
        offered = sorted(counts, key=lambda slug: (-counts[slug], slug))[:OFFERED_TAGS]
        if sum(map(len, expression.clauses)) >= MAX_TERMS:
            offered = []
        self.names = dict(Tag.objects.filter(slug__in=chosen + offered).values_list("slug", "name"))
        self.offers = [self._offer(slug, counts[slug]) for slug in offered if slug in self.names]
        self.clauses = [
            [self._chosen(index, position) for position in range(len(clause))]
            for index, clause in enumerate(expression.clauses)
        ]

    def url(self, expression: Expression) -> str:
        asked = {"tags": str(expression), "q": self.query}
        query = urlencode({name: value for name, value in asked.items() if value}, safe=",|")
        return f"{self.page}?{query}" if query else self.page

    def _offer(self, slug: str, count: int) -> Offer:
        include, exclude = (self.expression.also(Term(slug, negated)) for negated in (False, True))
        return Offer(self.names[slug], count, self.url(include), self.url(exclude))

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
