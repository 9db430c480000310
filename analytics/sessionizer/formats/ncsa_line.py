"""The exact reading of one common or combined line, however odd."""

import re
from typing import NamedTuple

from analytics.sessionizer.formats.base import Rejection
from analytics.sessionizer.urls import encode_undecodable

STAMP = r"[0-9]{2}/[A-Za-z]{3}/[0-9]{4}:[0-9]{2}:[0-9]{2}:[0-9]{2} [+-][0-9]{4}"
ADDRESS = r"[A-Za-z0-9_.:%\[\]-]+"
_IPV6 = r"[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*(?:%[A-Za-z0-9_.-]+)?"
_IP = rf"(?:[0-9]{{1,3}}(?:\.[0-9]{{1,3}}){{3}}|{_IPV6})"
_PORT = r"(?::[0-9]+)?"
# One name or address, so not one that `grep` has put a file's name in front of.
ENDPOINT = rf"(?:[A-Za-z0-9_.-]+{_PORT}|\[{_IPV6}\]{_PORT}|{_IPV6}{_PORT}|unix:)"
_NAME = rf"[0-9.-]*[A-Za-z_][A-Za-z0-9_.-]*{_PORT}"
# A bare address and then a name: the client comes first, and the virtual host second.
CLIENT_THEN_HOST = rf"{_IP} {_NAME} "

# The parts of a line that the quicker routes may read without coming here.
_WORD = r"(?:[^ \[-][^ \[]*|-[^ \[]+)"
ORDINARY_WHO = rf"{ENDPOINT} - (?:-|{_WORD}(?: {_WORD})*)"
ORDINARY_REQUEST = r"^[A-Z]+ [^ ]+ HTTP/[0-9.]+$"
ORDINARY_RESULT = r"^ [0-9]{3} (?:[0-9]+|-)"

_QUOTED = r'(?:[^"\\]++|\\.)*+'
# Some servers log X-Forwarded-For in the client's place.
_HOPS = rf"(?:{ADDRESS}, ?)*+"
_HEAD = re.compile(
    # A user may hold spaces, so a virtual host shows only in the `-` having moved one field on.
    rf"(?:(?P<host>{ENDPOINT}) (?=(?!- ){_HOPS}{ADDRESS} - (?!\[)))?"
    rf"(?P<hops>{_HOPS})(?P<client>{ENDPOINT}) "
    r"(?:- \[(?P<chain>[^\[\]]*+)\] (?=- ))?"  # Older ingress-nginx.
    rf"(?P<ident>[^ ]+) (?P<user>.+?) \[(?P<stamp>{STAMP})\] "
)
_CLIENT_THEN_HOST = re.compile(CLIENT_THEN_HOST)
_HOST_THEN_CLIENT = re.compile(rf"{_NAME} {_IP}{_PORT}")
_DOTTED_HOST = re.compile(rf"[A-Za-z0-9_-]+(?:\.[A-Za-z0-9_-]+)+\.?{_PORT}")
_TAIL = re.compile(
    rf'"(?P<request>{_QUOTED})" (?P<status>[0-9]{{3}}) (?:[0-9]+|-)'
    rf'(?: "(?P<referrer>{_QUOTED})" "(?P<agent>{_QUOTED})"'
    # In a common line, quoted text may be a referrer or an agent out of place.
    r'|(?=(?:="[0-9A-Fa-f.:, -]*+"|[^"])*+$))(?P<extra>[ \t][^\r]*)?'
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
    if _has_stray_fields(head):
        return Fields(Rejection.UNRECOGNISED.value)
    tail = _TAIL.fullmatch(text, head.end())
    if tail is None:
        return _rejected(cut_off=_UNFINISHED_TAIL.fullmatch(text, head.end()))
    request = _REQUEST.fullmatch(tail["request"])
    if request is None:
        return Fields(Rejection.BAD_REQUEST.value)
    host, client = _host_and_client(head)
    return Fields(
        host=host,
        client=client,
        user=unescaped_text(head["user"]),
        stamp=head["stamp"],
        method=request["method"],
        target=_url(request["target"]),
        status=tail["status"],
        referrer=tail["referrer"] and _url(tail["referrer"]),
        agent=tail["agent"] and unescaped_text(tail["agent"]),
        not_utf8="\\x" in text and not _is_utf8(_unescape(text)),
        hops=head["hops"].rstrip(", ") or head["chain"],
        extra=tail["extra"],
    )


def _has_stray_fields(head: re.Match[str]) -> bool:
    """As behind a prefix such as syslog's. They would be taken for the client or the user."""
    user = head["user"].strip(" ")
    if user.startswith("- ") or user.endswith(" -"):
        return True
    return head["ident"] != "-" and bool(
        " - " in head["user"] or _HOST_THEN_CLIENT.fullmatch(f"{head['client']} {head['ident']}")
    )


def _host_and_client(head: re.Match[str]) -> tuple[str | None, str]:
    if head["host"] is None:  # lighttpd writes the host where others have the unused ident.
        return head["ident"] if _DOTTED_HOST.fullmatch(head["ident"]) else None, head["client"]
    if _CLIENT_THEN_HOST.match(head.string):
        return head["client"], head["host"]
    return head["host"], head["client"]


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
