"""Turns a text file, however it was saved, into text."""

import codecs
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from core.errors import Invalid

MAX_BYTES = 200 * 1024 * 1024
SAMPLE_BYTES = 200_000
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
# What spreadsheets write when they do not write UTF-8, other than Western European.
OTHER_SCRIPTS = ["cp949", "gb18030", "cp932", "cp950", "cp1251", "cp1253", "cp1255", "cp1256"]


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
    if name is None:
        raise Invalid(f"Cannot tell how {path} is encoded. Save it as UTF-8, or use --encoding.")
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


def _guess_encoding(data: bytes) -> str | None:
    lines = b"\n".join(line for line in data.splitlines() if not line.isascii())[:SAMPLE_BYTES]
    sample = lines.rpartition(b"\n")[0] if len(lines) == SAMPLE_BYTES else lines
    # Accents stand alone among plain letters; other scripts come in runs of high bytes.
    marks = sample.translate(bytes(b"ah"[byte > 127] for byte in range(256)))
    if marks.count(b"hhh") * 3 < marks.count(b"h") / 3:
        return "cp1252"
    best = from_bytes(sample, cp_isolation=OTHER_SCRIPTS).best()
    if best is not None:
        return best.encoding
    # A few damaged lines rule out every encoding; the clean lines still show which it is.
    halves = (sample[: len(sample) // 2], sample[len(sample) // 2 :])
    guesses = (
        from_bytes(b"\n".join(h.split(b"\n")[1:-1]), cp_isolation=OTHER_SCRIPTS) for h in halves
    )
    return next(
        (match.encoding for guess in guesses if (match := guess.best()) and match.raw), None
    )
