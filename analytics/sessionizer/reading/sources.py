"""Log files, plain or compressed, as blocks of whole lines in bounded memory."""

import codecs
import gzip
import lzma
import stat
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from urllib.parse import unquote

from analytics.sessionizer.errors import NotALog, SessionizerError
from analytics.sessionizer.options import MEBIBYTE
from analytics.sessionizer.reading import archives

MAX_LINE_BYTES = 64 * 1024
_LONGEST_REST = MAX_LINE_BYTES + len(b"\r\n")

# Real logs shrink 10 to 50 times. An archive is refused once it has passed both of these.
MAX_EXPANSION = 500
EXPANSION_ALLOWANCE = 256 * MEBIBYTE
# One that has passed both of these is unpacked to its end first, which is far quicker than parsing.
SUSPECT_EXPANSION = 100
SUSPECT_BYTES = 4 * MEBIBYTE

# No format fits a time, a client and a page in so few bytes, and each line takes memory to reject.
SHORTEST_LINE_BYTES = 20
MAX_JUNK_LINES = 200_000

# Piped input is copied to a folder whose name begins so, under its own name, percent-encoded.
SPOOL_PREFIX = ".piped-"

_ARCHIVES: dict[bytes, Callable[[str], BufferedIOBase]] = {
    b"\x1f\x8b": gzip.GzipFile,
    b"BZh": archives.open_bzip2,
    b"\xfd7zXZ\x00": archives.open_xz,
}
_REFUSED = {
    b"PK\x03\x04": "a zip archive; unpack it first (gz, bz2 and xz are read as they are)",
    b"\x28\xb5\x2f\xfd": "a zstd archive; unpack it first (gz, bz2 and xz are read as they are)",
    codecs.BOM_UTF16_LE: "UTF-16 text; save it as UTF-8",
    codecs.BOM_UTF16_BE: "UTF-16 text; save it as UTF-8",
}


@dataclass(frozen=True)
class Source:
    """A file as it stood when the run began."""

    path: str
    size: int
    compressed: bool

    @property
    def name(self) -> str:
        return name_of(self.path)


def name_of(path: str) -> str:
    """What a person knows the file as."""
    file = Path(path)
    return unquote(file.name) if file.parent.name.startswith(SPOOL_PREFIX) else path


def identity(path: str) -> tuple[int, int] | Path:
    """The same for every name of one file, through symbolic links or hard ones."""
    with _explained(path):
        status = Path(path).stat()
    # Some network file systems number every file 0.
    return (status.st_dev, status.st_ino) if status.st_ino else Path(path).resolve()


def inspect(path: str) -> Source:
    with _explained(path):
        status = Path(path).stat()
        if not stat.S_ISREG(status.st_mode):
            raise SessionizerError(f"{path} is not a regular file. Name the log files themselves.")
        magic = _magic(path)
    for mark, what in _REFUSED.items():
        if magic.startswith(mark):
            raise NotALog(f"{name_of(path)} is {what}.")
    return Source(path, status.st_size, compressed=magic.startswith(tuple(_ARCHIVES)))


