"""Turns a text file, however it was saved, into text."""

import codecs
import io
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import chardet
from django.utils.translation import gettext as _

from core.batches import batched
from core.errors import Invalid
from core.tables.grids import MAX_BYTES, MAX_LINES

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
class Decoded:
    lines: list[str]  # With UNREADABLE in place of any bytes that are not of the encoding.
    encoding: str
    is_guess: bool = False


def read_file(path: Path, name: str) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        problem = _("Cannot read %(file)s: %(reason)s.") % {"file": name, "reason": error.strerror}
        raise Invalid(problem) from error
    if len(data) > MAX_BYTES:
        raise Invalid(
            _("%(file)s is larger than %(limit)d MB. Split it into parts.")
            % {"file": name, "limit": MAX_BYTES // 2**20}
        )
    return data


def decode(data: bytes, name: str, encoding: str | None = None) -> Decoded:
    for start, kind in NOT_TABLES.items():
        if data.startswith(start):
            raise Invalid(
                _("%(file)s is a %(kind)s file, not a table. Save it as CSV or xlsx.")
                % {"file": name, "kind": kind}
            )
    if max(data.count(b"\n"), data.count(b"\r")) > MAX_LINES:
        raise Invalid(
            _("%(file)s has more than %(limit)s lines. Split it into parts.")
            % {"file": name, "limit": f"{MAX_LINES:,}"}
        )
    known = encoding or _evident_encoding(data)
    chosen = known or _guess_encoding(data)
    try:
        lines = list(io.TextIOWrapper(io.BytesIO(data), chosen, "mark-unreadable", newline=""))
    except (LookupError, ValueError) as error:
        problem = _("%(file)s cannot be read as %(encoding)s.") % {"file": name, "encoding": chosen}
        raise Invalid(problem) from error
    if lines:
        lines[0] = lines[0].lstrip("\ufeff")
        # Old Windows programs end a file with Ctrl-Z, and a crash can pad one with zeros.
        lines[-1] = lines[-1].rstrip("\x1a\x00")
    return Decoded(lines if any(map(str.strip, lines)) else [], chosen, is_guess=not known)


def _evident_encoding(data: bytes) -> str | None:
    for mark, name in BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return name
    start = data[:2000]
    for zeros, name in ((start[1::2], "utf-16-le"), (start[::2], "utf-16-be")):
        if zeros.count(0) > len(zeros) / 2:
            return name
    text = data.decode(errors="replace")
    unreadable = text.count("\ufffd") - data.count("\ufffd".encode())
    beyond_ascii = len(text) - len(text.encode("ascii", errors="ignore"))
    # Mostly good UTF-8 is UTF-8 with some damage; other encodings are rarely valid by chance.
    return "utf-8" if unreadable <= beyond_ascii / 3 else None


def _guess_encoding(data: bytes) -> str:
    lines = list(islice((line[:1000] for line in data.splitlines() if not line.isascii()), 450))
    # A few accents cannot tell one Latin code page from another, so the commonest is assumed.
    candidates = CODE_PAGES + (OTHER_LATIN_CODE_PAGES if len(lines) >= 30 else [])
    # One damaged line rules its true encoding out, so parts of the file vote.
    votes = Counter(
        chardet.detect(b"\n".join(part), include_encodings=candidates)["encoding"]
        for part in batched(lines, max(len(lines) // 9, 10))
    )
    winner = next((name for name, _votes in votes.most_common() if name), "cp1252")
    return codecs.lookup(winner).name
