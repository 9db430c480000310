"""Finds a paragraph again after its chapter has been corrected."""

from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz import fuzz

PASSAGE_LENGTH = 200
# Unrelated paragraphs of one language are about 45% alike.
MIN_SIMILARITY = 62


class Match(NamedTuple):
    score: float
    paragraph: int


def around(texts: Sequence[str], paragraph: int) -> list[str | None]:
    """The beginnings of a paragraph and its two neighbours. Paragraphs count from 1."""
    return [
        texts[index][:PASSAGE_LENGTH] if 0 <= index < len(texts) else None
        for index in range(paragraph - 2, paragraph + 1)
    ]


def find(passage: Sequence[str | None], texts: Sequence[str], old_number: int) -> Match:
    """Returns the most similar paragraph, and among equals the nearest to its old number.

    The neighbours tell one "Yes." from another, and show where a deleted paragraph was.
    """

    def score(paragraph: int) -> float:
        before, this, after = map(_similarity, passage, around(texts, paragraph))
        return 1.1 * before + 3 * this + after

    paragraphs = range(1, max(len(texts), 1) + 1)
    best = max(paragraphs, key=lambda paragraph: (score(paragraph), -abs(paragraph - old_number)))
    return Match(score(best), best)


def _similarity(saved: str | None, text: str | None) -> float:
    if saved is None or text is None:
        return 0
    # The power makes a slight resemblance count for less than an unchanged neighbour.
    return (fuzz.ratio(saved, text, score_cutoff=MIN_SIMILARITY) / 100) ** 4
