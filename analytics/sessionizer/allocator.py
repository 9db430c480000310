import ctypes
import platform
from functools import cache

from analytics.sessionizer.options import MEBIBYTE

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@cache
def reuse_freed_blocks() -> None:
    """glibc gives a freed block back to the system, and then pays a fault for each page of the
    next. That is a fifth of a map's time."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * MEBIBYTE)
        libc.mallopt(_M_TRIM_THRESHOLD, 96 * MEBIBYTE)
