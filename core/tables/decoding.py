"""Turns a text file, however it was saved, into text."""

import codecs
import io
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import chardet
from django.utils.translation import gettext as _

from core.batches import batched
from core.errors import Invalid
from core.tables.grids import MAX_BYTES, MAX_LINES, MAX_ROW_LENGTH

# Not U+FFFD, which a sound file may hold.
UNREADABLE = "\uffff"
codecs.register_error("mark-unreadable", lambda error: (UNREADABLE, error.end))

BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
NOT_TABLES = {b"\x1f\x8b": "gzip", b"%PDF": "PDF", b"\x89PNG": "PNG", b"\xff\xd8\xff": "JPEG"}
# What spreadsheets write when they do not write UTF-8.
CODE_PAGES = ["cp1252", "cp949", "gb18030", "cp932", "big5", "cp1251", "cp1255", "cp1256"]
OTHER_LATIN_CODE_PAGES = ["cp1250", "cp1254", "cp1257", "mac-roman"]


@dataclass(frozen=True)
class File:
    """Read again for each pass, so that its size costs no memory."""

    name: str
    size: int
    start: bytes
    open: Callable[[], BinaryIO]

    def chunks(self) -> Iterator[bytes]:
        with self.open() as file:
            yield from iter(partial(file.read, 2**20), b"")


@dataclass(frozen=True)
class Decoded:
    file: File
    encoding: str
    is_guess: bool
    line_count: int

    def lines(self) -> Iterator[str]:
        """With UNREADABLE for bytes that are not of the encoding. An overlong line is cut up."""
        try:
            with io.TextIOWrapper(
                self.file.open(), self.encoding, "mark-unreadable", newline=""
            ) as text:
                line = text.readline(MAX_ROW_LENGTH + 2).lstrip("\ufeff")
                while line:
                    # Old Windows programs end a file with Ctrl-Z, and a crash pads one with zeros.
                    if line := line.rstrip("\x1a\x00"):
                        yield line
                    line = text.readline(MAX_ROW_LENGTH + 1)
        except OSError as error:
            raise _cannot_read(self.file.name, error) from error
        except (LookupError, ValueError) as error:
            problem = _("%(file)s cannot be read as %(encoding)s.")
            raise Invalid(problem % {"file": self.file.name, "encoding": self.encoding}) from error


def open_file(path: Path, name: str) -> File:
    piped: bytes | None = None

    def reopen() -> BinaryIO:
        return path.open("rb") if piped is None else io.BytesIO(piped)

    try:
        size = path.stat().st_size
        if not path.is_file():  # A pipe can be read only once.
            with reopen() as pipe:
                piped = pipe.read(MAX_BYTES + 1)
            size = len(piped)
        with reopen() as file:
            start = file.read(2000)
    except OSError as error:
        raise _cannot_read(name, error) from error
    if size > MAX_BYTES:
        raise Invalid(
            _("%(file)s is larger than %(limit)d MB. Split it into parts.")
            % {"file": name, "limit": MAX_BYTES // 2**20}
        )
    return File(name, size, start, reopen)


def _cannot_read(name: str, error: OSError) -> Invalid:
    return Invalid(
        _("Cannot read %(file)s: %(reason)s.") % {"file": name, "reason": error.strerror}
    )


def decode(file: File, encoding: str | None = None) -> Decoded:
    for start, kind in NOT_TABLES.items():
        if file.start.startswith(start):
            raise Invalid(
                _("%(file)s is a %(kind)s file, not a table. Save it as CSV or xlsx.")
                % {"file": file.name, "kind": kind}
            )
    feeds = returns = 0
    chunk = b""
    for chunk in file.chunks():
        feeds, returns = feeds + chunk.count(b"\n"), returns + chunk.count(b"\r")
    if max(feeds, returns) > MAX_LINES:
        raise Invalid(
            _("%(file)s has more than %(limit)s lines. Split it into parts.")
            % {"file": file.name, "limit": f"{MAX_LINES:,}"}
        )
    known = encoding or _evident_encoding(file)
    line_count = max(feeds, returns) + (not chunk.endswith((b"\n", b"\r")))
    return Decoded(file, known or _guess_encoding(file), not known, line_count)


def _evident_encoding(file: File) -> str | None:
    for mark, name in BYTE_ORDER_MARKS.items():
        if file.start.startswith(mark):
            return name
    for zeros, name in ((file.start[1::2], "utf-16-le"), (file.start[::2], "utf-16-be")):
        if zeros.count(0) > len(zeros) / 2:
            return name
    unreadable = -sum(chunk.count("\ufffd".encode()) for chunk in file.chunks())
    beyond_ascii = 0
    for text in codecs.iterdecode(file.chunks(), "utf-8", "replace"):
        unreadable += text.count("\ufffd")
        beyond_ascii += len(text) - len(text.encode("ascii", errors="ignore"))
    # Mostly good UTF-8 is UTF-8 with some damage; other encodings are rarely valid by chance.
    return "utf-8" if unreadable <= beyond_ascii / 3 else None


def _guess_encoding(file: File) -> str:
    every = (line for chunk in file.chunks() for line in chunk.splitlines())
    lines = list(islice((line[:1000] for line in every if not line.isascii()), 450))
    # A few accents cannot tell one Latin code page from another, so the commonest is assumed.
    candidates = CODE_PAGES + (OTHER_LATIN_CODE_PAGES if len(lines) >= 30 else [])
    # One damaged line rules its true encoding out, so parts of the file vote.
    votes = Counter(
        chardet.detect(b"\n".join(part), include_encodings=candidates)["encoding"]
        for part in batched(lines, max(len(lines) // 9, 10))
    )
    winner = next((name for name, _votes in votes.most_common() if name), "cp1252")
    return codecs.lookup(winner).name
