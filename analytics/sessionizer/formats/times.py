"""Times, however servers spell them, as microseconds since the epoch. No zone means UTC."""

import polars as pl

_END_OF_9999 = 253_402_300_800 * 10**6
_EPOCH = r"^[0-9]{9,19}(?:\.[0-9]+)?(?:[eE]\+?[0-9]{1,2})?$"
_SPELLINGS = {
    r"^[0-9]{2}/[A-Za-z]{3}/[0-9]{4}:.* [+-]": "%d/%b/%Y:%H:%M:%S%.f %z",
    r"^[0-9]{2}/[A-Za-z]{3}/[0-9]{4}:[^ ]*$": "%d/%b/%Y:%H:%M:%S%.f",
    r"^[0-9]{4}-[0-9-]{5}T[0-9:.]+ ?[Z+-]": "%Y-%m-%dT%H:%M:%S%.f%#z",
    r"^[0-9]{4}-[0-9-]{5}T[0-9:.]+$": "%Y-%m-%dT%H:%M:%S%.f",
    r"^[0-9]{4}-[0-9-]{5} [0-9:.]+ ?[Z+-]": "%Y-%m-%d %H:%M:%S%.f%#z",
    r"^[0-9]{4}-[0-9-]{5} [0-9:.]+$": "%Y-%m-%d %H:%M:%S%.f",
    r"^[0-9]{4}/[0-9/]{5} ": "%Y/%m/%d %H:%M:%S%.f",
}


def instants(stamps: pl.Series, spelling: str | None = None) -> pl.Series:
    """Null for what is not a time. `spelling` is a strftime format, where one is known."""
    times = _parsed(stamps, spelling) if spelling else _guessed(stamps.str.strip_chars("[] "))
    return pl.select(_in_range(pl.lit(times)))[:, 0]


def common_instants(stamps: pl.Expr) -> pl.Expr:
    """As `instants`, for the common log's spelling."""
    times = stamps.str.to_datetime("%d/%b/%Y:%H:%M:%S %z", time_unit="us", strict=False)
    return _in_range(times.dt.epoch("us"))


def _in_range(times: pl.Expr) -> pl.Expr:
    # Names `times` once, as `when` would have them parsed twice.
    return times.clip(-1, _END_OF_9999).replace([-1, _END_OF_9999], None)


def _guessed(stamps: pl.Series) -> pl.Series:
    times = pl.repeat(None, len(stamps), dtype=pl.Int64, eager=True)
    for shape, spelling in (*_SPELLINGS.items(), (_EPOCH, None)):
        rows = stamps.str.contains(shape).arg_true()
        if len(rows):
            alike = stamps.gather(rows)
            times.scatter(rows, _parsed(alike, spelling) if spelling else _since_epoch(alike))
        if len(rows) == len(stamps):
            break
    return times


def _parsed(stamps: pl.Series, spelling: str) -> pl.Series:
    return stamps.str.to_datetime(spelling, time_unit="us", strict=False).dt.epoch("us")


def _since_epoch(stamps: pl.Series) -> pl.Series:
    """Seconds, or thousandths, millionths or billionths of one: the size tells which."""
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
    return pl.select(microseconds.round().cast(pl.Int64, strict=False))[:, 0]
