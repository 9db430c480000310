"""Sets of books as arrays: item N, or bit N, is book N."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Numbers = NDArray[np.integer[Any]]
Bits = NDArray[np.uint64]


def room_for(highest_id: int) -> int:
    """An array length that packs into whole 64-bit words."""
    return (highest_id // 64 + 1) * 64


def mask_of(ids: Numbers, size: int) -> Mask:
    mask = np.zeros(size, dtype=bool)
    mask[ids] = True
    return mask


def packed(mask: Mask) -> Bits:
    return np.packbits(mask).view(np.uint64)


def unpacked(bits: Bits | bytes, size: int) -> Mask:
    """Cut, or filled with False, to `size`."""
    return np.unpackbits(np.frombuffer(bits, dtype=np.uint8), count=size).view(bool)
