"""Where the fields stand in a format's ordinary lines, which is all that the scanner needs."""

from typing import NamedTuple

import polars as pl

# Shapes for the fields that are not needed. The scanner checks these by itself, and skips them.
NUMBER = "(?:[0-9]+|-)"
WORD = "[!#-~]+"
UNQUOTED = r'(?:[^"]*[^"\\])?'
REST = ".*"

MARK = "\0"  # In a marked line, it stands for the first character of each literal.


class Segment(NamedTuple):
    """One or more fields, which end where the literal text after them first appears."""

    shape: str  # A regular expression.
    literal: str
    # Of a time's segments, "time" is the one with the seconds, and the others are "date".
    roles: frozenset[str] = frozenset()
    spaces: int = 0  # How many spaces it holds, where a space also ends it.


Layout = tuple[Segment, ...]


def segment(shape: str, literal: str, *roles: str) -> Segment:
    return Segment(shape, literal, frozenset(roles))


def with_rest(layout: Layout, *roles: str) -> Layout:
    """The layout of lines to which a server has added fields."""
    last = layout[-1]._replace(literal=layout[-1].literal + " ")
    return (*layout[:-1], last, segment(REST, "", *roles))


def pattern_of(layout: Layout, mark: str = "") -> str:
    """A pattern for whole lines. A `mark` stands in place of each literal's first character."""
    literals = (each.literal and (mark or each.literal[0]) + each.literal[1:] for each in layout)
    pieces = zip(layout, map(pl.escape_regex, literals), strict=True)
    return "^" + "".join(f"(?:{each.shape}){literal}" for each, literal in pieces) + "$"


def split_marked(marked: pl.Series, layout: Layout) -> list[pl.Series]:
    """The text of each segment."""
    pieces = marked.str.splitn(MARK, len(layout) + 1).struct.unnest()
    skips = [0, *(len(each.literal) - 1 for each in layout[:-1])]
    return pieces.select(pl.nth(n).str.slice(skip) for n, skip in enumerate(skips)).get_columns()
