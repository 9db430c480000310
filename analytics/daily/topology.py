"""The topology that a build is given."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import polars as pl

from analytics.own_topology.pages import site_pages
from analytics.own_topology.saving import save
from analytics.sessionizer.uris import decode
from analytics.traffic.models import Site

# This site's is kept this many times as long as it took to write.
KEPT_FOR = 200


def for_build(site: Site, requested: Iterable[str], folder: Path) -> Path | None:
    whole = site.topology
    if not site.is_own:
        return whole if whole.is_dir() else None
    _refresh(whole)
    return _narrowed(whole, [decode(path) for path in requested], folder / "topology")


def _refresh(whole: Path) -> None:
    timing = whole / "seconds"
    with suppress(FileNotFoundError, ValueError):
        if time.time() < timing.stat().st_mtime + KEPT_FOR * float(timing.read_text()):
            return
    began = time.monotonic()
    save(site_pages(), whole, "parquet")
    timing.write_text(str(time.monotonic() - began))


def _narrowed(whole: Path, pages: list[str], folder: Path) -> Path:
    """To the pages that were opened, so that a quiet day stays cheap in a large shop."""
    folder.mkdir()
    wanted = pl.Series(pages, dtype=pl.String).implode()
    for table, columns in (("pages", ["page"]), ("links", ["source", "target"])):
        rows = pl.scan_parquet(whole / f"{table}.parquet", glob=False)
        rows = rows.filter(pl.col(column).is_in(wanted) for column in columns)
        rows.sink_parquet(folder / f"{table}.parquet")
    return folder
