"""What to offer for partly typed text: one's own searches, then everyone's, then the catalogue."""

from enum import StrEnum
from typing import NamedTuple

from django.utils.translation import gettext as _

from accounts.models import Member
from core.errors import Invalid
from shop.catalogue.models import Book
from shop.suggesting import catalogue, history, prefixes, spelling
from shop.suggesting.models import MAX_TEXT

MAX_SUGGESTIONS = 10
MAX_OWN = 5


class Source(StrEnum):
    HISTORY = "history"
    POPULAR = "popular"
    CATALOGUE = "catalogue"


class Suggestion(NamedTuple):
    text: str
    source: Source


class Offer(NamedTuple):
    suggestions: list[Suggestion]
    books: list[Book]


def suggest(text: str, member: Member | None) -> Offer:
    """With nothing typed yet, a member is offered their latest searches."""
    if len(text) > MAX_TEXT:
        raise Invalid(_("Search for at most %(limit)d characters.") % {"limit": MAX_TEXT})
    typed = spelling.key(text)
    own = history.continuing(member, typed) if member else []
    matches = catalogue.matches(text) if typed else []
    by_source = {
        Source.HISTORY: own[:MAX_OWN] if typed or not text.strip() else [],
        Source.POPULAR: prefixes.beginning_with(typed) if typed else [],
        Source.CATALOGUE: catalogue.completions(text, matches),
    }
    distinct: dict[str, Suggestion] = {}
    for source, texts in by_source.items():
        for offered in texts:
            distinct.setdefault(spelling.key(offered), Suggestion(offered, source))
    return Offer(list(distinct.values())[:MAX_SUGGESTIONS], [match.book for match in matches])
