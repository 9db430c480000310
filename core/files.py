"""Writing files atomically, keeping room on the disk, and file locks."""

import errno
import fcntl
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, BinaryIO

# Left for the database and Redis, which stop taking orders on a full disk.
SPARE_BYTES = 32 * 1024 * 1024
NO_SPACE = "No space left on the server's disk."


def require_room(folder: Path, size: int = 0) -> None:
    """Raises what a write to a full disk would, while there is still a little room."""
    if shutil.disk_usage(folder).free < size + SPARE_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))


def is_disk_full(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


@contextmanager
def replacing(file: Path, *, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Writes a draft, then renames it over `file`. Its permissions are never widened."""
    if file.exists() and not file.is_file():  # A pipe, such as /dev/stdout.
        with file.open("wb") as output:
            yield output
        return
    file = file.resolve()
    if file.exists():
        mode &= file.stat().st_mode
    draft = file.with_name(f".export-{secrets.token_hex(4)}")
    try:
        with open(draft, "xb", opener=partial(os.open, mode=mode)) as output:
            yield output
            output.flush()
            os.fsync(output.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def written_by(write: Callable[[BinaryIO], object]) -> BinaryIO:
    """A temporary file for a response to read and close.

    It is written in full first, so a failure gives an error page and not a truncated download.
    """
    with ExitStack() as on_failure:
        file = on_failure.enter_context(TemporaryFile())
        write(file)
        on_failure.pop_all()
    file.seek(0)
    return file


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[bool]:
    """Yields whether the lock was taken. The system frees it if its holder dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as opened:
        if wait:
            fcntl.flock(opened, fcntl.LOCK_EX)
        yield wait or try_lock(opened)


def try_lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
