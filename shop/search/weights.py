"""How much each of a book's words counts towards its relevance.

A word has a base weight for the field that it is in, plus its share of a bonus for the whole name.
So a query that spells out a whole title, series or author beats one found within a longer name.
"""

import re
from typing import NamedTuple

from shop.search.words import terms_of


class Weight(NamedTuple):
    base: int
    whole: int


TITLE = Weight(40, 80)
AUTHOR = Weight(38, 76)
# Taken from the first name and given to the surname, since few search by first name.
TO_SURNAME = 3
SERIES = Weight(37, 74)
# Someone who types a title usually means the book without a subtitle.
SUBTITLED = Weight(38, 68)
SUBTITLE = Weight(26, 30)
TAG = 12
# The least that a tag's books score when the query is the tag's whole name.
WHOLE_TAG = Weight(40, 20)
# The most that popularity adds.
POPULARITY = 14

ARTICLES = {"the", "a", "an"}
BRACKETS = re.compile(r"(?<=\S)\s*[(（]([^()（）]*)[)）]")
NUMBER_IN_SERIES = re.compile(r"#[\d.-]+")


def weigh(title: str, byline: str, series: str | None) -> dict[str, int]:
    """Each of a book's terms, with its highest weight."""
    # Catalogues often put the series in the title: Mort (Discworld, #4).
    main, *subtitles = re.split(r":\s|：", BRACKETS.sub(" ", title), maxsplit=1)
    names = [(main, SUBTITLED if subtitles else TITLE)]
    names += ((subtitle, SUBTITLE) for subtitle in subtitles)
    names += ((author, AUTHOR) for author in byline.split(", "))
    for bracketed in BRACKETS.findall(title):
        numbers = NUMBER_IN_SERIES.findall(bracketed)
        names.append((NUMBER_IN_SERIES.sub(" ", bracketed), SERIES if numbers else SUBTITLE))
        names += ((number, Weight(TAG, 0)) for number in numbers)
    if series:
        names.append((series, SERIES))

    weights: dict[str, int] = {}
    for name, field in names:
        terms, extra = terms_of(name)
        shares, whole, shift = len(terms), field.whole, {}
        if shares > 1 and field is AUTHOR:
            # Initials take no share, so J.R.R. Tolkien scores as well as Christopher Tolkien.
            terms, extra = tuple(term for term in terms if len(term) > 1), terms + extra
            shares = max(len(terms), 2)
            if terms:
                shift = {terms[0]: -TO_SURNAME} | {terms[-1]: TO_SURNAME}
        elif shares > 1 and terms[0] in ARTICLES:
            # The article may be left out, at little cost.
            terms, extra = terms[1:], (terms[0], *extra)
            shares, whole = shares - 1, whole - 1
        base, weight = field.base, field.base + whole // max(shares, 1)
        for term in terms:
            if weights.get(term, 0) < (adjusted := weight + shift.get(term, 0)):
                weights[term] = adjusted
        for term in extra:
            if weights.get(term, 0) < base:
                weights[term] = base
    return weights
