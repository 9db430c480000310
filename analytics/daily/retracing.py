"""Finds the lines that a browser left by asking again for a page that Back returned to.

Such a line repeats the page's first referrer, and would read as two steps back and one forward.
Without it, Back is inferred from the next line, as it is when the browser had kept the page.
"""

from dataclasses import dataclass, field

import polars as pl

from analytics.sessionizer.methods.base import MAX_PATH_PAGES

# After a longer pause the same request may begin a visit, so it is kept.
PAUSE_SECONDS = 30 * 60


@dataclass(slots=True)
class _Path:
    last_second: int
    pages: list[str] = field(default_factory=list)
    referrers: list[str] = field(default_factory=list)

    def is_retraced_by(self, page: str, referrer: str) -> bool:
        """Also moves the path on to that page."""
        if self.pages and page == self.pages[-1]:
            return False
        if self.pages and referrer != self.pages[-1]:
            for place in reversed(range(len(self.pages))):
                if self.pages[place] == page and self.referrers[place] == referrer:
                    self._keep(place + 1)
                    return True
        is_linked = referrer in self.pages and len(self.pages) < MAX_PATH_PAGES
        self._keep(len(self.pages) - self.pages[::-1].index(referrer) if is_linked else 0)
        self.pages.append(page)
        self.referrers.append(referrer)
        return False

    def _keep(self, count: int) -> None:
        del self.pages[count:], self.referrers[count:]


class Retracing:
    """Is given a site's lines in the order of time, a block at a time."""

    def __init__(self, host: str) -> None:
        self._origin = rf"^https?://{host}"
        self._paths: dict[str, _Path] = {}

    def without_backs(self, lines: pl.DataFrame) -> pl.DataFrame:
        rows = lines.select(
            "visitor",
            "second",
            pl.col("request").str.extract(r"^GET (\S+)"),
            pl.col("referrer").fill_null("-").str.replace(self._origin, ""),
        )
        is_back = pl.Series([self._is_back(*row) for row in rows.iter_rows()], dtype=pl.Boolean)
        return lines.filter(~is_back)

    def _is_back(self, visitor: str, second: int, page: str | None, referrer: str) -> bool:
        if page is None:
            return False
        path = self._paths.get(visitor)
        if path is None or abs(second - path.last_second) > PAUSE_SECONDS:
            path = self._paths[visitor] = _Path(second)
        path.last_second = second
        return path.is_retraced_by(page, referrer)
