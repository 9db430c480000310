"""Writing a file so that nobody is given half of it, and the disk is not filled."""

import errno
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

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
    """An earlier export stays whole until the new one is, and no more people can read that."""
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
    """A temporary file, for a response to read and close. A failure is then an error page."""
    with ExitStack() as on_failure:
        file = on_failure.enter_context(TemporaryFile())
        write(file)
        on_failure.pop_all()
    file.seek(0)
    return file
