"""Reads a file of true paths."""

from pathlib import Path

import polars as pl

from analytics.sessionizer import pages
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.site.tables import open_table

_TIMES = ("start", "end")
_TIME_FORMATS = ("%Y-%m-%d %H:%M:%S%.f%#z", "%Y-%m-%d %H:%M:%S%.f")


def read_truth(file: Path, site: str) -> pl.DataFrame:
    """`visitor` and `path`; `visit` if the file has it, and then `start` and `end` likewise."""
    with open_table(file, ("visitor", "path"), optional=("visit", *_TIMES)) as table:
        truth = table.collect()
    if not {"visit", *_TIMES} <= set(truth.columns):
        truth = truth.drop(_TIMES, strict=False)
    if truth.is_empty():
        raise SessionizerError(f"{file} has no paths.")
    for column in truth:
        for row in truth.filter(column.is_null()).head(1).rows():
            cells = ", ".join(filter(None, row))
            raise SessionizerError(f"{file} has a row with no {column.name}: {cells[:80]!r}.")
    if "visit" in truth.columns:  # A spreadsheet may write the same visit as 1 and as 1.0.
        truth = truth.with_columns(pl.col("visit").str.replace(r"^([0-9]+)\.0$", "$1"))
    times = [_instants(column, file) for column in truth if column.name in _TIMES]
    return truth.with_columns(*times, _paths(truth["path"], site, file))


def _paths(written: pl.Series, site: str, file: Path) -> pl.Series:
    """With each page as a path on the site, though it may have been given as a URL."""
    steps = written.str.split("|").to_frame("page").with_row_index("row").explode("page")
    targets = pages.request_targets(steps["page"].str.strip_chars(), site)
    for page in steps["page"].filter(targets.is_null()).head(1):
        raise SessionizerError(
            f"{file} has the page {page[:80]!r}, which is neither a path such as /about "
            f"nor a URL on {site}. Join a path's pages with |."
        )
    rows = steps.with_columns(path=targets).group_by("row", maintain_order=True)
    return rows.agg(pl.col("path").str.join("|"))["path"]


def _instants(written: pl.Series, file: Path) -> pl.Series:
    text = pl.lit(written).str.to_uppercase().str.replace("T", " ")
    readings = (
        text.str.to_datetime(form, time_unit="us", time_zone="UTC", strict=False)
        for form in _TIME_FORMATS
    )
    instants = pl.select(pl.coalesce(readings).alias(written.name)).to_series()
    for value in written.filter(instants.is_null()).head(1):
        raise SessionizerError(
            f"{file} has the {written.name} {value[:80]!r}. "
            "Write times as 2024-03-01T12:00:00Z, or leave out the start and end columns."
        )
    return instants
