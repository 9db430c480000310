"""The options of a crawl."""

import math
from dataclasses import dataclass
from pathlib import Path

from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.options import MEBIBYTE, OUTPUT_FORMATS

# The lowest and highest value of each limit.
_RANGES = {
    "rate": (0.001, math.inf),
    "concurrency": (1, 64),
    "max_pages": (1, math.inf),
    "max_depth": (0, math.inf),
    "max_calendar_steps": (0, math.inf),
    "max_page_bytes": (1, 256 * MEBIBYTE),
    "timeout": (0.001, 3600),
}


@dataclass(frozen=True, kw_only=True)
class CrawlOptions:
    url: str
    out: str | Path
    output_format: str = OUTPUT_FORMATS[0]
    keep_query: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    rate: float = 20  # Requests a second.
    concurrency: int = 8
    max_pages: int = 200_000
    max_depth: int = 200
    max_calendar_steps: int = 12
    max_page_bytes: int = 5 * MEBIBYTE
    timeout: float = 15  # Seconds for a whole response.

    def __post_init__(self) -> None:
        for name, (lowest, highest) in _RANGES.items():
            if not lowest <= getattr(self, name) <= highest:
                at_most = f" and at most {highest:,}" if highest < math.inf else ""
                flag = name.replace("_", "-")
                raise SessionizerError(f"--{flag} must be at least {lowest}{at_most}.")
        if self.output_format not in OUTPUT_FORMATS:
            raise SessionizerError(f"--format must be {' or '.join(OUTPUT_FORMATS)}.")
        for prefix in self.exclude:
            if not prefix.startswith("/"):
                raise SessionizerError(f"--exclude {prefix} must begin with a slash.")
