"""How a file parts the names within a cell. One cell can mislead, so its whole column decides."""

from collections.abc import Sequence
from typing import NamedTuple


class Separators(NamedTuple):
    authors: str = ";"
    tags: str = ";"


def find_separators(authors: Sequence[str], tags: Sequence[str]) -> Separators:
    return Separators(
        _evident(authors) or next((mark for mark in "/," if _parts_people(authors, mark)), ";"),
        _evident(tags) or ",，、",
    )


def _evident(cells: Sequence[str]) -> str | None:
    """A mark that is no part of any name, unless it is a stray among many commas or slashes."""
    others = sum("," in cell or "/" in cell for cell in cells)
    return next((m for m in ";|" if sum(m in cell for cell in cells) > others / 20), None)


def _parts_people(cells: Sequence[str], mark: str) -> bool:
    """Whether it mostly stands between whole names, unlike in "Woolf, Virginia" or "AC/DC"."""
    split = [cell.split(mark) for cell in cells if mark in cell]
    whole = sum(all(map(_is_whole_name, parts)) for parts in split)
    return whole > 0.7 * len(split) > 1


def _is_whole_name(text: str) -> bool:
    # Chinese, Japanese and Korean names have no space in them.
    return " " in text.strip() or any(character >= "\u3040" for character in text)
