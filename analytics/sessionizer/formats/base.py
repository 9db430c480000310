"""What the formats share: the record that they produce, field names, and time parsing."""

import re
from collections.abc import Iterable
from enum import StrEnum
from functools import lru_cache
from typing import Protocol

import polars as pl

from analytics.sessionizer.agents import PREFETCH
from analytics.sessionizer.formats.layout import Layout

ADDRESS = r"[A-Za-z0-9_.:%\[\]-]+"  # A client's address or host name, with any port.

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
        "service": pl.String,  # A proxy's name for the site, in a log that names no host.
        "unseen": pl.String,  # "prefetch" or "side_file", if logged headers say so.
    }
)

# A field's role is what it means. These are its names in nginx, JSON and W3C logs, best first.
_FIELD_NAMES = {
    "host": "x-host-header cs-host http_host RequestHost vhost virtual_host domain host "
    "server_name cs(Host)",
    "client": "client_ip ClientHost remote_addr remote_ip c-ip remote_address remote_host "
    "ClientAddr client_address client ip ip_address src_ip source_ip remote c-dns",
    "forwarded": "http_x_forwarded_for x-forwarded-for cs(X-Forwarded-For) "
    "request_X-Forwarded-For proxy_add_x_forwarded_for forwarded_for xff x_forward_for "
    "http_cf_connecting_ip http_x_real_ip x_real_ip",
    "user": "remote_user ClientUsername cs-username user_id username user auth_user",
    "time": "time_iso8601 time_local StartUTC StartLocal timestamp time ts datetime start_time "
    "local_time time-utc msec",
    "date": "date date-utc date-local",
    "request": "request request_line req",
    "method": "request_method method cs-method http_method verb",
    "target": "request_uri RequestPath cs-uri-stem cs-uri request_url uri url path uri_path",
    "query": "cs-uri-query query_string args query uri_query",
    "status": "status DownstreamStatus sc-status status_code response_status response_code "
    "http_status response code",
    "referrer": "http_referer http_referrer referer referrer request_Referer cs(Referer) "
    "cs(Referrer)",
    "agent": "http_user_agent user_agent request_User-Agent cs(User-Agent) agent ua",
    "service": "RouterName",
    "purpose": "http_sec_purpose http_purpose http_x_moz request_Sec-Purpose cs(Sec-Purpose)",
    "destination": "http_sec_fetch_dest request_Sec-Fetch-Dest cs(Sec-Fetch-Dest)",
}
ROLES = tuple(_FIELD_NAMES)

# Scripts that load a page in place, such as htmx, send "empty".
_PAGE_DESTINATIONS = ["document", "empty", "iframe", "frame"]
_METHOD = "[A-Z_-]+"
# How `line_batches` and the parsers leave a byte that is not UTF-8.
_STRAY_BYTE = r"\\x([89a-f][0-9a-f])"

_host, _client, _forwarded = pl.col("host"), pl.col("client"), pl.col("forwarded")
_request, _target, _query = pl.col("request"), pl.col("target"), pl.col("query")

_END_OF_9999 = 253_402_300_800 * 10**6
_EPOCH = r"^[0-9]{9,19}(?:\.[0-9]+)?(?:[eE]\+?[0-9]{1,2})?$"
_TIME_FORMATS = {
    r"^[0-9]{2}/[A-Za-z]{3}/[0-9]{4}:.* [+-]": "%d/%b/%Y:%H:%M:%S%.f %z",
    r"^[0-9]{2}/[A-Za-z]{3}/[0-9]{4}:[^ ]*$": "%d/%b/%Y:%H:%M:%S%.f",
    r"^[0-9]{4}-[0-9-]{5}T[0-9:.]+ ?[Z+-]": "%Y-%m-%dT%H:%M:%S%.f%#z",
    r"^[0-9]{4}-[0-9-]{5}T[0-9:.]+$": "%Y-%m-%dT%H:%M:%S%.f",
    r"^[0-9]{4}-[0-9-]{5} [0-9:.]+ ?[Z+-]": "%Y-%m-%d %H:%M:%S%.f%#z",
    r"^[0-9]{4}-[0-9-]{5} [0-9:.]+$": "%Y-%m-%d %H:%M:%S%.f",
    r"^[0-9]{4}/[0-9/]{5} ": "%Y/%m/%d %H:%M:%S%.f",
}


class Rejection(StrEnum):
    """Why a line could not be read."""

    BLANK = "blank_line"
    TOO_LONG = "line_too_long"
    CUT_OFF = "cut_off"
    BAD_REQUEST = "bad_request"
    BAD_TIME = "bad_time"
    UNRECOGNISED = "unrecognised"
    DIRECTIVE = "directive"  # Not an error, so it is counted as filtered.


