"""A JSON object on each line, as nginx, Caddy and Traefik write.

`parse_line` defines the format. For speed, flat lines that share their keys are parsed a column at
a time by a regular expression.
"""

import json
import re
from dataclasses import dataclass
from typing import Any

import polars as pl

from analytics.sessionizer.formats.base import (
    ROLES,
    Rejection,
    build_records,
    missing_field,
    role_positions,
    trim_line,
)
from analytics.sessionizer.formats.w3c import cloudfront_decoded

_FIELDS = pl.Schema(dict.fromkeys(("rejection", *ROLES), pl.String))
_SHAPES_TRIED = 4
_MAX_KEYS = 64
_PLAIN_KEY = re.compile(r"[A-Za-z0-9_@.() -]{1,64}")
_STRING = r'[^"\\]*'
_NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?"

# Objects whose keys are read as if they were the line's own.
_GROUPS = frozenset({"request", "req", "response", "res", "http", "httpRequest"})
# Only these: a client can send a header of any name, `Status` and `User` included.
_HEADERS = frozenset(
    {"referer", "user-agent", "x-forwarded-for", "sec-purpose", "purpose", "sec-fetch-dest"}
)
# Caddy's console format has the time, level, logger and message in front of the object.
_CONSOLE = re.compile(r"([0-9][^\t{]*)\t(?:[^\t{]*\t){1,3}(\{)")
_ESCAPE = re.compile(r"\\(?:x([0-9A-Fa-f]{2})|.)")

# Numbers stay as they were written.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, strict=False).decode


@dataclass(frozen=True)
class JsonLinesFormat:
    # Whether a line with no key for it had no referrer. Traefik leaves out what was not sent.
    logs_referrers: bool
    is_cloudfront: bool = False

    def parse(self, lines: pl.DataFrame) -> pl.DataFrame:
        lines = lines.with_columns(trim_line(pl.col("text")))
        read = []
        for attempt in range(_SHAPES_TRIED):
            if attempt < lines.height and (shape := _shape_of(lines["text"][attempt])):
                fits = lines["text"].str.contains(shape)
                values = pl.col("text").str.extract_groups(shape).struct.unnest()
                read.append(lines.filter(fits).select("line", values))
                lines = lines.filter(~fits)
        rest = pl.DataFrame([parse_line(text) for text in lines["text"]], schema=_FIELDS)
        fields = pl.concat([rest.with_columns(lines["line"]), *read], how="diagonal")
        if self.logs_referrers:
            fields = fields.with_columns(pl.col("referrer").fill_null(""))
        return build_records(cloudfront_decoded(fields) if self.is_cloudfront else fields)


def _shape_of(text: str) -> str | None:
    """A pattern for lines with the same keys and no escapes, with a group for each role."""
    try:
        entry = json.loads(text)
    except (ValueError, RecursionError):
        return None
    if not isinstance(entry, dict) or len(entry) > _MAX_KEYS:
        return None
    role_at = {at: role for role, at in role_positions(tuple(entry)).items()}
    if missing_field(role_at.values()):
        return None
    members = []
    for at, (key, value) in enumerate(entry.items()):
        if not _PLAIN_KEY.fullmatch(key) or type(value) not in (str, int, float):
            return None
        quote, pattern = ('"', _STRING) if isinstance(value, str) else ("", _NUMBER)
        group = f"(?P<{role_at[at]}>{pattern})" if at in role_at else pattern
        members.append(f'"{pl.escape_regex(key)}" *: *{quote}{group}{quote}')
    return rf"^\{{ *{' *, *'.join(members)} *\}}$"


def parse_line(text: str) -> dict[str, str]:
    """The line's values by role, or its `rejection`."""
    if console := _CONSOLE.match(text):
        text = f'{{"ts": {json.dumps(console[1])}, {text[console.end() :]}'
    if not text.startswith("{"):
        return {"rejection": (Rejection.UNRECOGNISED if text else Rejection.BLANK).value}
    # Admins write these formats by hand, and often leave a trailing comma.
    text = text.rstrip(", \t")
    text = text[:-2] + "}" if text.endswith(",}") else text
    try:
        named = _flattened(_decode(_with_json_escapes(text)))
    except (ValueError, RecursionError):
        is_open = text.count("{") > text.count("}") or not text.endswith("}")
        return {"rejection": (Rejection.CUT_OFF if is_open else Rejection.UNRECOGNISED).value}
    values = list(named.values())
    found = {role: values[at] for role, at in role_positions(tuple(named)).items()}
    if missing_field(found):
        return {"rejection": Rejection.UNRECOGNISED.value}
    return {role: _encodable(value) for role, value in found.items()} if "\\" in text else found


def unescape(value: str) -> str:
    """The text that the inside of a JSON string stands for."""
    try:
        return _encodable(_decode(f'"{_with_json_escapes(value)}"'))
    except ValueError:
        return value


def _flattened(entry: dict[str, Any]) -> dict[str, str]:
    named: dict[str, str] = {}
    for key, value in entry.items():
        if isinstance(value, str):
            named[key] = value
        elif isinstance(value, dict) and key in _GROUPS:
            named = _flattened(value) | named
        elif isinstance(value, dict) and key == "headers":
            named |= _headers(value)
    return named


def _headers(headers: dict[str, Any]) -> dict[str, str]:
    named = {"referrer": ""}  # Headers are logged, so a missing one was not sent.
    for name, sent in headers.items():
        if name.lower() in _HEADERS:
            values = sent if isinstance(sent, list) else [sent]
            named[f"http_{name}"] = ", ".join(value for value in values if isinstance(value, str))
    return named


def _with_json_escapes(text: str) -> str:
    """Apache, and nginx without `escape=json`, write a byte as `\\xHH`, which is not JSON."""
    return _ESCAPE.sub(_json_escape, text) if "\\x" in text else text


def _json_escape(escape: re.Match[str]) -> str:
    if escape[1] is None:
        return escape[0]
    byte = int(escape[1], 16)
    return f"\\u{byte if byte < 0x80 else 0xDC00 + byte:04x}"


def _encodable(value: str) -> str:
    try:
        return value.encode(errors="surrogateescape").decode(errors="backslashreplace")
    except UnicodeEncodeError:  # Half of a surrogate pair.
        return value.encode(errors="backslashreplace").decode()
