"""Sets of book ids as Redis bitmaps: bit N is book N."""

from collections.abc import Iterable

import numpy as np
from redis.client import Pipeline

from core.connection import redis
from core.derived import Derived

# No book has id 0, so that bit tells "built" from "missing".
BUILT_BIT = 0


def to_bitmap(ids: Iterable[int]) -> bytes:
    positions = np.fromiter((BUILT_BIT, *ids), dtype=np.int64)
    bits = np.zeros(positions.max() + 1, dtype=np.uint8)
    bits[positions] = 1
    return np.packbits(bits).tobytes()


def to_ids(bitmap: bytes) -> list[int]:
    positions = np.flatnonzero(np.unpackbits(np.frombuffer(bitmap, dtype=np.uint8)))
    ids: list[int] = positions[positions != BUILT_BIT].tolist()
    return ids


class DerivedBitmap(Derived[str, bytes]):
    def stored(self, part: str) -> bytes | None:
        bitmap = redis().get(self.name(part))
        return bitmap if isinstance(bitmap, bytes) else None

    def store(self, pipe: Pipeline, part: str, value: bytes) -> None:
        pipe.set(self.name(part), value)
