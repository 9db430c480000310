"""The sessionizer as a function."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from analytics.sessionizer import alone, values
from analytics.sessionizer.arguments import options_from
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.options import CLEANINGS, METHODS
from analytics.sessionizer.results.summary import Summary
from analytics.sessionizer.stages import OnProgress

if TYPE_CHECKING:
    import polars as pl

FileName = str | os.PathLike[str]


@dataclass(frozen=True)
class Result:
    summary: Summary
    visits: pl.DataFrame = field(repr=False)
    paths: pl.DataFrame = field(repr=False)
    rejected: pl.DataFrame = field(repr=False)
    notices: list[str]  # Files that were skipped, and how the site was chosen.


def sessionize(
    logs: FileName | Iterable[FileName],
    *,
    site: str | None = None,
    out: FileName | None = None,
    topology: FileName | None = None,
    home: str = "/",
    method: str = METHODS[0],
    clean: str = CLEANINGS[0],
    timeout: float | str | timedelta | None = None,
    log_format: str | None = None,
    trusted_proxies: str | Iterable[str] = (),
    keep_query: str | Iterable[str] = (),
    include: str | Iterable[str] = (),
    exclude: str | Iterable[str] = (),
    workers: int | None = None,
    on_progress: OnProgress = lambda *_: None,
) -> Result:
    """Find the visits and paths in web server logs: files, folders or globs.

    The arguments are the options of `bookhall sessionize`. With `out`, its files are kept there
    too, as Parquet. Raises SessionizerError for a fault in the arguments or the logs.
    """
    # Before any stage can, since a stage would limit the caller's Polars to one thread.
    import polars as pl

    proxies = _each("trusted_proxies", values.networks, trusted_proxies)
    arguments = {
        "logs": _each("logs", os.fsdecode, logs),
        "site": _optional("site", values.host, site),
        "topology": _optional("topology", values.path, topology),
        "home": _checked("home", values.page, home),
        "method": _checked("method", values.one_of(METHODS), method),
        "clean": _checked("clean", values.one_of(CLEANINGS), clean),
        "timeout": _optional("timeout", values.minutes, timeout),
        "log_format": _optional("log_format", values.text, log_format),
        "trusted_proxies": [network for networks in proxies for network in networks],
        "keep_query": _each("keep_query", values.text, keep_query),
        "include": _each("include", values.page, include),
        "exclude": _each("exclude", values.page, exclude),
        "workers": _optional("workers", values.workers, workers),
    }
    if not arguments["logs"]:
        raise SessionizerError("logs: name at least one file, folder or glob.")
    notices: list[str] = []
    with TemporaryDirectory(prefix="sessionize-") as scratch:
        folder = _optional("out", values.path, out) or scratch
        with options_from(arguments, notify=notices.append, out=folder) as options:
            summary = alone.sessionize(options, on_progress)
        visits, paths, rejected = (
            pl.read_parquet(Path(folder, f"{table}.parquet"), glob=False)
            for table in ("visits", "paths", "rejected")
        )
    return Result(summary, visits, paths, rejected, notices)


def _checked(name: str, check: Callable[[Any], Any], value: object) -> Any:
    try:
        return check(value)
    except (ValueError, TypeError) as error:
        raise SessionizerError(f"{name}: {error}.") from None


def _optional(name: str, check: Callable[[Any], Any], value: object) -> Any:
    return None if value is None else _checked(name, check, value)


def _each(name: str, check: Callable[[Any], Any], given: object) -> list[Any]:
    several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return [_checked(name, check, value) for value in several]
