"""Sets of book ids as Redis bitmaps: bit N is book N."""

from collections.abc import Iterable

import numpy as np
from redis.client import Pipeline

from core.connection import redis
from core.derived import Derived
from shop.search.arrays import Mask, mask_of

# No book has id 0, so that bit tells "built" from "missing".
BUILT_BIT = 0x80


def to_bitmap(books: Mask) -> bytes:
    bits = np.packbits(books)
    bits[0] |= BUILT_BIT
    return bits.tobytes().rstrip(b"\0")


def bitmap_of(ids: Iterable[int]) -> bytes:
    found = np.fromiter(ids, np.int64)
    return to_bitmap(mask_of(found, int(found.max(initial=0)) + 1))


class DerivedBitmap(Derived[str, bytes]):
    def stored(self, part: str) -> bytes | None:
        bitmap = redis().get(self.name(part))
        return bitmap.rstrip(b"\0") if isinstance(bitmap, bytes) else None

    def store(self, pipe: Pipeline, part: str, value: bytes) -> None:
        pipe.set(self.name(part), value)
