"""What every log format provides."""

from enum import StrEnum
from typing import Protocol

import polars as pl


class Rejection(StrEnum):
    """Why a line could not be read."""

    BLANK = "blank_line"
    TOO_LONG = "line_too_long"
    CUT_OFF = "cut_off"
    BAD_REQUEST = "bad_request"
    BAD_TIME = "bad_time"
    UNRECOGNISED = "unrecognised"
    DIRECTIVE = "directive"  # Not a fault, so it is counted as filtered.


# Null stands for a field that is blank or that the format lacks, except where noted.
RECORD = pl.Schema(
    {
        "line": pl.Int64,
        "rejection": pl.String,  # When set, only `line` has a meaning.
        "host": pl.String,
        "client": pl.String,  # An address or host name, with or without a port.
        "user": pl.String,
        "time": pl.Int64,  # Microseconds since the epoch.
        "method": pl.String,
        "target": pl.String,  # As requested: percent-encoded, with its query.
        "status": pl.Int16,
        "referrer": pl.String,  # Null only if the format has no such field.
        "agent": pl.String,
        "not_utf8": pl.Boolean,
    }
)


def unless_blank(field: pl.Expr, *, may_be_quoted: bool = True) -> pl.Expr:
    is_filled = (field != "-") & (field != "")
    return pl.when(is_filled & (field != '""') if may_be_quoted else is_filled).then(field)


class LogFormat(Protocol):
    def parse(self, lines: pl.DataFrame) -> pl.DataFrame:
        """One RECORD, in any order, for each row of `line` (its number) and `text`.

        A further column, `forwarded`, holds X-Forwarded-For.
        """