def blocks(
    source: Source, start: int = 0, stop: int | None = None, *, block_bytes: int
) -> Iterator[bytes]:
    """The lines that begin at a byte in `range(start, stop)`, or all of them.

    A line over the limit may be shortened, but never so much that it comes under the limit.
    """
    with _explained(source.path), _open(source.path) as stream:
        if Path(source.path).stat().st_size < source.size:
            raise SessionizerError(f"{source.path} shrank during the run. Was it rotated?")
        if start:
            stream.seek(start - 1)
            _skip_line(stream, source, stop)
        is_measured = not source.compressed
        if source.compressed:  # A small archive is given little memory, whatever it unpacks to.
            block_bytes = min(block_bytes, max(2 * MEBIBYTE, 8 * source.size))
        while stop is None or stream.tell() < stop:
            wanted = block_bytes if stop is None else min(block_bytes, stop - stream.tell())
            if not source.compressed:
                wanted = _to_end_of_line(stream, wanted)
            block = stream.read(wanted)
            if not block:
                return
            _check_expansion(stream, source)
            _check_line_lengths(block, source)
            suspect_from = max(SUSPECT_BYTES, SUSPECT_EXPANSION * source.size)
            if not is_measured and stream.tell() > suspect_from:
                check_whole_archive(source)
                is_measured = True
            rest = b"" if block.endswith(b"\n") else stream.readline(_LONGEST_REST)
            block += rest
            if is_cut := len(rest) == _LONGEST_REST and not rest.endswith(b"\n"):
                block = block[: block.rfind(b"\n") + 1 + _LONGEST_REST]
            yield block
            del block  # Or two would be held while the next is read.
            if is_cut:  # Only now, as many callers want just the first block.
                _skip_line(stream, source, stop)


def check_readable(source: Source, lines: int, rejected: int) -> None:
    """Given counts of its lines, refuses a file that is nearly all junk."""
    if rejected > max(MAX_JUNK_LINES, 0.9 * lines):
        raise SessionizerError(
            f"{source.name} begins like a log, but over {MAX_JUNK_LINES:,} of its lines "
            "cannot be read. If its format changes, split it there."
        )


def _to_end_of_line(stream: BufferedIOBase, wanted: int) -> int:
    """Looks ahead, because adding the rest of a line to a block copies the block."""
    here = stream.tell()
    stream.seek(here + wanted - 1)
    rest = stream.readline(MAX_LINE_BYTES)
    stream.seek(here)
    return wanted - 1 + len(rest) if rest.endswith(b"\n") else wanted


def _skip_line(stream: BufferedIOBase, source: Source, stop: int | None) -> None:
    while (skipped := stream.readline(MEBIBYTE)) and not skipped.endswith(b"\n"):
        _check_expansion(stream, source)
        if stop is not None and stream.tell() >= stop:
            return


def _check_line_lengths(block: bytes, source: Source) -> None:
    def has_short_lines(text: bytes, more_than: int = 0) -> bool:
        return text.count(b"\n") > max(more_than, len(text) / SHORTEST_LINE_BYTES)

    # A sample first, since counting every line break would slow ordinary logs down.
    if has_short_lines(block[::1009]) and has_short_lines(block, MAX_JUNK_LINES):
        raise NotALog(
            f"{source.name} is not a log: it has over {MAX_JUNK_LINES:,} lines "
            "that are blank or far too short."
        )


def check_whole_archive(source: Source) -> None:
    with _open(source.path) as stream:
        while stream.read(MEBIBYTE):
            _check_expansion(stream, source)


def _check_expansion(stream: BufferedIOBase, source: Source) -> None:
    if source.compressed and stream.tell() > max(EXPANSION_ALLOWANCE, MAX_EXPANSION * source.size):
        raise SessionizerError(
            f"{source.name} expands to more than {MAX_EXPANSION} times its size. "
            "If it really is a log, unpack it first."
        )


def _magic(path: str) -> bytes:
    with Path(path).open("rb") as file:
        return file.read(8)


def _open(path: str) -> BufferedIOBase:
    magic = _magic(path)
    for mark, opener in _ARCHIVES.items():
        if magic.startswith(mark):
            return opener(path)
    return Path(path).open("rb")


@contextmanager
def _explained(path: str) -> Iterator[None]:
    name = name_of(path)
    try:
        yield
    except EOFError as error:
        raise SessionizerError(f"{name} is cut off: the archive ends too early.") from error
    except (OSError, zlib.error, lzma.LZMAError) as error:
        # Decompressors raise OSError too, but without the system's wording.
        if cause := getattr(error, "strerror", None):
            raise SessionizerError(f"Cannot read {name}: {cause}.") from error
        raise SessionizerError(f"{name} is a damaged archive: {error}.") from error
