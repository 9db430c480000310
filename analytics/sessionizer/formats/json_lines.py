"""A JSON object on each line, as nginx, Caddy and Traefik write."""

import json
import re
from functools import lru_cache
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
from analytics.sessionizer.formats.json_layout import GROUPS, HEADERS, Rewriter
from analytics.sessionizer.formats.layout import Layout
from analytics.sessionizer.formats.w3c import cloudfront_decoded

_FIELDS = pl.Schema(dict.fromkeys(("rejection", *ROLES), pl.String))
# Caddy's console format has the time, level, logger and message in front of the object.
_CONSOLE = re.compile(r"([0-9][^\t{]*)\t(?:[^\t{]*\t){1,3}(\{)")
_ESCAPE = re.compile(r"\\(?:x([0-9A-Fa-f]{2})|.)")

# Numbers stay as they were written.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, strict=False).decode


class JsonLinesFormat:
    def __init__(self, *, logs_referrers: bool, is_cloudfront: bool = False) -> None:
        # Whether a line with no key for it had no referrer. Traefik leaves out what was not sent.
        self._logs_referrers, self._is_cloudfront = logs_referrers, is_cloudfront
        self._rewriter = Rewriter(parse_line, has_optional_referrer=logs_referrers)

    def parse(self, lines: pl.DataFrame) -> pl.DataFrame:
        is_cut = "marked" in lines.columns
        fields = self._rewriter.fields(lines["marked"], unescape) if is_cut else _parsed(lines)
        fields = pl.concat([_FIELDS.to_frame(), fields], how="diagonal").with_columns(lines["line"])
        if self._logs_referrers:
            fields = fields.with_columns(pl.col("referrer").fill_null(""))
        return build_records(cloudfront_decoded(fields) if self._is_cloudfront else fields)

    def layouts(self, block: bytes) -> tuple[bytes, list[Layout]]:
        return self._rewriter.rewrite(block)


def _parsed(lines: pl.DataFrame) -> pl.DataFrame:
    found = [*map(parse_line, lines.select(trim_line(pl.col("text")))["text"].to_list())]
    names = {"rejection"}.union(*found)
    columns = {name: [each.get(name) for each in found] for name in names}
    return pl.DataFrame(columns, schema=dict.fromkeys(names, pl.String))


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
    found = {role: named[name] for role, name in _best_names(tuple(named))}
    if not found:
        return {"rejection": Rejection.UNRECOGNISED.value}
    return {role: _encodable(value) for role, value in found.items()} if "\\" in text else found


@lru_cache(maxsize=1000)
def _best_names(names: tuple[str, ...]) -> list[tuple[str, str]]:
    """For each role. There are none if the names are not those of a request."""
    positions = role_positions(names)
    return [] if missing_field(positions) else [(r, names[at]) for r, at in positions.items()]


def unescape(value: str) -> str:
    """The text that the inside of a JSON string stands for."""
    try:
        return _encodable(_decode(f'"{_with_json_escapes(value)}"'))
    except ValueError:
        return value


def _flattened(entry: dict[str, Any]) -> dict[str, str]:
    named: dict[str, str] = {}
    for key, value in entry.items():
        if type(value) is str:
            named[key] = value
        elif isinstance(value, dict) and key in GROUPS:
            named = _flattened(value) | named
        elif isinstance(value, dict) and key == "headers":
            # Headers are logged, so a missing referrer was not sent.
            named = {"referrer": ""} | named | _headers(value)
    return named


def _headers(headers: dict[str, Any]) -> dict[str, str]:
    named = {}
    for name, sent in headers.items():
        if sent is not None and name.lower() in HEADERS:
            values = sent if isinstance(sent, list) else [sent]
            named["http_" + name] = ", ".join([each for each in values if type(each) is str])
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