class LogFormat(Protocol):
    def parse(self, lines: pl.DataFrame) -> pl.DataFrame:
        """One RECORD, in any order, for each row of `line` (its number) and `text`.

        A further column, `forwarded`, holds X-Forwarded-For. Lines that the scanner has cut
        also come as `marked`.
        """

    def layouts(self, block: bytes) -> tuple[bytes, list[Layout]]:
        """For the scanner: the block, line for line, and the layouts that its lines may have.

        The lines that `parse` gets next are from this block.
        """


def build_records(fields: pl.DataFrame, time_format: str | None = None) -> pl.DataFrame:
    """Turn text columns named after ROLES, with `line` and `rejection`, into RECORDs.

    The `forwarded` column is kept. A missing method counts as GET, and a missing status as 200.
    """
    if "status" not in fields.columns:
        fields = fields.with_columns(status=pl.lit("200"))
    fields = fields.with_columns(
        pl.lit(None, pl.String).alias(name) for name in ROLES if name not in fields.columns
    )
    fields = fields.with_columns(pl.col("user").str.strip_chars(" "))
    fields = fields.with_columns(
        null_if_blank(pl.col(name)) for name in ROLES if name != "referrer"
    )
    fields = _with_client(_with_request(fields))
    status = pl.col("status").str.strip_suffix(".0")
    texts = pl.col("user", "target", "referrer", "agent")
    fields = fields.with_columns(
        time=parse_times(fields.select(_stamp())[:, 0], time_format),
        status=pl.when(status.str.contains("^[0-9]{1,3}$")).then(status),
        # nginx's catch-all server is named `_`, which says nothing of the host.
        host=pl.when(_host != "_").then(_host),
        service=pl.when(_host.is_null()).then("service"),
        unseen=pl.when(pl.col("purpose").str.contains(PREFETCH))
        .then(pl.lit("prefetch"))
        .when(~pl.col("destination").is_in(_PAGE_DESTINATIONS))
        .then(pl.lit("side_file")),
        not_utf8=pl.any_horizontal(texts.str.contains(_STRAY_BYTE)).fill_null(False),
    )
    if fields["not_utf8"].any():
        urls = pl.col("target", "referrer")
        fields = fields.with_columns(urls.str.replace_all(_STRAY_BYTE, "%${1}"))
    return fields.with_columns(
        pl.col("status").cast(pl.Int16), pl.col("rejection").fill_null(_rejection())
    )


def _stamp() -> pl.Expr:
    time, date = pl.col("time"), pl.col("date")
    is_clock = time.str.contains("^[0-9]{1,2}:")
    return (
        pl.when(is_clock & date.is_not_null())
        .then(date + " " + time)
        .otherwise(pl.coalesce(time, date))
    )


def _with_request(fields: pl.DataFrame) -> pl.DataFrame:
    is_line = _request.str.contains(f"^{_METHOD} [^ ]")
    parts = _request.str.replace(r" HTTP/[0-9.]+$", "").str.splitn(" ", 2)
    # Some logs give the name `request` to the target alone.
    target = pl.coalesce(_target, pl.when(_request.str.starts_with("/")).then(_request))
    has_separate_query = _query.is_not_null() & ~target.str.contains("?", literal=True)
    whole = (
        pl.when(has_separate_query)
        .then(target + "?" + _query.str.strip_prefix("?"))
        .otherwise(target)
    )
    return fields.with_columns(
        method=pl.when(is_line).then(parts.struct[0]).otherwise(pl.col("method").fill_null("GET")),
        target=pl.when(is_line).then(parts.struct[1]).otherwise(whole),
    )


def _with_client(fields: pl.DataFrame) -> pl.DataFrame:
    """Where the client is a chain of addresses, use the last: the others can be forged."""
    fields = fields.with_columns(client=pl.coalesce(_client, _forwarded))
    if not fields["client"].str.contains(",", literal=True).any():
        return fields
    is_chain = _client.str.contains(",", literal=True)
    return fields.with_columns(
        client=_client.str.replace(r"(?s)^.*, *", ""),
        forwarded=pl.when(is_chain).then(_client).otherwise(_forwarded),
    )


def _rejection() -> pl.Expr:
    has_visitor = _client.str.contains(f"^{ADDRESS}$").fill_null(pl.col("user").is_not_null())
    return (
        pl.when(~has_visitor | pl.col("status").is_null())
        .then(rejected_as(Rejection.UNRECOGNISED))
        .when(_target.is_null() | ~pl.col("method").str.contains(f"^{_METHOD}$"))
        .then(rejected_as(Rejection.BAD_REQUEST))
        .when(pl.col("time").is_null())
        .then(rejected_as(Rejection.BAD_TIME))
    )


