"""An import's files, read through once. Whatever imports this loads Polars."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import polars as pl

from analytics.intake import identity, limits, sifting
from analytics.intake.ledger import Extent
from analytics.intake.spill import Spill
from analytics.sessionizer import planner, sampler
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.hits import SECOND
from analytics.sessionizer.options import UNKNOWN_SITE, Options
from analytics.sessionizer.topology import index_topology
from analytics.sessionizer.workspace import Workspace


def find_site(options: Options) -> tuple[Options, list[str]]:
    """Options that name the site, and notices on settings that look wrong."""
    sample = sampler.sample_requests(options)
    notices = list(sampler.format_warnings(sample, options))
    if options.site != UNKNOWN_SITE:
        return options, [*sampler.site_warnings(sample, options.site), *notices]
    if not planner.detect_logs(options):
        raise SessionizerError("There is nothing to import: every file is empty.")
    site, _how = sampler.choose_site(sample)
    if site == UNKNOWN_SITE or len(site) > limits.MAX_HOST_LENGTH:
        raise SessionizerError("Give --site: these logs name no site and no referrer.")
    return replace(options, site=site), notices


def check_topology(folder: Path, options: Options, scratch: Path) -> None:
    """A topology that cannot be read would fail every later build."""
    for table in folder.glob("*.parquet"):
        try:
            rows = pl.scan_parquet(table, glob=False).select(pl.len()).collect().item()
        except pl.exceptions.PolarsError as error:
            raise SessionizerError(f"The topology's {table.name} is damaged.") from error
        if rows > limits.MAX_TOPOLOGY_ROWS:
            raise SessionizerError(f"{table.name} has over {limits.MAX_TOPOLOGY_ROWS:,} rows.")
    index_topology(replace(options, topology=str(folder)), Workspace(scratch))


def read(
    options: Options, spill: Spill, account: sifting.Account, on_progress: Callable[[float], None]
) -> list[Extent]:
    """Fills the spill, and gives each file's extent, by its number there."""
    logs = planner.detect_logs(options)
    total, done, unpacked_before = sum(log.source.size for log in logs), 0, 0
    extents = []
    for number, log in enumerate(logs):
        expansion = planner.TYPICAL_EXPANSION if log.source.compressed else 1
        edges: list[int] = []
        unpacked = 0
        for records, unpacked in identity.records_in(log, options):
            times = records["time"].filter(records["rejection"].is_null())
            if len(times):
                edges = [edges[0] if edges else times[0] // SECOND, times[-1] // SECOND]
            spill.add(sifting.page_views(records, options, account, log.source.path), number)
            _check_size(account.lines, unpacked_before + unpacked)
            on_progress((done + min(unpacked / expansion, log.source.size)) / total)
        extents.append(Extent(*edges or (0, 0)))
        done += log.source.size
        unpacked_before += unpacked
    return extents


def _check_size(lines: int, unpacked: int) -> None:
    if lines > limits.MAX_LINES or unpacked > limits.MAX_UNPACKED_BYTES:
        raise SessionizerError(
            f"One import takes at most {limits.MAX_LINES:,} lines and "
            f"{limits.MAX_UNPACKED_BYTES >> 30} GiB unpacked. Import fewer logs at once."
        )
