"""Tunes Polars and glibc's memory allocator. With another C library, only Polars is tuned."""

import ctypes
import os
import platform

from analytics.sessionizer.options import MEBIBYTE

# Environment variables to set before Polars loads. They reduce page faults by using huge pages,
# and one pool of freed memory that is kept long enough to be reused.
POLARS_SETTINGS = {
    "POLARS_THP": "1",
    "_RJEM_MALLOC_CONF": "narenas:1,oversize_threshold:0,dirty_decay_ms:1000",
}

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def limit_polars_to_one_thread() -> None:
    """There is already a process for each core. This has no effect once Polars is loaded."""
    os.environ.setdefault("POLARS_MAX_THREADS", "1")


def reuse_freed_blocks() -> None:
    """Keep freed memory. Otherwise page faults take a fifth of the map stage's time."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 32 * MEBIBYTE)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 96 * MEBIBYTE)


def release_freed_blocks() -> None:
    """Return freed memory to the system, for work that is short of memory rather than time."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 4 * MEBIBYTE)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 16 * MEBIBYTE)
        _GLIBC.malloc_trim(0)
