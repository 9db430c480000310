"""What can come of an address, and of a whole crawl."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path


class Skip(StrEnum):
    """Why an address was not read, as the summary words it."""

    ROBOTS = "forbidden by robots.txt"
    NOFOLLOW = "linked only as nofollow"
    EXCLUDED = "left out by --exclude"
    TOO_DEEP = "beyond --max-depth"
    CALENDAR = "beyond --max-calendar-steps"
    ENDLESS = "with an overlong or repeating path"
    VARIANT = "the same page with another query"
    NOT_REACHED = "still waiting when the crawl ended"
    NOT_HTML = "not HTML"
    TOO_LARGE = "larger than --max-page-bytes"
    UNREADABLE = "damaged or unreadable"
    TIMED_OUT = "slower than --timeout"
    NO_ANSWER = "not answered"
    SERVER_ERROR = "answered with a server error or 429"
    REFUSED = "refused"
    MISSING = "not found"
    OFF_SITE = "redirected off the site"
    REDIRECT_LOOP = "redirected without end"


# No log shows these with status 200, so a link to one is of no use.
DEAD_ENDS = frozenset({Skip.MISSING, Skip.OFF_SITE, Skip.REDIRECT_LOOP})
# What every page gives when the site is down, or has shut the crawler out.
OUTAGES = frozenset({Skip.TIMED_OUT, Skip.NO_ANSWER, Skip.SERVER_ERROR, Skip.REFUSED})


@dataclass(frozen=True)
class Body:
    content: bytes
    charset: str | None
    robots_header: str


@dataclass(frozen=True)
class Redirect:
    location: str


@dataclass(frozen=True)
class Failure:
    reason: Skip
    detail: str = ""
    retry_after: float | None = None  # Seconds; None if asking again is pointless.

    def __str__(self) -> str:
        return f"{self.reason} ({self.detail})" if self.detail else self.reason


Answer = Body | Redirect | Failure


class Ending(StrEnum):
    COMPLETE = "complete"
    PAGE_LIMIT = "page limit"
    INTERRUPTED = "interrupted"
    SITE_DOWN = "site down"

    @property
    def is_cut_short(self) -> bool:
        return self in (Ending.INTERRUPTED, Ending.SITE_DOWN)


@dataclass(frozen=True, kw_only=True)
class CrawlSummary:
    folder: Path
    ending: Ending
    pages: int
    links: int
    redirects: int
    skipped: dict[Skip, int]
    examples: dict[Skip, str]
    links_left_out: int  # For want of room for more addresses.
    crawl_delay: float