def null_if_blank(field: pl.Expr, *, may_be_quoted: bool = True) -> pl.Expr:
    is_filled = (field != "-") & (field != "")
    return pl.when(is_filled & (field != '""') if may_be_quoted else is_filled).then(field)


def trim_line(text: pl.Expr) -> pl.Expr:
    """Joining files leaves byte-order marks inside, and rotating by truncation leaves NULs."""
    return text.str.strip_chars_start("\ufeff\0 \t").str.strip_chars_end("\r")


def rejected_as(reason: Rejection) -> pl.Expr:
    return pl.lit(reason.value)


def _normalise_name(name: str) -> str:
    """Without case or punctuation, except that `cs(Host)` is not `cs-host`."""
    return re.sub(r"[^a-z0-9(]", "", name.lower())


_ROLE_BY_NAME = {
    _normalise_name(name): (rank, role)
    for role, names in _FIELD_NAMES.items()
    for rank, name in enumerate(names.split())
}


def ranked_role(name: str) -> tuple[int, str]:
    """How good a known name is for its role, 0 being the best, and that role."""
    return _ROLE_BY_NAME[_normalise_name(name)]


@lru_cache(maxsize=1000)
def role_positions(names: tuple[str, ...]) -> dict[str, int]:
    """For each role found among the field names, the position of the best field."""
    known = sorted(
        (*_ROLE_BY_NAME[normal], position)
        for position, normal in enumerate(map(_normalise_name, names))
        if normal in _ROLE_BY_NAME
    )
    return {role: position for _, role, position in reversed(known)}


def missing_field(roles: Iterable[str]) -> str | None:
    """The first required field that these roles do not cover, worded for a message."""
    needs = {
        "time": {"time", "date"},
        "client's address": {"client", "forwarded", "user"},
        "request": {"request", "target"},
    }
    present = set(roles)
    return next((need for need, any_of in needs.items() if not any_of & present), None)


def parse_times(stamps: pl.Series, time_format: str | None = None) -> pl.Series:
    """Microseconds since the epoch, or null if invalid. A time with no zone is UTC.

    Without a strftime format, each value's format is guessed.
    """
    times = (
        _parse_format(stamps, time_format)
        if time_format
        else _parse_any_format(stamps.str.strip_chars("[] "))
    )
    return pl.select(_in_range(pl.lit(times)))[:, 0]


def parse_common_times(stamps: pl.Expr) -> pl.Expr:
    """Like `parse_times`, for the time format of the common log."""
    times = stamps.str.to_datetime("%d/%b/%Y:%H:%M:%S %z", time_unit="us", strict=False)
    return _in_range(times.dt.epoch("us"))


def _in_range(times: pl.Expr) -> pl.Expr:
    # This uses `times` once. With `when`, Polars would parse them twice.
    return times.clip(-1, _END_OF_9999).replace([-1, _END_OF_9999], None)


def _parse_any_format(stamps: pl.Series) -> pl.Series:
    times = pl.repeat(None, len(stamps), dtype=pl.Int64, eager=True)
    for shape, time_format in (*_TIME_FORMATS.items(), (_EPOCH, None)):
        rows = stamps.str.contains(shape).arg_true()
        if len(rows):
            alike = stamps.gather(rows)
            times.scatter(
                rows, _parse_format(alike, time_format) if time_format else _parse_epoch(alike)
            )
        if len(rows) == len(stamps):
            break
    return times


def _parse_format(stamps: pl.Series, time_format: str) -> pl.Series:
    return stamps.str.to_datetime(time_format, time_unit="us", strict=False).dt.epoch("us")


def _parse_epoch(stamps: pl.Series) -> pl.Series:
    """The magnitude tells seconds from milliseconds, microseconds and nanoseconds."""
    count = pl.lit(stamps).cast(pl.Float64, strict=False)
    microseconds = (
        pl.when(count < 1e11)
        .then(count * 1e6)
        .when(count < 1e14)
        .then(count * 1e3)
        .when(count < 1e17)
        .then(count)
        .otherwise(count / 1e3)
    )
    # Where the digits will do as they are, they are not rounded through a float.
    is_usual = stamps.str.contains(r"^[0-9]{10}(?:\.[0-9]+|(?:[0-9]{3}){0,3})$")
    digits = stamps.str.replace(".", "", literal=True).str.pad_end(16, "0").str.head(16)
    exact = pl.when(is_usual).then(digits.cast(pl.Int64, strict=False))
    return pl.select(exact.otherwise(microseconds.round().cast(pl.Int64, strict=False)))[:, 0]
