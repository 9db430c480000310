"""When a page was last requested."""

import numpy as np
from numpy.typing import NDArray

NEVER = -1


class Sightings:
    def __init__(self, pages: NDArray[np.int32]) -> None:
        self._keys = pages.astype(np.int64) << 32
        self._keys |= np.arange(len(pages), dtype=np.int32)
        self._keys.sort()

    def latest(self, pages: NDArray[np.int32], before: NDArray[np.intp]) -> NDArray[np.intp]:
        """The last position of each page that is less than `before`, whoever's hit that was."""
        at = np.searchsorted(self._keys, pages.astype(np.int64) << 32 | before) - 1
        found = self._keys[at]
        return np.where((at >= 0) & (found >> 32 == pages), found & 0xFFFFFFFF, NEVER)

    def previous(self) -> NDArray[np.intp]:
        """For each position, the last one before it that has the same page."""
        pages, positions = self._keys >> 32, self._keys & 0xFFFFFFFF
        found = np.full(len(positions), NEVER)
        found[positions[1:]] = np.where(pages[1:] == pages[:-1], positions[:-1], NEVER)
        return found
