"""A page's bytes to text, as a browser would read them."""

import codecs
import re

import chardet

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_COMMENT = re.compile(rb"<!--.*?-->", re.DOTALL)
_DECLARATION = re.compile(
    rb"""<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=[\s"']*([\w:.-]+)""", re.IGNORECASE
)
_HEAD_BYTES = 4096
# What browsers take these labels to mean.
_MEANT = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "euc_kr": "cp949",
    "shift_jis": "cp932",
    "windows-31j": "cp932",
    "x-sjis": "cp932",
    "windows-874": "cp874",
    "iso-8859-8-i": "iso8859-8",
}


def decode_page(content: bytes, charset: str | None) -> tuple[str, str]:
    """The text, and the encoding in which a browser sends the queries of its links."""
    encoding = _marked(content) or _codec(charset) or _declared(content) or _guessed(content)
    text = content.decode(encoding, errors="replace")
    return text, "utf-8" if encoding.startswith("utf") else encoding


def _marked(content: bytes) -> str | None:
    return next(
        (name for mark, name in _BYTE_ORDER_MARKS.items() if content.startswith(mark)), None
    )


def _declared(content: bytes) -> str | None:
    found = _DECLARATION.search(_COMMENT.sub(b"", content[:_HEAD_BYTES]))
    codec = _codec(found[1].decode()) if found else None
    # The declaration could be read as ASCII, so the page is not UTF-16 whatever it says.
    return "utf-8" if codec and codec.startswith("utf") else codec


def _guessed(content: bytes) -> str:
    try:
        content.decode()
    except UnicodeDecodeError:
        guess = chardet.detect(content, encoding_era=chardet.EncodingEra.MODERN_WEB)
        return _codec(guess["encoding"]) or "cp1252"
    return "utf-8"


def _codec(label: str | None) -> str | None:
    if not label:
        return None
    try:
        name = codecs.lookup(_MEANT.get(label.lower(), label)).name
        b"<\xff".decode(name, errors="replace")  # Python also has codecs such as hex and idna.
    except (LookupError, ValueError):
        return None
    return _MEANT.get(name, name)
