"""Tag expressions: `,` is AND, `|` is OR and binds tighter, and a leading `-` is NOT."""

import re
from collections.abc import Container
from dataclasses import dataclass
from typing import NamedTuple, Self

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from core.errors import Invalid
from shop.catalogue.models import FormerSlug, Tag
from shop.catalogue.names import tag_slug

MAX_TERMS = 40


class Term(NamedTuple):
    slug: str
    negated: bool = False

    def __str__(self) -> str:
        return "-" * self.negated + self.slug


Clause = tuple[Term, ...]


@dataclass(frozen=True)
class Expression:
    """A book matches if it meets at least one term of every clause."""

    clauses: tuple[Clause, ...] = ()

    HINT = gettext_lazy(
        "Such as poetry|drama,-signed: | is “or”, a comma is “and”, and - is “not”."
    )

    @classmethod
    def parse(cls, text: str) -> Self:
        if len(re.findall(r"[^,|]+", text)) > MAX_TERMS:
            raise Invalid(_("Choose at most %(limit)d tags at once.") % {"limit": MAX_TERMS})
        clauses = (_clause(part) for part in text.split(","))
        return cls(tuple(dict.fromkeys(filter(None, clauses))))

    @classmethod
    def of_known_tags(cls, text: str) -> Self:
        """For an expression that is stored, in which a slip would go unnoticed."""
        expression = cls.parse(text)
        known = Tag.objects.filter(slug__in=expression.slugs).values_list("slug", flat=True)
        former = FormerSlug.objects.filter(slug__in=expression.slugs).values_list("slug", flat=True)
        if unknown := set(expression.slugs).difference(known, former):
            raise Invalid(_("There is no tag “%s”.") % min(unknown))
        if text.strip() and not expression:
            raise Invalid(_("That names no tag."))
        return expression

    def matches(self, slugs: Container[str]) -> bool:
        return all(any((t.slug in slugs) != t.negated for t in clause) for clause in self.clauses)

    def __str__(self) -> str:
        return ",".join("|".join(map(str, clause)) for clause in self.clauses)

    def __bool__(self) -> bool:
        return bool(self.clauses)

    @property
    def slugs(self) -> list[str]:
        return list(dict.fromkeys(term.slug for clause in self.clauses for term in clause))

    def without(self, index: int, term: Term) -> "Expression":
        rest = tuple(other for other in self.clauses[index] if other != term)
        return self._replacing(index, index + 1, [rest] if rest else [])

    def joining(self, index: int) -> "Expression":
        """Turns the AND before this clause into an OR."""
        joined = tuple(dict.fromkeys(self.clauses[index - 1] + self.clauses[index]))
        return self._replacing(index - 1, index + 1, [joined])

    def splitting(self, index: int, position: int) -> "Expression":
        """Turns the OR before this term of the clause into an AND."""
        clause = self.clauses[index]
        return self._replacing(index, index + 1, [clause[:position], clause[position:]])

    def _replacing(self, start: int, stop: int, clauses: list[Clause]) -> "Expression":
        return Expression((*self.clauses[:start], *clauses, *self.clauses[stop:]))


def _clause(text: str) -> Clause:
    terms = (Term(tag_slug(part), part.strip().startswith("-")) for part in text.split("|"))
    return tuple(dict.fromkeys(term for term in terms if term.slug))
