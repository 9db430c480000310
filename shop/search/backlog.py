"""A Redis queue in which searches wait to be saved, so that no search waits for a SQL write."""

from collections.abc import Iterator, Sequence

from django.utils.encoding import force_str

from core.redis.client import redis, script
from core.redis.keys import Buffered

MAX_WAITING = 50_000
BATCH = 500

ADD = """
if redis.call('ZCARD', KEYS[1]) < tonumber(ARGV[2]) then redis.call('ZADD', KEYS[1], 0, ARGV[1]) end
"""

Entry = tuple[str, ...]


class Backlog(Buffered):
    """Entries of tab-free fields, in a sorted set that keeps those of one subject together.

    The subject is an entry's first field. A full backlog takes no more.
    """

    def add(self, *fields: object) -> None:
        script(ADD)(keys=[self.name()], args=["\t".join(map(str, fields)), MAX_WAITING])

    def about(self, subject: object) -> list[Entry]:
        """The subject's last entries, in descending order."""
        first, last = f"[{subject}\t", f"({subject}\n"
        return _read(redis().zrevrangebylex(self.name(), last, first, 0, BATCH))

    def batches(self) -> Iterator[list[Entry]]:
        """A batch is removed only when the caller asks for the next one."""
        for _batch in range(MAX_WAITING // BATCH):
            entries = _read(redis().zrangebylex(self.name(), "-", "+", 0, BATCH))
            if not entries:
                return
            yield entries
            self.remove(entries)

    def remove(self, entries: Sequence[Entry]) -> None:
        if entries:
            redis().zrem(self.name(), *map("\t".join, entries))


def _read(stored: Sequence[bytes | str]) -> list[Entry]:
    return [tuple(force_str(entry).split("\t")) for entry in stored]
