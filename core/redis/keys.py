"""Every Redis key is declared once, as a kind that says what its loss costs.

`Expiring` and `Buffered` are here; `Derived` is in `core.redis.derived`.
The comment above a declaration becomes its row in docs/internals/redis.md.
"""

import re
from collections.abc import Iterator
from datetime import timedelta

from core.redis.client import redis

DECLARED: dict[str, "Key"] = {}


class Key:
    """A key name, such as `shop:cart:{owner}`. The one placeholder, if any, comes last."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self.prefix = re.sub(r"\{\w+\}$", "", pattern)
        for other in DECLARED.values():
            if self.prefix.startswith(other.prefix) or other.prefix.startswith(self.prefix):
                raise ValueError(f"The Redis keys {pattern} and {other.pattern} overlap.")
        DECLARED[pattern] = self

    def name(self, part: object = "") -> str:
        return f"{self.prefix}{part}"

    def existing(self) -> Iterator[str]:
        """The placeholder's value for each such key. It scans Redis, so pages must not call it."""
        for name in redis().scan_iter(match=f"{self.prefix}*", count=1000):
            yield name.decode(errors="surrogateescape").removeprefix(self.prefix)


class Expiring(Key):
    """Lives in Redis alone, for at most `ttl` after its last use."""

    def __init__(self, pattern: str, *, ttl: timedelta) -> None:
        super().__init__(pattern)
        self.seconds = int(ttl.total_seconds())


class Buffered(Key):
    """Counts in Redis and is copied to SQL every `FLUSH_INTERVAL`, the most that can be lost."""

    FLUSH_INTERVAL = timedelta(seconds=60)
