"""Turns a text file, however it was saved, into text."""

import codecs
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import chardet

from core.batches import batched
from core.errors import Invalid

MAX_BYTES = 200 * 1024 * 1024
UNREADABLE = "\ufffd"

BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
NOT_TEXT = {
    b"PK\x03\x04": "an Excel workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\x1f\x8b": "a gzip archive",
    b"%PDF": "a PDF document",
}
# What spreadsheets write when they do not write UTF-8.
CODE_PAGES = ["cp1252", "cp949", "gb18030", "cp932", "big5", "cp1251", "cp1255", "cp1256"]
OTHER_LATIN_CODE_PAGES = ["cp1250", "cp1254", "cp1257", "mac-roman"]


@dataclass(frozen=True)
class Decoded:
    text: str  # With UNREADABLE in place of any bytes that are not of the encoding.
    encoding: str
    is_guess: bool = False


def decode_file(path: Path, encoding: str | None = None) -> Decoded:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > MAX_BYTES:
        raise Invalid(f"{path} is larger than {MAX_BYTES // 2**20} MB. Split it into parts.")
    for start, kind in NOT_TEXT.items():
        if data.startswith(start):
            raise Invalid(f"{path} is {kind}, not a text file. Save it as CSV (UTF-8).")
    known = encoding or _evident_encoding(data)
    name = known or _guess_encoding(data)
    try:
        text = data.decode(name, errors="replace")
    except LookupError as error:
        raise Invalid(f"There is no text encoding called {name}.") from error
    # Old Windows programs end a file with Ctrl-Z, and a crash can pad one with zeros.
    return Decoded(text.lstrip("\ufeff").rstrip("\x1a\x00"), name, is_guess=not known)


def _evident_encoding(data: bytes) -> str | None:
    for mark, name in BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return name
    start = data[:2000]
    for zeros, name in ((start[1::2], "utf-16-le"), (start[::2], "utf-16-be")):
        if zeros.count(0) > len(zeros) / 2:
            return name
    text = data.decode(errors="replace")
    unreadable = text.count(UNREADABLE) - data.count(UNREADABLE.encode())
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
