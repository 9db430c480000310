"""A JSON object on each line, as nginx, Caddy and Traefik write."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from io import BytesIO
from itertools import islice
from typing import Any

import msgspec
import numpy as np
import polars as pl

from analytics.sessionizer.formats.base import (
    ROLES,
    Rejection,
    build_records,
    missing_field,
    ranked_role,
    role_positions,
    trim_line,
)
from analytics.sessionizer.formats.layout import REST, Layout, Segment, segment, split_marked
from analytics.sessionizer.formats.ncsa import QUOTED
from analytics.sessionizer.formats.w3c import cloudfront_decoded

_FIELDS = pl.Schema(dict.fromkeys(("rejection", *ROLES), pl.String))
_SAMPLED_LINES = 20
_MAX_KEYS = 100
_REWRITE_BYTES = 128 * 1024  # So that the objects stay in the CPU cache.
_VALUE = rf'"{QUOTED}"|[0-9][0-9.eE+-]*'
_HEADER_VALUE = rf'"{QUOTED}"|\["{QUOTED}"\]|null'
_ENCODER = msgspec.json.Encoder()
_NEEDED, _SKIPPED = "\1", "\2"  # They stand for values in an example line.
_KEY = re.compile(r"[ !#-\[\]-~]{1,100}")

# Objects whose keys are read as if they were the line's own.
_GROUPS = frozenset({"request", "req", "response", "res", "http", "httpRequest"})
# Only these: a client can send a header of any name, `Status` and `User` included.
_HEADERS = frozenset(
    spelling
    for name in (
        "referer",
        "user-agent",
        "x-forwarded-for",
        "sec-purpose",
        "purpose",
        "sec-fetch-dest",
    )
    for spelling in (name, name.title())
)
# Caddy's console format has the time, level, logger and message in front of the object.
_CONSOLE = re.compile(r"([0-9][^\t{]*)\t(?:[^\t{]*\t){1,3}(\{)")
_ESCAPE = re.compile(r"\\(?:x([0-9A-Fa-f]{2})|.)")

# Numbers stay as they were written.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, strict=False).decode


Path = tuple[str, ...]  # The keys that lead to a value.
Keys = dict[str, "Keys | None"]  # An object's keys, with those of the objects that are read too.


@dataclass
class JsonLinesFormat:
    # Whether a line with no key for it had no referrer. Traefik leaves out what was not sent.
    logs_referrers: bool
    is_cloudfront: bool = False
    _keys: Keys = field(default_factory=dict)
    _layout: Layout = ()
    _paths: list[Path] = field(default_factory=list)  # Of the segments that have a role.

    def parse(self, lines: pl.DataFrame) -> pl.DataFrame:
        fields = self._cut(lines["marked"]) if "marked" in lines.columns else _parsed(lines)
        fields = pl.concat([_FIELDS.to_frame(), fields], how="diagonal").with_columns(lines["line"])
        if self.logs_referrers:
            fields = fields.with_columns(pl.col("referrer").fill_null(""))
        return build_records(cloudfront_decoded(fields) if self.is_cloudfront else fields)

    def _cut(self, marked: pl.Series) -> pl.DataFrame:
        pieces = zip(self._layout, split_marked(marked, self._layout), strict=True)
        values = zip(self._paths, (text for each, text in pieces if each.roles), strict=True)
        by_role = defaultdict(list)
        # Of two keys with one name, the outer counts.
        for path, text in sorted(values, key=lambda value: (_rank(value[0]), len(value[0]))):
            by_role[_rank(path)[1]].append(_decoded(text))
        if _has_headers(self._keys):
            by_role["referrer"].append(pl.repeat("", len(marked), eager=True))
        return pl.select(pl.coalesce(texts).alias(role) for role, texts in by_role.items())

    def layouts(self, block: bytes) -> tuple[bytes, list[Layout]]:
        """Rewrite each line with the needed keys first and in one order: then it has a layout.

        A line with a key that has not been seen becomes blank, so it is left to `parse`.
        """
        for text in islice(BytesIO(block), _SAMPLED_LINES):
            self._note_keys(text)
        entry, self._layout, self._paths = _describe(self._keys, self.logs_referrers)
        decoder, lines, rewritten = msgspec.json.Decoder(entry), BytesIO(block), []
        while some := lines.read(_REWRITE_BYTES) + lines.readline():
            rewritten.append(self._rewrite(some, decoder))
        return b"".join(rewritten), [self._layout]

    def _rewrite(self, lines: bytes, decoder: "msgspec.json.Decoder[Any]") -> bytes:
        with suppress(ValueError, RecursionError):
            entries = decoder.decode_lines(lines)
            if _is_one_object_a_line(lines, len(entries)):
                return _ENCODER.encode_lines(entries)
        rewritten = bytearray()
        for text in BytesIO(lines):
            try:
                _ENCODER.encode_into(decoder.decode(text), rewritten, -1)
            except (ValueError, RecursionError):
                self._note_keys(text)
            rewritten += b"\n"
        return bytes(rewritten)

    def _note_keys(self, text: bytes) -> None:
        with suppress(ValueError, RecursionError):
            if "rejection" not in parse_line(text.decode().strip()):
                _add_keys(self._keys, msgspec.json.decode(text, type=dict))


def _parsed(lines: pl.DataFrame) -> pl.DataFrame:
    found = [*map(parse_line, lines.select(trim_line(pl.col("text")))["text"].to_list())]
    names = {"rejection"}.union(*found)
    columns = {name: [each.get(name) for each in found] for name in names}
    return pl.DataFrame(columns, schema=dict.fromkeys(names, pl.String))


def _decoded(values: pl.Series) -> pl.Series:
    """Of values that have the shape `_VALUE` or `_HEADER_VALUE`."""
    bare = pl.lit(values).str.strip_chars("[]").str.strip_prefix('"').str.strip_suffix('"')
    texts = pl.select(pl.when(values != "null").then(bare)).to_series()
    escaped = texts.filter(texts.str.contains("\\", literal=True)).unique()
    return texts.replace(escaped, pl.Series([*map(unescape, escaped)], dtype=pl.String))


def _rank(path: Path) -> tuple[int, str]:
    return ranked_role(f"http_{path[-1]}" if "headers" in path[:-1] else path[-1])


def _has_headers(keys: Keys) -> bool:
    return any(
        name == "headers" or _has_headers(inner)
        for name, inner in keys.items()
        if inner is not None
    )


def _is_one_object_a_line(lines: bytes, objects: int) -> bool:
    data = np.frombuffer(lines, np.uint8)
    ends = np.flatnonzero(data == ord("\n"))
    # No object can go on across a line break that stands between these braces.
    is_between = (data[ends - 1] == ord("}")).all() and (data[ends[:-1] + 1] == ord("{")).all()
    return bool(is_between and len(ends) == objects and lines.endswith(b"\n"))


def _add_keys(keys: Keys, entry: dict[str, Any]) -> None:
    for key, value in entry.items():
        if key not in keys and (len(keys) >= _MAX_KEYS or not _KEY.fullmatch(key)):
            continue
        if not isinstance(value, dict) or (key not in _GROUPS and key != "headers"):
            keys.setdefault(key, None)
        elif key == "headers":
            keys[key] = (keys.get(key) or {}) | dict.fromkeys(sorted(_HEADERS & value.keys()))
        else:
            keys[key] = inner = keys.get(key) or {}
            _add_keys(inner, value)


def _describe(keys: Keys, has_optional_referrer: bool) -> tuple[type, Layout, list[Path]]:
    """A type that holds those keys' values as they were written, and the layout that it writes."""
    names = tuple(dict.fromkeys(_names(keys)))
    best = {names[at]: role for role, at in role_positions(names).items()}
    # Where another key could stand in for a missing one, the line is left to the parser.
    rivalled = {*role_positions(tuple(name for name in names if name not in best))}
    rivalled |= set() if has_optional_referrer else {"referrer"}
    needed: dict[Path, Segment] = {}

    def example(level: Keys, path: Path = ()) -> msgspec.Struct:
        is_headers = path[-1:] == ("headers",)
        values: dict[str, object] = {}
        for key, inner in level.items():
            if inner is not None:
                values[key] = example(inner, (*path, key))
            elif is_headers or key in best:
                role = _rank((*path, key))[1]
                shape = _HEADER_VALUE if is_headers else _VALUE + "|null" * (role not in rivalled)
                needed[*path, key] = segment(shape, "", role)
                values[key] = msgspec.Raw(_NEEDED)
        values |= {key: msgspec.Raw(_SKIPPED) for key in level if key not in values}
        fields = [(type(value), None) for value in values.values()]
        # A client can send any header, so only those that matter may not be new.
        unseen = sorted(_HEADERS - level.keys()) if is_headers else []
        fields += [(None | msgspec.UnsetType, msgspec.UNSET)] * len(unseen)
        written = {f"f{n}": key for n, key in enumerate([*values, *unseen])}
        fields = [(name, *field) for name, field in zip(written, fields, strict=True)]
        kind = msgspec.defstruct(
            "Entry", fields, rename=written, forbid_unknown_fields=not is_headers, gc=False
        )
        return kind(*values.values())

    entry = example(keys)
    start, *literals = msgspec.json.encode(entry).decode().split(_NEEDED)
    layout = []
    for each, literal in zip([segment("", ""), *needed.values()], [start, *literals], strict=True):
        first, *after_skipped = literal.split(_SKIPPED)
        layout += [each._replace(literal=first), *(segment(REST, a) for a in after_skipped[-1:])]
    if layout[-1] == segment(REST, layout[-1].literal):  # Closing braces may be in a value too.
        layout[-1] = segment(REST, "")
    return type(entry), tuple(layout), [*needed]


def _names(keys: Keys) -> Iterator[str]:
    for key, inner in keys.items():
        if inner is None:
            yield key
        elif key != "headers":
            yield from _names(inner)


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
        elif isinstance(value, dict) and key in _GROUPS:
            named = _flattened(value) | named
        elif isinstance(value, dict) and key == "headers":
            named |= _headers(value)
    return named


def _headers(headers: dict[str, Any]) -> dict[str, str]:
    named = {"referrer": ""}  # Headers are logged, so a missing one was not sent.
    for name, sent in headers.items():
        if name in _HEADERS:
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
