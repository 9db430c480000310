"""Columns of text, named by their roles, to records."""

import polars as pl

from analytics.sessionizer.formats import times
from analytics.sessionizer.formats.base import Rejection, unless_blank
from analytics.sessionizer.formats.ncsa_line import ADDRESS
from analytics.sessionizer.formats.roles import ROLES

_METHOD = "[A-Z_-]+"
# How `line_batches` and the readers leave a byte that is not UTF-8.
_STRAY_BYTE = r"\\x([89a-f][0-9a-f])"

_host, _client, _forwarded = pl.col("host"), pl.col("client"), pl.col("forwarded")
_request, _target, _query = pl.col("request"), pl.col("target"), pl.col("query")


def assemble(fields: pl.DataFrame, time_spelling: str | None = None) -> pl.DataFrame:
    """RECORDs and `forwarded`, from `line`, `rejection` and the roles that the format has.

    A format with no method or no status is taken to log only pages that were served.
    """
    if "status" not in fields.columns:
        fields = fields.with_columns(status=pl.lit("200"))
    fields = fields.with_columns(
        pl.lit(None, pl.String).alias(name) for name in ROLES if name not in fields.columns
    )
    fields = fields.with_columns(pl.col("user").str.strip_chars(" "))
    fields = fields.with_columns(unless_blank(pl.col(name)) for name in ROLES if name != "referrer")
    fields = _with_client(_with_request(fields))
    status = pl.col("status").str.strip_suffix(".0")
    texts = pl.col("user", "target", "referrer", "agent")
    fields = fields.with_columns(
        time=times.instants(fields.select(_stamp())[:, 0], time_spelling),
        status=pl.when(status.str.contains("^[0-9]{1,3}$")).then(status),
        # nginx's catch-all server is named `_`, which says nothing of the host.
        host=pl.when(_host != "_").then(_host),
        not_utf8=pl.any_horizontal(texts.str.contains(_STRAY_BYTE)).fill_null(False),
    )
    if fields["not_utf8"].any():
        urls = pl.col("target", "referrer")
        fields = fields.with_columns(urls.str.replace_all(_STRAY_BYTE, "%${1}"))
    return fields.with_columns(
        pl.col("status").cast(pl.Int16), pl.col("rejection").fill_null(_rejection())
    )


def trimmed(text: pl.Expr) -> pl.Expr:
    """Joining files leaves byte-order marks inside, and rotating by truncation leaves NULs."""
    return text.str.strip_chars_start("\ufeff\0 \t").str.strip_chars_end("\r")


def because(reason: Rejection) -> pl.Expr:
    return pl.lit(reason.value)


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
    is_apart = _query.is_not_null() & ~target.str.contains("?", literal=True)
    whole = pl.when(is_apart).then(target + "?" + _query.str.strip_prefix("?")).otherwise(target)
    return fields.with_columns(
        method=pl.when(is_line).then(parts.struct[0]).otherwise(pl.col("method").fill_null("GET")),
        target=pl.when(is_line).then(parts.struct[1]).otherwise(whole),
    )


def _with_client(fields: pl.DataFrame) -> pl.DataFrame:
    """Where the client is a chain of addresses, only the last is known not to be made up."""
    fields = fields.with_columns(client=pl.coalesce(_client, _forwarded))
    if not fields["client"].str.contains(",", literal=True).any():
        return fields
    is_chain = _client.str.contains(",", literal=True)
    return fields.with_columns(
        client=_client.str.replace(r"(?s)^.*, *", ""),
        forwarded=pl.when(is_chain).then(_client).otherwise(_forwarded),
    )


def _rejection() -> pl.Expr:
    is_someone = _client.str.contains(f"^{ADDRESS}$").fill_null(pl.col("user").is_not_null())
    return (
        pl.when(~is_someone | pl.col("status").is_null())
        .then(because(Rejection.UNRECOGNISED))
        .when(_target.is_null() | ~pl.col("method").str.contains(f"^{_METHOD}$"))
        .then(because(Rejection.BAD_REQUEST))
        .when(pl.col("time").is_null())
        .then(because(Rejection.BAD_TIME))
    )
