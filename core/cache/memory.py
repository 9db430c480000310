"""A cache in the process's memory, bounded in bytes. An entry is read under its own version."""

import pickle
from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any, Generic, TypeVar

from cachetools import LRUCache

Value = TypeVar("Value")

MEGABYTE = 1024 * 1024
BYTES_PER_ENTRY = 500  # For its key and the bookkeeping.


class Memory(Generic[Value]):
    """Drops what was used longest ago. Threads share the values, so nobody may change them."""

    def __init__(self, max_bytes: int) -> None:
        self._entries: LRUCache[Hashable, tuple[Value, int]] = LRUCache(max_bytes, lambda e: e[1])
        self._lock = Lock()

    def get(self, key: Hashable) -> Value | None:
        with self._lock:
            entry = self._entries.get(key)
        return entry[0] if entry else None

    def put(self, key: Hashable, value: Value, size: int) -> None:
        if size < self._entries.maxsize / 16:  # Or one entry could push out most others.
            with self._lock:
                self._entries[key] = value, size + BYTES_PER_ENTRY


_parts: Memory[tuple[str, bytes]] = Memory(24 * MEGABYTE)


def cached(key: Hashable, version: str | None, build: Callable[[], Value]) -> Value:
    """What `build` gave under this version, which is from `version_of`. Each call gets a copy."""
    return cached_each(key, version, [None], lambda _missing: {None: build()})[None]


def cached_each(
    key: Hashable,
    version: str | None,
    items: list[Any],
    build: Callable[[list[Any]], dict[Any, Value]],
) -> dict[Any, Value]:
    """`cached` for several items. `build` gets those that are missing, and may leave some out."""
    if version is None:
        return build(items)
    found = {}
    for item in items:
        if (entry := _parts.get((key, item))) and entry[0] == version:
            found[item] = pickle.loads(entry[1])
    if missing := [item for item in items if item not in found]:
        for item, value in build(missing).items():
            found[item], pickled = value, pickle.dumps(value)
            _parts.put((key, item), (version, pickled), len(pickled))
    return found
