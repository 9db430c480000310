"""A JSON object on each line, as nginx, Caddy and Traefik write.

Flat lines that have the same keys as the one before are read a column at a time. The others go
to `json_line`, which defines the format.
"""

import json
import re
from dataclasses import dataclass

import polars as pl

from analytics.sessionizer.formats import json_line, roles
from analytics.sessionizer.formats.assembly import assemble, trimmed

_FIELDS = pl.Schema(dict.fromkeys(("rejection", *roles.ROLES), pl.String))
_SHAPES_TRIED = 4
_MAX_KEYS = 64
_PLAIN_KEY = re.compile(r"[A-Za-z0-9_@.() -]{1,64}")
_STRING = r'[^"\\]*'
_NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?"


@dataclass(frozen=True)
class JsonLines:
    # Whether a line with no key for it had no referrer. Traefik leaves out what was not sent.
    logs_referrers: bool

    def parse(self, lines: pl.DataFrame) -> pl.DataFrame:
        lines = lines.with_columns(trimmed(pl.col("text")))
        read = []
        for attempt in range(_SHAPES_TRIED):
            if attempt < lines.height and (shape := _shape_of(lines["text"][attempt])):
                fits = lines["text"].str.contains(shape)
                values = pl.col("text").str.extract_groups(shape).struct.unnest()
                read.append(lines.filter(fits).select("line", values))
                lines = lines.filter(~fits)
        fields = pl.concat([_read_odd(lines), *read], how="diagonal")
        if self.logs_referrers:
            fields = fields.with_columns(pl.col("referrer").fill_null(""))
        return assemble(fields)


def _shape_of(text: str) -> str | None:
    """A pattern for lines with the same keys and no escapes, with a group for each role."""
    try:
        entry = json.loads(text)
    except (ValueError, RecursionError):
        return None
    if not isinstance(entry, dict) or len(entry) > _MAX_KEYS:
        return None
    role_at = {at: role for role, at in roles.positions(tuple(entry)).items()}
    if roles.lacking(role_at.values()):
        return None
    members = []
    for at, (key, value) in enumerate(entry.items()):
        if not _PLAIN_KEY.fullmatch(key) or type(value) not in (str, int, float):
            return None
        quote, pattern = ('"', _STRING) if isinstance(value, str) else ("", _NUMBER)
        group = f"(?P<{role_at[at]}>{pattern})" if at in role_at else pattern
        members.append(f'"{pl.escape_regex(key)}" *: *{quote}{group}{quote}')
    return rf"^\{{ *{' *, *'.join(members)} *\}}$"


def _read_odd(lines: pl.DataFrame) -> pl.DataFrame:
    fields = [json_line.read_line(text) for text in lines["text"]]
    return pl.DataFrame(fields, schema=_FIELDS).with_columns(lines["line"])
