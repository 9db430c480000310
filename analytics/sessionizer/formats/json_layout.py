"""Gives JSON lines a layout, by rewriting each with the needed keys first and in one order.

    {"size": 5, "uri": "/a", "ts": 17}   becomes   {"uri":"/a","ts":17,"user":null,"size":5}

A line with a key that has not been seen becomes blank, so it is left to `json_lines.parse_line`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import BytesIO
from itertools import islice
from typing import Any

import msgspec
import numpy as np
import polars as pl

from analytics.sessionizer.formats.base import ranked_role, role_positions
from analytics.sessionizer.formats.layout import REST, Layout, segment, split_marked
from analytics.sessionizer.formats.ncsa import QUOTED

# Objects whose keys are read as if they were the line's own.
GROUPS = frozenset({"request", "req", "response", "res", "http", "httpRequest"})
# Only these: a client can send a header of any name, `Status` and `User` included.
HEADERS = frozenset(
    {"referer", "user-agent", "x-forwarded-for", "sec-purpose", "purpose", "sec-fetch-dest"}
)

_SAMPLED_LINES = 20  # From the start of each block, and as many of those that fail.
_MAX_KEYS = 100
_PLAIN_KEY = re.compile(r"[ !#-\[\]-~]{1,100}")
_REWRITE_BYTES = 128 * 1024  # So that the objects stay in the CPU cache.
_VALUE = rf'"{QUOTED}"|[0-9][0-9.eE+-]*'
_HEADER_VALUE = rf'"{QUOTED}"|\["{QUOTED}"\]|null'
_NEEDED, _SKIPPED = "\1", "\2"  # They stand for values in an example line.
_ENCODER = msgspec.json.Encoder()

Keys = dict[str, "Keys | None"]  # An object's keys, with those of the objects that are read too.
KeyPath = tuple[str, ...]


class Rewriter:
    def __init__(
        self, parse_line: Callable[[str], dict[str, str]], *, has_optional_referrer: bool
    ) -> None:
        self._parse_line, self._has_optional_referrer = parse_line, has_optional_referrer
        self._keys: Keys = {}
        self._layout: Layout = ()
        self._needed: dict[KeyPath, str] = {}

    def rewrite(self, block: bytes) -> tuple[bytes, list[Layout]]:
        self._learn_keys(islice(BytesIO(block), _SAMPLED_LINES))
        if not self._keys:
            return block, []
        self._needed = _needed_values(self._keys, self._has_optional_referrer)
        example = _example(self._keys, self._needed)
        self._layout = _layout(example, self._needed)
        decoder, failed = msgspec.json.Decoder[Any](type(example)), list[bytes]()
        lines, rewritten = BytesIO(block), []
        while some := lines.read(_REWRITE_BYTES) + lines.readline():
            rewritten.append(_rewritten(some, decoder, failed))
        self._learn_keys(iter(failed[:: len(failed) // _SAMPLED_LINES + 1]))
        return b"".join(rewritten), [self._layout]

    def _learn_keys(self, lines: Iterator[bytes]) -> None:
        for text in lines:
            with suppress(ValueError, RecursionError):
                if "rejection" not in self._parse_line(text.decode().strip()):
                    _add_keys(self._keys, msgspec.json.decode(text, type=dict))

    def fields(self, marked: pl.Series, unescape: Callable[[str], str]) -> pl.DataFrame:
        """What `parse_line` would find, for marked lines of the latest block."""
        pieces = zip(self._layout, split_marked(marked, self._layout), strict=True)
        values = zip(self._needed, (text for each, text in pieces if each.roles), strict=True)
        by_role = defaultdict(list)
        for path, raw in sorted(values, key=lambda value: _rank(value[0])):
            bare = pl.lit(raw).str.strip_chars("[]").str.strip_prefix('"').str.strip_suffix('"')
            text = pl.select(pl.when(raw != "null").then(bare)).to_series()
            escaped = text.filter(text.str.contains("\\", literal=True)).unique()
            plain = pl.Series([*map(unescape, escaped)], dtype=pl.String)
            by_role[_rank(path)[1]].append(text.replace(escaped, plain))
        if '"headers":{' in "".join(each.literal for each in self._layout):
            by_role["referrer"].append(pl.repeat("", len(marked), eager=True))
        return pl.select(pl.coalesce(texts).alias(role) for role, texts in by_role.items())


def _rewritten(lines: bytes, decoder: "msgspec.json.Decoder[Any]", failed: list[bytes]) -> bytes:
    with suppress(ValueError, RecursionError):
        entries = decoder.decode_lines(lines)
        if _is_one_object_a_line(lines, len(entries)):
            return _ENCODER.encode_lines(entries)
    rewritten = bytearray()
    for text in BytesIO(lines):
        try:
            _ENCODER.encode_into(decoder.decode(text), rewritten, -1)
        except (ValueError, RecursionError):
            failed.append(text)
        rewritten += b"\n"
    return bytes(rewritten)


def _is_one_object_a_line(lines: bytes, objects: int) -> bool:
    data = np.frombuffer(lines, np.uint8)
    ends = np.flatnonzero(data == ord("\n"))
    # No object can go on across a line break that stands between these braces.
    is_between = (data[ends - 1] == ord("}")).all() and (data[ends[:-1] + 1] == ord("{")).all()
    return bool(is_between and len(ends) == objects and lines.endswith(b"\n"))


def _add_keys(keys: Keys, entry: dict[str, Any]) -> None:
    for key, value in entry.items():
        if key not in keys and (len(keys) >= _MAX_KEYS or not _PLAIN_KEY.fullmatch(key)):
            continue
        if not isinstance(value, dict) or (key not in GROUPS and key != "headers"):
            keys.setdefault(key, None)
        elif key == "headers":
            known = dict.fromkeys(name for name in value if name.lower() in HEADERS)
            keys[key] = (keys.get(key) or {}) | known
        else:
            keys[key] = inner = keys.get(key) or {}
            _add_keys(inner, value)


def _paths(keys: Keys, path: KeyPath = ()) -> Iterator[KeyPath]:
    for key, inner in keys.items():
        yield from [(*path, key)] if inner is None else _paths(inner, (*path, key))


def _name(path: KeyPath) -> str:
    return f"http_{path[-1]}" if "headers" in path[:-1] else path[-1]


def _rank(path: KeyPath) -> tuple[int, str]:
    return ranked_role(_name(path))


def _needed_values(keys: Keys, has_optional_referrer: bool) -> dict[KeyPath, str]:
    """The shape of each: the best key for each role, and the headers."""
    flat = sorted((path for path in _paths(keys) if "headers" not in path[:-1]), key=len)
    best = {flat[at] for at in role_positions(tuple(map(_name, flat))).values()}
    # Where another key could stand in for a missing one, the line is left to the parser.
    rivalled = {*role_positions(tuple(_name(path) for path in flat if path not in best))}
    rivalled |= set() if has_optional_referrer else {"referrer"}
    return {
        path: _VALUE + "|null" * (_rank(path)[1] not in rivalled) if path in best else _HEADER_VALUE
        for path in _paths(keys)
        if path in best or path not in flat
    }


def _example(keys: Keys, needed: dict[KeyPath, str], path: KeyPath = ()) -> msgspec.Struct:
    """A line with a sign for each value. Its type keeps values as they were written."""
    fields: dict[str, tuple[Any, Any]] = {}  # Each key's type, and its value in the example.
    for key, inner in keys.items():
        if inner is not None:
            value = _example(inner, needed, (*path, key))
            fields[key] = type(value), value
        elif (*path, key) in needed:
            fields[key] = msgspec.Raw, msgspec.Raw(_NEEDED)
    for key in (key for key in keys if key not in fields):
        may_be_group = key in GROUPS or key == "headers"  # If it becomes one, decoding must fail.
        fields[key] = str | None if may_be_group else msgspec.Raw, msgspec.Raw(_SKIPPED)
    # A client can send any header, so of those only the ones that matter may not be new.
    is_headers = path[-1:] == ("headers",)
    for key in sorted(_usual_spellings() - keys.keys()) if is_headers else []:
        fields[key] = None | msgspec.UnsetType, msgspec.UNSET
    kind = msgspec.defstruct(
        "Entry",
        [
            (f"f{n}", kind, v if v is msgspec.UNSET else None)
            for n, (kind, v) in enumerate(fields.values())
        ],
        rename={f"f{n}": key for n, key in enumerate(fields)},
        forbid_unknown_fields=not is_headers,
        gc=False,
    )
    return kind(*(value for _kind, value in fields.values()))


def _usual_spellings() -> set[str]:
    return {
        spell(name)
        for name in HEADERS
        for spell in (str.lower, str.title, str.capitalize, str.upper)
    }


def _layout(example: msgspec.Struct, needed: dict[KeyPath, str]) -> Layout:
    values = [
        segment("", ""),
        *(segment(shape, "", _rank(path)[1]) for path, shape in needed.items()),
    ]
    layout = []
    for value, after in zip(values, _ENCODER.encode(example).decode().split(_NEEDED), strict=True):
        literal, *after_skipped = after.split(_SKIPPED)
        layout += [value._replace(literal=literal), *(segment(REST, a) for a in after_skipped[-1:])]
    if layout[-1].shape == REST:  # The closing braces may be in a value too.
        layout[-1] = segment(REST, "")
    return tuple(layout)
