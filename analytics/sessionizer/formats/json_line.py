"""The exact reading of one line of JSON, however odd."""

import json
import re
from typing import Any

from analytics.sessionizer.formats import roles
from analytics.sessionizer.formats.base import Rejection

# Objects whose keys are read as if they were the line's own.
_GROUPS = frozenset({"request", "req", "response", "res", "http", "httpRequest"})
# Only these: a client can send a header of any name, `Status` and `User` included.
_HEADERS = frozenset({"referer", "user-agent", "x-forwarded-for"})
_ESCAPE = re.compile(r"\\(?:x([0-9A-Fa-f]{2})|.)")

# Numbers stay as they were written.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, strict=False).decode


def read_line(text: str) -> dict[str, str]:
    """The line's values by role, or its `rejection`."""
    if not text.startswith("{"):
        return _rejected(Rejection.UNRECOGNISED if text else Rejection.BLANK)
    # Formats are written by hand, and nothing checks them for a comma too many.
    text = text.rstrip(", \t")
    text = text[:-2] + "}" if text.endswith(",}") else text
    try:
        named = _flattened(_decode(_with_json_escapes(text)))
    except (ValueError, RecursionError):
        is_open = text.count("{") > text.count("}") or not text.endswith("}")
        return _rejected(Rejection.CUT_OFF if is_open else Rejection.UNRECOGNISED)
    values = list(named.values())
    found = {role: values[at] for role, at in roles.positions(tuple(named)).items()}
    if roles.lacking(found):
        return _rejected(Rejection.UNRECOGNISED)
    return {role: _encodable(value) for role, value in found.items()} if "\\" in text else found


def unescape(value: str) -> str:
    """The text that the inside of a JSON string stands for."""
    try:
        return _encodable(_decode(f'"{_with_json_escapes(value)}"'))
    except ValueError:
        return value


def _rejected(reason: Rejection) -> dict[str, str]:
    return {"rejection": reason.value}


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
