"""Common and combined logs.

`parse_line` defines the format. For speed, `NcsaFormat` cuts ordinary lines at their quotes, a
whole column at a time, and calls `parse_line` only where that might be wrong.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from analytics.sessionizer.formats.base import ADDRESS, Rejection, null_if_blank, parse_common_times
from analytics.sessionizer.formats.layout import NUMBER, UNQUOTED, Layout, segment, with_rest
from analytics.sessionizer.uris import encode_undecodable

STAMP = r"[0-9]{2}/[A-Za-z]{3}/[0-9]{4}:[0-9]{2}:[0-9]{2}:[0-9]{2} [+-][0-9]{4}"
_IPV6 = r"[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*(?:%[A-Za-z0-9_.-]+)?"
_IP = rf"(?:[0-9]{{1,3}}(?:\.[0-9]{{1,3}}){{3}}|{_IPV6})"
_PORT = r"(?::[0-9]+)?"
# Exactly one name or address. It does not match one with `grep`'s file name in front.
ENDPOINT = rf"(?:[A-Za-z0-9_.-]+{_PORT}|\[{_IPV6}\]{_PORT}|{_IPV6}{_PORT}|unix:)"
_NAME = rf"[0-9.-]*[A-Za-z_][A-Za-z0-9_.-]*{_PORT}"
# A bare address and then a name: the client comes first, and the virtual host second.
CLIENT_THEN_HOST = rf"{_IP} {_NAME} "

# The parts of an ordinary line, which can be read a column at a time.
_WORD = r"(?:[^ \[-][^ \[]*|-[^ \[]+)"
_ORDINARY_WHO = rf"{ENDPOINT} - (?:-|{_WORD}(?: {_WORD})*)"
_ORDINARY_REQUEST = r"^[A-Z]+ [^ ]+ HTTP/[0-9.]+$"
_ORDINARY_RESULT = r"^ [0-9]{3} (?:[0-9]+|-)"

# For `parse_line`.
_QUOTED = r'(?:[^"\\]++|\\.)*+'
# Some servers log X-Forwarded-For in the client's place.
_HOPS = rf"(?:{ADDRESS}, ?)*+"
_HEAD = re.compile(
    # A user name may hold spaces, so the only sign of a virtual host is a `-` one field later.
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

# For `NcsaFormat`: what stands between a line's quotes.
_PIECES = ("head", "request", "result", "referrer", "gap", "agent", "extra")
_STAMP_LENGTH = len("01/Jan/2000:00:00:00 +0000")

_text = pl.col("text")
_head, _request, _result, _referrer, _gap, _agent, _extra = map(pl.col, _PIECES)

_NAMES_HOST = _head.str.contains(rf"^{ENDPOINT} [0-9A-Za-z_:\[](?:{ADDRESS})? - [^\[]")
_IS_COMMON = _referrer.is_null() & _result.str.contains(f"{_ORDINARY_RESULT}(?: |$)")
_IS_COMBINED = (
    _result.str.contains(f"{_ORDINARY_RESULT} $")
    & (_gap == " ")
    & ((_extra == "") | _extra.str.starts_with(" "))
)
_IS_ORDINARY = (
    ~_text.str.contains(r"[\\\r]")
    & _head.str.contains(rf"^{_ORDINARY_WHO} \[{STAMP}\] $")
    & _request.str.contains(_ORDINARY_REQUEST)
    & (_IS_COMMON | _IS_COMBINED)
).fill_null(False)

_FORWARDED_IP = r"(?:[0-9]{1,3}(?:\.[0-9]{1,3}){3}|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]+)"
_CHAIN = rf'(?:[^"]*,)? *{_FORWARDED_IP}'
# Which extra field is X-Forwarded-For. An address with a port is likelier an upstream server's.
_FORWARDED = (
    r'(?i)(?:xff|forwarded[_-]?for)[=:] ?"([^"]*)"',
    r'(?i)(?:xff|forwarded[_-]?for)=((?:[^ ,"]+, ?)*[^ ,"]+)',
    rf'^\s+"((?:[^"]*,)? *\[?{_FORWARDED_IP}\]?(?::[0-9]+)?)"',
    rf'^\s+((?:[^ ,"]+, ?)*{_FORWARDED_IP})(?:\s|$)',
    rf'\s"({_CHAIN})"',
)

QUOTED = r'(?:[^"\\]|\\.)*'
_UP_TO_SIZE = (
    segment(r'[^"]+ [^" ]+ [^"]+', " [", "host", "client", "user", "forwarded"),
    segment(STAMP, '] "', "time"),
    segment(QUOTED, '" ', "request"),
    segment("[0-9]{3}", " ", "status"),
)
_COMMON = (*_UP_TO_SIZE, segment(NUMBER, ""))
_COMBINED = (
    *_UP_TO_SIZE,
    segment(NUMBER, ' "'),
    segment(QUOTED, '" "', "referrer"),
    segment(QUOTED, '"', "agent"),
)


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


@dataclass(frozen=True)
class NcsaFormat:
    finds_forwarded: bool = False

    def parse(self, lines: pl.DataFrame) -> pl.DataFrame:
        pieces = _text.str.splitn('"', len(_PIECES)).struct.rename_fields(_PIECES)
        cut = _split_off_host(lines.with_columns(pieces=pieces).unnest("pieces"))
        ordinary = cut.select(_IS_ORDINARY).to_series()
        fields = _parse_ordinary(cut.filter(ordinary))
        if not ordinary.all():
            fields = pl.concat([fields, _parse_exactly(lines.filter(~ordinary))], how="diagonal")
        if self.finds_forwarded:
            hops = [pl.col("hops")] if "hops" in fields.columns else []
            found = (_extra.str.extract(pattern) for pattern in _FORWARDED)
            fields = fields.with_columns(forwarded=pl.coalesce(*hops, *found))
        return _to_records(fields)

    def layouts(self, block: bytes) -> tuple[bytes, list[Layout]]:
        longer = with_rest(_COMBINED, *["forwarded"] * self.finds_forwarded)
        *start, rest = with_rest(_COMMON, *["forwarded"] * self.finds_forwarded)
        # In a common line, quoted text may be a referrer or an agent out of place.
        shapes = UNQUOTED, '(?:="[^"]*"|[^"])*'
        common = [(*start, rest._replace(shape=shape)) for shape in shapes]
        return block, [_COMBINED, longer, _COMMON, *common]


def _split_off_host(cut: pl.DataFrame) -> pl.DataFrame:
    named = cut.select(_NAMES_HOST).to_series()
    if not named.any():
        return cut.with_columns(host=pl.lit(None, pl.String))
    named &= ~cut["head"].str.contains(f"^{CLIENT_THEN_HOST}")
    words = _head.str.splitn(" ", 2)
    return cut.with_columns(
        host=pl.when(named).then(words.struct[0]),
        head=pl.when(named).then(words.struct[1]).otherwise(_head),
    )


def _parse_ordinary(cut: pl.DataFrame) -> pl.DataFrame:
    who = _head.str.head(-_STAMP_LENGTH - len(" [] ")).str.splitn(" ", 3)
    return cut.with_columns(who=who, request=_request.str.splitn(" ", 3)).select(
        "line",
        "referrer",
        "agent",
        "extra",
        rejection=pl.lit(None, pl.String),
        host="host",
        client=pl.col("who").struct[0],
        user=pl.col("who").struct[2],
        stamp=_head.str.slice(-_STAMP_LENGTH - len("] "), _STAMP_LENGTH),
        method=_request.struct[0],
        target=_request.struct[1],
        status=_result.str.slice(1, 3),
        not_utf8=pl.lit(False),
    )


def _parse_exactly(lines: pl.DataFrame) -> pl.DataFrame:
    fields = [parse_line(text) for text in lines["text"]]
    return pl.DataFrame(fields, schema=_FIELDS, orient="row").with_columns(lines["line"])


def _to_records(fields: pl.DataFrame) -> pl.DataFrame:
    bad_time = pl.when(pl.col("time").is_null()).then(pl.lit(Rejection.BAD_TIME.value))
    return fields.with_columns(time=parse_common_times(pl.col("stamp"))).with_columns(
        pl.col("rejection").fill_null(bad_time),
        pl.col("status").cast(pl.Int16),
        null_if_blank(pl.col("user").str.strip_chars(" ")),
        null_if_blank(pl.col("agent")),
        service=pl.lit(None, pl.String),
        unseen=pl.lit(None, pl.String),
    )


def parse_line(text: str) -> Fields:
    """Parse one line exactly, however unusual it is."""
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
        not_utf8="\\x" in text and not _is_utf8(_unescape(text.removesuffix(tail["extra"] or ""))),
        hops=head["hops"].rstrip(", ") or head["chain"],
        extra=tail["extra"],
    )


def _has_stray_fields(head: re.Match[str]) -> bool:
    """Whether extra fields, such as syslog's prefix, would be misread as the client or user."""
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


_FIELDS = pl.Schema(dict.fromkeys(Fields._fields, pl.String) | {"not_utf8": pl.Boolean})
