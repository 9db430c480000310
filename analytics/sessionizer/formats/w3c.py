"""The W3C extended format, as IIS and CloudFront write it: `#Fields` names the columns."""

import re
from urllib.parse import unquote

import polars as pl

from analytics.sessionizer.formats.base import (
    Rejection,
    build_records,
    missing_field,
    rejected_as,
    role_positions,
    trim_line,
)
from analytics.sessionizer.formats.layout import WORD, Layout, segment
from analytics.sessionizer.sources import MAX_LINE_BYTES

FIELDS_MARK = "#Fields:"

_FIELDS_LINE = re.compile(rb"\n(?:\xef\xbb\xbf|[\0 \t])*+#Fields:[^\n]*")
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?(?:#[^\n]*\n)+")
_VALUE = r'"(?:[^"]|"")*"(?: +|$)|[^ ]+ *'
_HOST_FIRST = r"^[\w.-]+(?::[0-9]+)?/"
_ENCODED_TWICE = "%25([0-9A-Fa-f]{2})"

_text, _values = pl.col("text"), pl.col("values")


class W3cFormat:
    def __init__(self, fields: str) -> None:
        """`fields` is the directive in force before the first line, if there is one."""
        self._fields = fields

    def parse(self, lines: pl.DataFrame) -> pl.DataFrame:
        lines = lines.with_columns(trim_line(_text))
        directive = pl.when(_text.str.starts_with(FIELDS_MARK)).then(_text)
        lines = lines.with_columns(fields=directive.forward_fill().fill_null(self._fields))
        if lines.is_empty():
            return _read(lines, "")
        self._fields = lines["fields"][-1]
        sections = lines.partition_by("fields")
        return pl.concat([_read(part, part["fields"][0]) for part in sections], how="diagonal")

    def layouts(self, block: bytes) -> tuple[bytes, list[Layout]]:
        """There are none for a block in which the fields change."""
        if header := _HEADER.match(block):
            self._fields = [self._fields, *directives_in(header[0])][-1]
        names = _names(self._fields)
        if not names or set(directives_in(block)) - {self._fields}:
            return block, []
        roles = {at: [role] for role, at in role_positions(names).items()}
        fields = [
            (r'[^\s"]+' if at in roles else WORD, roles.get(at, [])) for at in range(len(names))
        ]
        return block, [
            tuple(
                segment(shape, separator * (number < len(names)), *role)
                for number, (shape, role) in enumerate(fields, start=1)
            )
            for separator in " \t"
        ]


def directives_in(block: bytes) -> list[str]:
    """The `#Fields` lines in a block of whole lines, exactly as `W3cFormat` would see them."""
    if b"#" not in block or FIELDS_MARK.encode() not in block:  # The first is far quicker.
        return []
    lines = (
        line[1:].removesuffix(b"\r").decode(errors="backslashreplace")
        for line in _FIELDS_LINE.findall(b"\n" + block)
    )
    return [line[line.index("#") :] for line in lines if len(line.encode()) <= MAX_LINE_BYTES]


def missing_from_directive(directive: str) -> str | None:
    present = role_positions(_names(directive))
    return missing_field(present) or (None if "date" in present else "date")


def _names(directive: str) -> tuple[str, ...]:
    return tuple(directive.removeprefix(FIELDS_MARK).split())


def _read(lines: pl.DataFrame, directive: str) -> pl.DataFrame:
    names = _names(directive)
    count = _values.list.len()
    rejection = (
        pl.when(_text == "")
        .then(rejected_as(Rejection.BLANK))
        .when(_text.str.starts_with("#"))
        .then(rejected_as(Rejection.DIRECTIVE))
        .when((count < len(names)) & _text.str.contains("^[0-9]"))
        .then(rejected_as(Rejection.CUT_OFF))
        .when(count != len(names))
        .then(rejected_as(Rejection.UNRECOGNISED))
    )
    columns = {
        role: _values.list.get(at, null_on_oob=True) for role, at in role_positions(names).items()
    }
    fields = _with_values(lines).select("line", rejection=rejection, **columns)
    if lines["text"].str.contains('"', literal=True).any():
        fields = fields.with_columns(_unquoted(pl.col(role)).alias(role) for role in columns)
    if "cs-uri" in map(str.lower, names):  # Some write the host in front of the path.
        fields = fields.with_columns(pl.col("target").str.replace(_HOST_FIRST, "http://${0}"))
    from_cloudfront = any(name.startswith("x-edge-") for name in names)
    return build_records(
        cloudfront_decoded(fields) if from_cloudfront else _iis_decoded(fields, names)
    )


def _with_values(lines: pl.DataFrame) -> pl.DataFrame:
    """Values are separated by tabs, or else by spaces, in which case they may be quoted."""
    tabbed = _text.str.strip_chars_end().str.contains("\t", literal=True)
    odd = _text.str.contains(r'"|  |[ \t]$')
    tokens = _text.str.strip_chars_end().str.extract_all(_VALUE)
    return pl.concat(
        lines.filter(rows).with_columns(values=values)
        for rows, values in (
            (tabbed, _text.str.strip_chars_end().str.split("\t")),
            (~tabbed & ~odd, _text.str.split(" ")),
            (~tabbed & odd, tokens.list.eval(pl.element().str.strip_chars_end(" "))),
        )
    )


def _unquoted(value: pl.Expr) -> pl.Expr:
    inside = value.str.slice(1).str.strip_suffix('"').str.replace_all('""', '"', literal=True)
    return pl.when(value.str.contains('^".*"$')).then(inside).otherwise(value)


def _iis_decoded(fields: pl.DataFrame, names: tuple[str, ...]) -> pl.DataFrame:
    """IIS writes a space as a plus sign."""
    if "cs-uri-stem" in map(str.lower, names):
        fields = fields.with_columns(pl.col("target").str.replace_all("+", "%20", literal=True))
    spaced = pl.selectors.by_name("agent", "forwarded", require_all=False)
    return fields.with_columns(spaced.str.replace_all("+", " ", literal=True))


def cloudfront_decoded(fields: pl.DataFrame) -> pl.DataFrame:
    """CloudFront percent-encodes its values, even those that were encoded already."""
    encoded = pl.selectors.by_name("target", "query", "referrer", "agent", require_all=False)
    fields = fields.with_columns(encoded.str.replace_all(_ENCODED_TWICE, "%${1}"))
    for name in {"agent", "forwarded"} & set(fields.columns):
        raw = fields[name].drop_nulls().unique()
        decoded = [unquote(value, errors="backslashreplace") for value in raw]
        fields = fields.with_columns(pl.col(name).replace(raw, pl.Series(decoded, dtype=pl.String)))
    return fields
