"""How a rating and the text of a review or message are split up for display."""

import re
from decimal import Decimal

from django.utils.translation import gettext as _

# A mark that is never closed hides the rest, so that a typo reveals no spoiler.
SPOILER = re.compile(r"\|\|(.*?)(?:\|\||\Z)", re.DOTALL)
MAX_SPOILERS = 50


def star_fills(rating: Decimal | None) -> list[tuple[int, int]]:
    """Each star's number, and how many of its quarters are filled."""
    quarters = round((rating or 0) * 4)
    return [(star + 1, min(max(quarters - 4 * star, 0), 4)) for star in range(5)]


def spoiler_parts(text: str, length: int | None = None) -> list[str]:
    """The text, cut to `length`. Every second part was a ||passage|| to fold away."""
    if length and len(text) > length:
        text = text[:length].rstrip("| \n") + "…"
    parts = SPOILER.split(text, maxsplit=MAX_SPOILERS)
    if "||" in parts[-1]:
        parts[-1:] = [*parts[-1].split("||", 1), ""]
    return [part.strip() for part in parts]


def without_spoilers(text: str) -> str:
    """For a preview, where nothing can be unfolded."""
    parts = spoiler_parts(text)
    parts[1::2] = [_("[spoiler]")] * len(parts[1::2])
    return " ".join(filter(None, parts))
