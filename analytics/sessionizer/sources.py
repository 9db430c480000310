"""Log files, plain or compressed, as blocks of whole lines in bounded memory."""

import bz2
import codecs
import lzma
import stat
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedIOBase, BufferedReader, RawIOBase
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from isal import igzip, isal_zlib

from analytics.sessionizer.errors import NotALog, SessionizerError
from analytics.sessionizer.options import MEBIBYTE

MAX_LINE_BYTES = 64 * 1024
_LONGEST_REST = MAX_LINE_BYTES + len(b"\r\n")

TYPICAL_EXPANSION = 15
# Real logs shrink 10 to 50 times. An archive is refused once it has passed both of these.
MAX_EXPANSION = 500
EXPANSION_ALLOWANCE = 256 * MEBIBYTE
# Past both of these, its full size is checked first. Unpacking is far quicker than parsing.
SUSPECT_EXPANSION = 100
SUSPECT_BYTES = 4 * MEBIBYTE

# No real log line is this short. Floods of such lines are refused, because each takes memory.
SHORTEST_LINE_BYTES = 20
MAX_JUNK_LINES = 200_000

# Piped input is copied into a folder with this prefix. The file's name is percent-encoded.
SPOOL_PREFIX = ".piped-"
_UNSUPPORTED = {
    b"PK\x03\x04": "a zip archive; unpack it first (gz, bz2 and xz are read as they are)",
    b"\x28\xb5\x2f\xfd": "a zstd archive; unpack it first (gz, bz2 and xz are read as they are)",
    codecs.BOM_UTF16_LE: "UTF-16 text; save it as UTF-8",
    codecs.BOM_UTF16_BE: "UTF-16 text; save it as UTF-8",
}

_CHUNK_BYTES = 64 * 1024
# `xz -9` needs 65 MiB to unpack, but a file may ask for gigabytes.
_XZ_MEMORY_BYTES = 128 * 1024 * 1024

_ARCHIVES: dict[bytes, Callable[[str], BufferedIOBase]] = {
    b"\x1f\x8b": igzip.IGzipFile,
    b"BZh": lambda path: BufferedReader(_MultiStreamReader(path, bz2.BZ2Decompressor)),
    b"\xfd7zXZ\x00": lambda path: BufferedReader(
        _MultiStreamReader(path, lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ, _XZ_MEMORY_BYTES))
    ),
}


@dataclass(frozen=True)
class Source:
    """A file as it stood when the run began."""

    path: str
    size: int
    compressed: bool

    @property
    def name(self) -> str:
        return display_name(self.path)

    @property
    def text_bytes(self) -> int:
        """For an archive, a guess."""
        return self.size * (TYPICAL_EXPANSION if self.compressed else 1)


def display_name(path: str) -> str:
    """The name to show in messages. For a copy of a pipe, it is the pipe's name."""
    file = Path(path)
    return unquote(file.name) if file.parent.name.startswith(SPOOL_PREFIX) else path


def file_identity(path: str) -> tuple[int, int] | Path:
    """The same for every name of one file, through symbolic links or hard ones."""
    with _readable_errors(path):
        status = Path(path).stat()
    # Some network file systems number every file 0.
    return (status.st_dev, status.st_ino) if status.st_ino else Path(path).resolve()


def inspect(path: str) -> Source:
    with _readable_errors(path):
        status = Path(path).stat()
        if not stat.S_ISREG(status.st_mode):
            raise SessionizerError(f"{path} is not a regular file. Name the log files themselves.")
        magic = _magic(path)
    for mark, what in _UNSUPPORTED.items():
        if magic.startswith(mark):
            raise NotALog(f"{display_name(path)} is {what}.")
    return Source(path, status.st_size, compressed=magic.startswith(tuple(_ARCHIVES)))


