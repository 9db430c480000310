"""The limits on an EPUB that is imported."""

from django.utils.translation import gettext as _

from core.errors import Invalid

MEGABYTE = 1024 * 1024

ENTRIES = 10_000
UNPACKED_MEGABYTES = 1_000
# The most that a file may grow when unpacked. Text grows about threefold. Small files are exempt.
EXPANSION = 100
EXPANSION_FROM_MEGABYTES = 50
MARKUP_MEGABYTES = 40
COPIED_NOTE_MEGABYTES = 10
TAGS = 1_500_000
NESTING = 100
CHAPTERS = 5_000
CHAPTER_MEGABYTES = 4
PICTURES = 5_000
MEGAPIXELS = 4_000
STORED_PICTURE_MEGABYTES = 1_000
SECONDS_PER_DRAWING = 10
MEMORY_PER_DRAWING = 1024 * MEGABYTE
DRAWING_SECONDS = 120


class LimitExceeded(Invalid):
    """Stops the whole import, whereas another `Invalid` may only leave one part out."""


class Budget:
    """A limit on a total that is used up in steps."""

    def __init__(self, limit: int, what: str, unit: int = 1) -> None:
        self._limit, self._what = limit, what
        self._left: float = limit * unit

    def spend(self, amount: float) -> None:
        self._left -= amount
        if self._left < 0:
            raise limit_exceeded(self._limit, self._what)


def limit_exceeded(limit: int, what: str) -> LimitExceeded:
    message = _("An EPUB may have at most %(limit)s %(things)s, and this one has more.")
    return LimitExceeded(message % {"limit": f"{limit:,}", "things": what})
