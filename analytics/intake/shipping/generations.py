"""A log and its rotated copies, read as whole lines."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from analytics.intake.shipping.positions import HEAD_BYTES, Position
from analytics.sessionizer import sources
from analytics.sessionizer.options import MEBIBYTE

# access.log.1, access.log.2.gz, access.log-20250131, access.log.gz
_ROTATED = re.compile(r"(?:[._-][0-9][0-9T_.-]*)?(?:\.(?:gz|bz2|xz))?$")
_LONGEST = sources.MAX_LINE_BYTES + len(b"\r\n")


def family_of(log: Path) -> Path:
    """The same for a log and each of its rotated copies."""
    return log.with_name(_ROTATED.sub("", log.name, count=1) or log.name)


def rotated_copies(log: Path) -> list[Path]:
    """Oldest first."""
    dated = []
    for file in log.parent.iterdir():
        if (
            file != log
            and file.name.startswith(log.name)
            and _ROTATED.match(file.name, len(log.name))
        ):
            with suppress(FileNotFoundError):
                dated.append((file.stat().st_mtime_ns, file))
    return [file for _, file in sorted(dated)]


class Generation:
    """A plain file is held open, so that a rotation meanwhile cannot swap it for another."""

    def __init__(self, source: sources.Source, file: BinaryIO) -> None:
        self.source, self._file = source, file
        self.ends_within_a_line = False
        if source.compressed:
            self.head = next(sources.read_blocks(source, block_bytes=HEAD_BYTES), b"")[:HEAD_BYTES]
        else:
            self.head = file.read(HEAD_BYTES)

    def lines_after(self, position: Position) -> Iterator[tuple[bytes, int]]:
        """Each line, shortened if it is far too long, and its length in the file."""
        if self.source.compressed:
            blocks = sources.read_blocks(self.source, block_bytes=MEBIBYTE)
            lines = (line for block in blocks for line in BytesIO(block))
            for line in islice(lines, position.lines, None):
                yield line.removesuffix(b"\n") + b"\n", len(line)
            return
        self._file.seek(position.offset)
        while line := self._file.readline(_LONGEST):
            length, piece = len(line), line
            while len(piece) == _LONGEST and not piece.endswith(b"\n"):
                piece = self._file.readline(_LONGEST)
                length += len(piece)
            if not piece.endswith(b"\n"):
                self.ends_within_a_line = True
                return
            yield line.removesuffix(b"\n") + b"\n", length


@contextmanager
def opened(path: Path) -> Iterator[Generation]:
    source = sources.inspect(str(path))
    with path.open("rb") as file:
        yield Generation(source, file)
