"""The file: a gzipped tar that begins with a manifest and ends with the SHA-256 of the rest.

The checksum is of the tar, not of its gzip, since a browser may unpack what it downloads.
"""

import gzip
import hashlib
import json
import os
import tarfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass
from decimal import Decimal
from io import BytesIO
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from rich.progress import Progress

from core.errors import Refusal
from core.files import require_room

FORMAT = 1
MANIFEST = "bookhall-backup.json"
BLOCK_BYTES = 1024 * 1024
CHECKSUM_BYTES = 64
GZIP_MAGIC = b"\x1f\x8b"
COMPRESSED_ALREADY = (".webp", ".jpg", ".jpeg", ".png", ".epub", ".parquet", ".gz", ".xlsx")
UNREADABLE = (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, TypeError)


@dataclass(frozen=True)
class Manifest:
    made_at: str
    migrations: list[str]
    columns: dict[str, list[str]]
    last_ids: dict[str, int]
    format: int = FORMAT


class Entry(NamedTuple):
    name: str
    written_ns: int
    content: IO[bytes]


class Writer:
    def __init__(self, output: IO[bytes], manifest: Manifest, folder: Path | None = None) -> None:
        """`folder` is on the disk that `output` fills, unless that is a pipe."""
        self._output, self._folder, self._checksum = output, folder, hashlib.sha256()
        self.add_bytes(MANIFEST, json.dumps(asdict(manifest), indent=1).encode())

    def add_bytes(self, name: str, content: bytes) -> None:
        self._add(Entry(name, time.time_ns(), BytesIO(content)), len(content))

    def add_file(self, name: str, file: IO[bytes]) -> None:
        """A log that is still growing is copied up to its present size."""
        status = os.fstat(file.fileno())
        self._add(Entry(name, status.st_mtime_ns, file), status.st_size)

    def _add(self, entry: Entry, size: int) -> None:
        info = tarfile.TarInfo(entry.name)
        info.size, info.mode = size, 0o600
        # To the nanosecond, or every day of visits would be taken for stale.
        info.pax_headers = {"mtime": f"{Decimal(entry.written_ns).scaleb(-9):f}"}
        self._write(info.tobuf(tarfile.PAX_FORMAT))
        level, left = 0 if entry.name.endswith(COMPRESSED_ALREADY) else 1, size
        while left:
            if not (block := entry.content.read(min(left, BLOCK_BYTES))):
                raise Refusal(f"{entry.name} was cut short while it was copied. Try again.")
            self._write(block, level)
            left -= len(block)
        self._write(bytes(-size % tarfile.BLOCKSIZE))

    def finish(self) -> None:
        self._write(bytes(tarfile.RECORDSIZE))
        self._write(self._checksum.hexdigest().encode())  # Past its end, where tar does not look.

    def _write(self, block: bytes, level: int = 1) -> None:
        """Each block is a gzip member of its own, so that pictures are not compressed again."""
        if self._folder and len(block) >= tarfile.RECORDSIZE:
            require_room(self._folder, len(block))
        self._checksum.update(block)
        self._output.write(gzip.compress(block, level, mtime=0))


class Reader:
    """Refuses what is not a whole archive of a known format."""

    def __init__(self, path: Path, file: IO[bytes], progress: Progress) -> None:
        self.path, self._file, self._progress = path, file, progress
        self._size = os.fstat(file.fileno()).st_size
        fields = self._read_manifest()
        if fields["format"] > FORMAT:
            raise self.from_later_version()
        self._verify_checksum()
        try:
            self.manifest = Manifest(**fields)
        except TypeError:
            raise self.damaged("its manifest is incomplete") from None

    def entries(self, activity: str) -> Iterator[Entry]:
        """The entries after the manifest. Each is readable until the next is asked for."""
        with self._unpacked(activity) as file:
            found = self._entries(file)
            try:
                next(found)
                yield from found
            except UNREADABLE as error:
                raise self.damaged(str(error)) from error

    def damaged(self, how: str) -> Refusal:
        return Refusal(f"{self.path} is damaged: {how}.")

    def from_later_version(self) -> Refusal:
        return Refusal(f"{self.path} was made by a later version of Bookhall. Upgrade this one.")

    def _read_manifest(self) -> dict[str, Any]:
        with self._unpacked("Opening") as file, suppress(*UNREADABLE, StopIteration, Refusal):
            found = self._entries(file)
            first = next(found)
            fields = dict(json.loads(first.content.read(BLOCK_BYTES)))
            if first.name == MANIFEST and isinstance(fields.get("format"), int):
                return fields
        raise Refusal(
            f"{self.path} is not a Bookhall backup, or its beginning is damaged. "
            "If it is encrypted, or packed by anything but gzip, undo that first."
        )

    def _verify_checksum(self) -> None:
        checksum, end = hashlib.sha256(), b""
        with self._unpacked("Checking the checksum") as file, suppress(*UNREADABLE):
            while block := file.read(BLOCK_BYTES):
                block = end + block
                checksum.update(block[:-CHECKSUM_BYTES])
                end = block[-CHECKSUM_BYTES:]
            if end == checksum.hexdigest().encode():
                return
        raise self.damaged("it is cut off, or has changed since it was made")

    def _entries(self, file: IO[bytes]) -> Iterator[Entry]:
        with tarfile.open(fileobj=file, mode="r|") as tar:
            while info := tar.next():
                cast(Any, tar).members.clear()  # It would remember every entry.
                if not info.isreg() or not (content := tar.extractfile(info)):
                    raise self.damaged(f"{info.name!r} is not a plain file")
                written = Decimal(info.pax_headers.get("mtime", info.mtime))
                yield Entry(info.name, int(written.scaleb(9)), content)

    @contextmanager
    def _unpacked(self, activity: str) -> Iterator[IO[bytes]]:
        self._file.seek(0)
        is_packed = self._file.read(len(GZIP_MAGIC)) == GZIP_MAGIC
        self._file.seek(0)
        watched = self._progress.wrap_file(cast(Any, self._file), self._size, description=activity)
        with watched as file, gzip.open(file) if is_packed else nullcontext(file) as tar:
            yield cast(IO[bytes], tar)
