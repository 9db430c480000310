"""Files, folders, globs and pipes, as a list of regular files."""

import glob
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO
from urllib.parse import quote

from analytics.sessionizer import values
from analytics.sessionizer.errors import NotALog, SessionizerError
from analytics.sessionizer.options import MEBIBYTE, Options
from analytics.sessionizer.reading import sources
from analytics.sessionizer.stages import make_output_folder

Notify = Callable[[str], None]

STANDARD_INPUT = "-"
# More than it takes to recognise a log, even a compressed one.
SPOOLED_BEFORE_CHECK = 4 * MEBIBYTE
# These mean something else in each process.
_DESCRIPTORS = ("/dev/stdin", "/dev/fd/", "/proc/self/")


@contextmanager
def gathered(options: Options, notify: Notify) -> Iterator[tuple[str, ...]]:
    """The logs that `options.logs` stand for. Copies of pipes last until the block ends."""
    with ExitStack() as stack:
        logs: list[str] = []
        for given in dict.fromkeys(options.logs):
            if given == STANDARD_INPUT or _is_pipe(given):
                logs.append(stack.enter_context(_spooled(given, options)))
            else:
                logs += _logs_at(given, options, notify)
        if options.log_format is not None:
            _check_given_format(logs, options, notify)
        yield tuple(dict.fromkeys(logs))


def _is_pipe(given: str) -> bool:
    try:
        return given.startswith(_DESCRIPTORS) or Path(given).is_fifo()
    except OSError:
        return False  # Explained when it is opened as a file.


def _logs_at(given: str, options: Options, notify: Notify) -> list[str]:
    path = _absolute(given)
    if os.path.isdir(path):  # noqa: PTH112 - never raises
        matches = [path]
    elif os.path.lexists(path) or glob.escape(given) == given:
        return [path]
    else:
        pattern = os.path.expanduser(given)  # noqa: PTH111
        matches = sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207 - may be absolute
        if not matches:
            raise SessionizerError(f"No file matches {given}.")
    found = dict.fromkeys(file for match in matches for file in _files_in(match, options.out))
    logs, skipped = [], []
    for file in map(_absolute, found):
        try:
            _format_of(file, options)
        except NotALog as refusal:
            skipped.append(refusal)
        else:
            logs.append(file)
    if not logs:
        cause = f" {skipped[0]}" if skipped else ""
        raise SessionizerError(f"There is no access log in {given}.{cause}")
    for reason in skipped:
        notify(f"Skipped: {reason}")
    return logs


def _files_in(path: str, out: str) -> Iterator[str]:
    """Regular files at any depth, less hidden ones and an earlier run's output."""
    if os.path.isfile(path):  # noqa: PTH113
        yield path
        return
    if not os.path.isdir(path):  # noqa: PTH112
        return
    try:
        entries = sorted(os.scandir(path), key=lambda entry: entry.name)
    except OSError as error:
        raise SessionizerError(f"Cannot read {path}: {error.strerror}.") from error
    for entry in entries:
        is_output = bool(out) and os.path.realpath(entry) == os.path.realpath(out)
        may_loop = entry.is_symlink() and os.path.isdir(entry)  # noqa: PTH112
        if not (entry.name.startswith(".") or is_output or may_loop):
            yield from _files_in(entry.path, out)


def _absolute(path: str) -> str:
    try:
        return values.path(path)
    except ValueError as error:
        raise SessionizerError(f"Cannot read a log: {error}.") from None


def _format_of(path: str, options: Options) -> str | None:
    # Imported late: plain named files need no Polars in this process.
    from analytics.sessionizer.reading.recognition import recognise

    log = recognise(sources.inspect(path), options)
    return log.log_format if log else None


def _check_given_format(logs: list[str], options: Options, notify: Notify) -> None:
    """A format that fits no file is a mistake, even if the files can be read without it."""
    from analytics.sessionizer.formats import GIVEN

    found = {sources.name_of(log): _format_of(log, options) for log in logs}
    others = {name: known for name, known in found.items() if known not in (GIVEN, None)}
    for name, known in others.items():
        if GIVEN not in found.values():
            raise SessionizerError(
                f"The log format fits no line at the start of {name}, "
                f"which can be read without it ({known})."
            )
        notify(f"The log format does not fit {name}, which is read as {known}.")


@contextmanager
def _spooled(given: str, options: Options) -> Iterator[str]:
    """A copy in the output folder, which every worker can see and which has room."""
    name = "standard input" if given == STANDARD_INPUT else given
    parent = make_output_folder(options) if options.out else None
    with TemporaryDirectory(prefix=sources.SPOOL_PREFIX, dir=parent) as folder:
        copy = Path(folder) / quote(os.fsencode(name), safe="")
        try:
            with _opened(given) as pipe, copy.open("wb") as file:
                if pipe.isatty():
                    raise SessionizerError(f"Nothing is piped in: {name} is a terminal.")
                if file.write(pipe.read(SPOOLED_BEFORE_CHECK)) == SPOOLED_BEFORE_CHECK:
                    file.flush()
                    _format_of(str(copy), options)  # An endless stream of something else ends here.
                while block := pipe.read(MEBIBYTE):
                    file.write(block)
        except OSError as error:
            raise SessionizerError(f"Cannot copy {name}: {error.strerror or error}.") from error
        yield str(copy)


@contextmanager
def _opened(given: str) -> Iterator[BinaryIO]:
    if given != STANDARD_INPUT:
        with Path(given).open("rb") as pipe:
            yield pipe
    elif hasattr(sys.stdin, "buffer"):
        yield sys.stdin.buffer
    else:
        raise SessionizerError("There is no standard input to read.")
