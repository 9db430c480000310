"""Finds a paragraph again after its chapter has been corrected."""

from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz import fuzz

KEPT_CHARACTERS = 200
# Unrelated paragraphs of one language are about 45% alike.
LEAST_LIKENESS = 62


class Match(NamedTuple):
    likeness: float
    paragraph: int


def around(texts: Sequence[str], paragraph: int) -> list[str | None]:
    """How the paragraph before, this one and the next begin. Paragraphs count from 1."""
    return [
        texts[index][:KEPT_CHARACTERS] if 0 <= index < len(texts) else None
        for index in range(paragraph - 2, paragraph + 1)
    ]


def find(passage: Sequence[str | None], texts: Sequence[str], was: int) -> Match:
    """The likeliest paragraph, and among equals the nearest to where it was.

    The neighbours tell one "Yes." from another, and mark the gap that a removed paragraph left.
    """

    def likeness(paragraph: int) -> float:
        before, this, after = map(_likeness, passage, around(texts, paragraph))
        return 1.1 * before + 3 * this + after

    paragraphs = range(1, max(len(texts), 1) + 1)
    best = max(paragraphs, key=lambda paragraph: (likeness(paragraph), -abs(paragraph - was)))
    return Match(likeness(best), best)


def _likeness(kept: str | None, text: str | None) -> float:
    if kept is None or text is None:
        return 0
    # Steep, so that a passing resemblance counts for less than a neighbour that is unchanged.
    return (fuzz.ratio(kept, text, score_cutoff=LEAST_LIKENESS) / 100) ** 4
