"""The exact reading of one common or combined line, however odd."""

import re
from typing import NamedTuple

from analytics.sessionizer.formats.base import Rejection
from analytics.sessionizer.urls import encode_undecodable

STAMP = r"[0-9]{2}/[A-Za-z]{3}/[0-9]{4}:[0-9]{2}:[0-9]{2}:[0-9]{2} [+-][0-9]{4}"
ADDRESS = r"[A-Za-z0-9_.:%\[\]-]+"

_QUOTED = r'(?:[^"\\]++|\\.)*+'
# Some servers log X-Forwarded-For in the client's place.
_HOPS = rf"(?:{ADDRESS}, ?)*+"
_HEAD = re.compile(
    # A user may hold spaces, so a virtual host shows only in the `-` having moved one field on.
    rf"(?:(?P<host>{ADDRESS}) (?=(?!- ){_HOPS}{ADDRESS} - (?!\[)))?"
    rf"(?P<hops>{_HOPS})(?P<client>{ADDRESS}) (?P<ident>[^ ]+) (?P<user>.+?) "
    rf"\[(?P<stamp>{STAMP})\] "
)
_TAIL = re.compile(
    rf'"(?P<request>{_QUOTED})" (?P<status>[0-9]{{3}}) (?:[0-9]+|-)'
    rf'(?: "(?P<referrer>{_QUOTED})" "(?P<agent>{_QUOTED})"|(?! +"))(?P<extra>[ \t][^\r]*)?'
)
_UNFINISHED_TAIL = re.compile(
    rf'(?:"{_QUOTED}(?:\\|"(?: [0-9]{{0,3}}(?: (?:(?:[0-9]+|-) '
    rf'"{_QUOTED}(?:\\|"(?: (?:"{_QUOTED}\\?)?)?)?)?)?)?)?)?'
)
_UNFINISHED_HEAD = re.compile(rf"{ADDRESS} [^ ]+ [^\[]+\[[0-9A-Za-z/: +-]*\]?")
_REQUEST = re.compile(
    r"(?P<method>[A-Z_-]+) (?P<target>[^ ].*?)(?: HTTP/[0-9.]+)?", flags=re.DOTALL
)
_ESCAPE = re.compile(rb'\\(x[0-9A-Fa-f]{2}|["\\bnrtv])')
_CONTROLS = {b"b": b"\b", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"v": b"\v"}


class Fields(NamedTuple):
    rejection: str | None = None
    host: str | None = None
    client: str | None = None
    user: str | None = None
    stamp: str | None = None
    method: str | None = None
    target: str | None = None
    status: str | None = None
    referrer: str | None = None
    agent: str | None = None
    not_utf8: bool = False
    hops: str | None = None
    extra: str | None = None


def read_line(text: str) -> Fields:
    # Joining files leaves byte-order marks inside, and rotating by truncation leaves NULs.
    text = text.lstrip("\ufeff\0 \t").rstrip(" \t\r")
    if not text:
        return Fields(Rejection.BLANK.value)
    head = _HEAD.match(text)
    if head is None:
        return _rejected(cut_off=_UNFINISHED_HEAD.fullmatch(text))
    if head["ident"] != "-" and " - " in head["user"]:
        return Fields(Rejection.UNRECOGNISED.value)  # Behind a prefix, such as syslog's.
    tail = _TAIL.fullmatch(text, head.end())
    if tail is None:
        return _rejected(cut_off=_UNFINISHED_TAIL.fullmatch(text, head.end()))
    request = _REQUEST.fullmatch(tail["request"])
    if request is None:
        return Fields(Rejection.BAD_REQUEST.value)
    return Fields(
        host=head["host"],
        client=head["client"],
        user=unescaped_text(head["user"]),
        stamp=head["stamp"],
        method=request["method"],
        target=_url(request["target"]),
        status=tail["status"],
        referrer=tail["referrer"] and _url(tail["referrer"]),
        agent=tail["agent"] and unescaped_text(tail["agent"]),
        not_utf8="\\x" in text and not _is_utf8(_unescape(text)),
        hops=head["hops"].rstrip(", ") or None,
        extra=tail["extra"],
    )


def _rejected(*, cut_off: re.Match[str] | None) -> Fields:
    return Fields((Rejection.CUT_OFF if cut_off else Rejection.UNRECOGNISED).value)


def unescaped_text(field: str) -> str:
    return _unescape(field).decode(errors="backslashreplace") if "\\" in field else field


def _url(field: str) -> str:
    if "\\" not in field:
        return field
    return encode_undecodable(_unescape(field).decode(errors="surrogateescape"))


def _unescape(field: str) -> bytes:
    """Undo the escapes that Apache and nginx write."""
    return _ESCAPE.sub(_escaped_byte, field.encode())


def _escaped_byte(escape: re.Match[bytes]) -> bytes:
    code = escape[1]
    return bytes([int(code[1:], 16)]) if code.startswith(b"x") else _CONTROLS.get(code, code)


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data
