"""The options of a run."""

from dataclasses import asdict, dataclass
from typing import Any, Self

# The first of each is the default.
METHODS = ("adaptive", "reading-time", "referrer", "timeout")
CLEANINGS = ("standard", "minimal")
OUTPUT_FORMATS = ("parquet", "csv")

# Stands in for the site where the logs name none, so that it makes no difference.
UNKNOWN_SITE = "unknown.invalid"

MEBIBYTE = 1 << 20


@dataclass(frozen=True, kw_only=True)
class Options:
    """Plain values only, so that a run can be stored as JSON and picked up by any worker."""

    logs: tuple[str, ...]
    site: str
    out: str
    topology: str | None = None
    home: str = "/"
    method: str = METHODS[0]
    clean: str = CLEANINGS[0]
    timeout_minutes: float = 30  # For the timeout method.
    keep_query: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    log_format: str | None = None  # As Apache or nginx was configured. None to detect it.
    trusted_proxies: tuple[str, ...] = ()  # Networks.
    output_format: str = OUTPUT_FORMATS[0]
    with_arrivals: bool = False  # Adds two list columns to `visits`, which only Parquet holds.
    allows_no_agent: bool = False  # For lines that an import has already cleaned.
    # These two change how the work is shared out, never the result.
    workers: int = 1
    split_bytes: int | None = None  # None lets the size of the logs decide.

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        values: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in stored.items()
        }
        return cls(**values)
