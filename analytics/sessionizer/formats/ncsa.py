"""Common and combined logs.

Ordinary lines are cut at their quotes, a whole column at a time. Any line for which that is
not certain to be right goes to `ncsa_line`, which defines the format.
"""

from dataclasses import dataclass

import polars as pl

from analytics.sessionizer.formats.base import Rejection, unless_blank
from analytics.sessionizer.formats.ncsa_line import (
    ADDRESS,
    CLIENT_THEN_HOST,
    ENDPOINT,
    ORDINARY_REQUEST,
    ORDINARY_RESULT,
    ORDINARY_WHO,
    STAMP,
    Fields,
    read_line,
)
from analytics.sessionizer.formats.times import common_instants

_FIELDS = pl.Schema(dict.fromkeys(Fields._fields, pl.String) | {"not_utf8": pl.Boolean})
_PIECES = ("head", "request", "result", "referrer", "gap", "agent", "extra")
_STAMP_LENGTH = len("01/Jan/2000:00:00:00 +0000")

_text = pl.col("text")
_head, _request, _result, _referrer, _gap, _agent, _extra = map(pl.col, _PIECES)

_NAMES_HOST = _head.str.contains(rf"^{ENDPOINT} [0-9A-Za-z_:\[](?:{ADDRESS})? - [^\[]")
_IS_COMMON = _referrer.is_null() & _result.str.contains(f"{ORDINARY_RESULT}(?: |$)")
_IS_COMBINED = (
    _result.str.contains(f"{ORDINARY_RESULT} $")
    & (_gap == " ")
    & ((_extra == "") | _extra.str.starts_with(" "))
)
_IS_ORDINARY = (
    ~_text.str.contains(r"[\\\r]")
    & _head.str.contains(rf"^{ORDINARY_WHO} \[{STAMP}\] $")
    & _request.str.contains(ORDINARY_REQUEST)
    & (_IS_COMMON | _IS_COMBINED)
).fill_null(False)

_ADDRESS = r"(?:[0-9]{1,3}(?:\.[0-9]{1,3}){3}|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]+)"
_CHAIN = rf'(?:[^"]*,)? *{_ADDRESS}'
# Which extra field is X-Forwarded-For. An address with a port is likelier an upstream server's.
_FORWARDED = (
    r'(?i)(?:xff|forwarded[_-]?for)[=:] ?"([^"]*)"',
    r'(?i)(?:xff|forwarded[_-]?for)=((?:[^ ,"]+, ?)*[^ ,"]+)',
    rf'^\s+"((?:[^"]*,)? *\[?{_ADDRESS}\]?(?::[0-9]+)?)"',
    rf'^\s+((?:[^ ,"]+, ?)*{_ADDRESS})(?:\s|$)',
    rf'\s"({_CHAIN})"',
)


@dataclass(frozen=True)
class Ncsa:
    finds_forwarded: bool = False

    def parse(self, lines: pl.DataFrame) -> pl.DataFrame:
        pieces = _text.str.splitn('"', len(_PIECES)).struct.rename_fields(_PIECES)
        cut = _with_host_apart(lines.with_columns(pieces=pieces).unnest("pieces"))
        ordinary = cut.select(_IS_ORDINARY).to_series()
        fields = _read_ordinary(cut.filter(ordinary))
        if not ordinary.all():
            fields = pl.concat([fields, _read_odd(lines.filter(~ordinary))], how="diagonal")
        if self.finds_forwarded:
            hops = [pl.col("hops")] if "hops" in fields.columns else []
            found = (_extra.str.extract(pattern) for pattern in _FORWARDED)
            fields = fields.with_columns(forwarded=pl.coalesce(*hops, *found))
        return _typed(fields)


def _with_host_apart(cut: pl.DataFrame) -> pl.DataFrame:
    named = cut.select(_NAMES_HOST).to_series()
    if not named.any():
        return cut.with_columns(host=pl.lit(None, pl.String))
    named &= ~cut["head"].str.contains(f"^{CLIENT_THEN_HOST}")
    words = _head.str.splitn(" ", 2)
    return cut.with_columns(
        host=pl.when(named).then(words.struct[0]),
        head=pl.when(named).then(words.struct[1]).otherwise(_head),
    )


def _read_ordinary(cut: pl.DataFrame) -> pl.DataFrame:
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


def _read_odd(lines: pl.DataFrame) -> pl.DataFrame:
    fields = [read_line(text) for text in lines["text"]]
    return pl.DataFrame(fields, schema=_FIELDS, orient="row").with_columns(lines["line"])


def _typed(fields: pl.DataFrame) -> pl.DataFrame:
    bad_time = pl.when(pl.col("time").is_null()).then(pl.lit(Rejection.BAD_TIME.value))
    return fields.with_columns(time=common_instants(pl.col("stamp"))).with_columns(
        pl.col("rejection").fill_null(bad_time),
        pl.col("status").cast(pl.Int16),
        unless_blank(pl.col("user").str.strip_chars(" ")),
        unless_blank(pl.col("agent")),
    )