def read_blocks(
    source: Source, start: int = 0, stop: int | None = None, *, block_bytes: int
) -> Iterator[bytes]:
    """The lines that begin at a byte in `range(start, stop)`, or all of them.

    A line over the limit may be shortened, but never so much that it comes under the limit.
    """
    with _readable_errors(source.path), _open(source.path) as stream:
        if Path(source.path).stat().st_size < source.size:
            raise SessionizerError(f"{source.path} shrank during the run. Was it rotated?")
        if start:
            stream.seek(start - 1)
            _skip_line(stream, source, stop)
        is_measured = not source.compressed
        if source.compressed:  # A small archive gets small blocks, whatever it unpacks to.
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
            del block  # Otherwise two blocks would be in memory while the next is read.
            if is_cut:  # After the yield, because many callers want only the first block.
                _skip_line(stream, source, stop)


def read_ahead(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Unpack the next block on another core while this one is parsed."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, blocks, b"")
        while block := coming.result():
            coming = thread.submit(next, blocks, b"")
            yield block


def check_readable(source: Source, lines: int, rejected: int) -> None:
    """Refuse a file in which nearly all lines were rejected."""
    if rejected > max(MAX_JUNK_LINES, 0.9 * lines):
        raise SessionizerError(
            f"{source.name} begins like a log, but over {MAX_JUNK_LINES:,} of its lines "
            "cannot be read. If its format changes, split it there."
        )


def _to_end_of_line(stream: BufferedIOBase, wanted: int) -> int:
    """Extend `wanted` to a line's end. Appending the rest afterwards would copy the block."""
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


def read_start(source: Source, size: int) -> bytes:
    """The whole lines that begin in the first `size` bytes."""
    return next(read_blocks(source, block_bytes=size), b"")


def shorter_if_alike(path: str, other: str) -> str | None:
    """The file whose whole text the other starts with, if any. `other` if they are equal."""
    with _readable_errors(path), _open(path) as first, _open(other) as second:
        source = inspect(path)
        while (one := first.read(MEBIBYTE)) == (two := second.read(MEBIBYTE)) and one:
            _check_expansion(first, source)
    return other if one.startswith(two) else path if two.startswith(one) else None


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
def _readable_errors(path: str) -> Iterator[None]:
    name = display_name(path)
    try:
        yield
    except EOFError as error:
        raise SessionizerError(f"{name} is cut off: the archive ends too early.") from error
    except (OSError, isal_zlib.error, lzma.LZMAError) as error:  # type: ignore[misc]
        # Decompressors raise OSError too, but without the system's wording.
        if cause := getattr(error, "strerror", None):
            raise SessionizerError(f"Cannot read {name}: {cause}.") from error
        raise SessionizerError(f"{name} is a damaged archive: {error}.") from error


class _MultiStreamReader(RawIOBase):
    """Reads a bzip2 or xz file that holds several streams.

    The standard library treats a later stream with a damaged start as trailing garbage, and stops
    there silently. Here, as in gzip, anything but NUL padding must be a valid stream.
    """

    def __init__(
        self, path: str, decompressor: Callable[[], bz2.BZ2Decompressor | lzma.LZMADecompressor]
    ) -> None:
        self._file = Path(path).open("rb")  # noqa: SIM115 - closed with this object
        self._decompressor = decompressor
        self._stream = decompressor()
        self._position = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def close(self) -> None:
        self._file.close()
        super().close()

    def readinto(self, buffer: Any) -> int:
        room, data = memoryview(buffer), b""
        while len(room) and not data:
            packed = b""
            if self._stream.eof:
                if not (packed := self._after_padding()):
                    break
                self._stream = self._decompressor()
            elif self._stream.needs_input and not (packed := self._file.read(_CHUNK_BYTES)):
                raise EOFError
            data = self._stream.decompress(packed, len(room))
        room[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _after_padding(self) -> bytes:
        packed = self._stream.unused_data.lstrip(b"\0")
        while not packed and (chunk := self._file.read(_CHUNK_BYTES)):
            packed = chunk.lstrip(b"\0")
        return packed
