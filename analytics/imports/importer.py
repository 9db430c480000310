"""Reads an import's files, and stages what they add to the site. It loads Polars."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from analytics.imports.dedup import DayBuckets, Staging, TimeRange
from analytics.imports.lines import LineCounts, filter_page_views
from analytics.imports.models import EXPIRED, MAX_HOST_LENGTH, LogImport
from analytics.logs.files import TOPOLOGY_FOLDER, log_folder
from analytics.sessionizer import planner, sampler, sources
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.formats import registry
from analytics.sessionizer.formats.base import Rejection
from analytics.sessionizer.formats.registry import Log
from analytics.sessionizer.hits import SECOND
from analytics.sessionizer.inputs import Notify, page_parameters
from analytics.sessionizer.options import MEBIBYTE, UNKNOWN_SITE, Options
from analytics.sessionizer.topology import index_topology
from analytics.sessionizer.workspace import Workspace
from analytics.visits.models import Day
from core.jobs import JobStatus

# What one import may hold. The sessionizer's limits on lines and archives apply too.
MAX_LINES = 100_000_000
MAX_UNPACKED_BYTES = 32 * 1024**3
MAX_TOPOLOGY_ROWS = 20_000_000

BLOCK_BYTES = 8 * MEBIBYTE
BATCH_LINES = 40_000  # About a block of ordinary lines.
_NEIGHBOURS = 50
_READING_PERCENT = 80


class Importer:
    """One attempt at an import: `read`, then `stage`. Both raise SessionizerError or LeaseLost."""

    def __init__(self, job: LogImport, on_percent: Callable[[int], object]) -> None:
        self._job, self._on_percent = job, on_percent
        self._topology = job.folder / TOPOLOGY_FOLDER
        self._counts = LineCounts()
        self._time_ranges: list[TimeRange] = []  # By the number of the file.
        self._options, notices = _find_site(
            Options(
                logs=tuple(job.files),
                site=job.host or UNKNOWN_SITE,
                out="",
                log_format=job.log_format or None,
                trusted_proxies=tuple(job.trusted_proxies),
                exclude=tuple(job.exclude),
            )
        )
        job.host = self._options.site
        self._options = replace(self._options, keep_query=_kept_query(job, notices.append))
        job.keep_query = list(self._options.keep_query)
        earlier = LogImport.objects.filter(host=job.host, status=JobStatus.DONE, undoes=None)
        self._outdated = [other.pk for other in earlier if other.settings != job.settings]
        job.report(host=job.host, notices=notices, keep_query=self._options.keep_query)
        # Each attempt has its own folder, since a worker that lost its lease may still be writing.
        for lease in range(job.lease + 1):
            shutil.rmtree(job.folder / f"attempt-{lease}", ignore_errors=True)
        self._scratch = job.folder / f"attempt-{job.lease}"
        self._scratch.mkdir()
        self._buckets = DayBuckets(self._scratch / "days", self._options, job.pk)

    def read(self) -> None:
        """Checks the topology, and sorts the logs' page views into days. It needs no lock."""
        if self._topology.is_dir():
            _check_topology(self._topology, self._options, self._scratch)
        logs = planner.detect_logs(self._options)
        total, done, unpacked_before = sum(log.source.size for log in logs), 0, 0
        for number, log in enumerate(logs):
            expansion = sources.TYPICAL_EXPANSION if log.source.compressed else 1
            seconds: list[int] = []
            unpacked = 0
            for records, unpacked in _read_records(log, self._options):
                times = records["time"].filter(records["rejection"].is_null())
                if len(times):
                    seconds = [seconds[0] if seconds else times[0] // SECOND, times[-1] // SECOND]
                views = filter_page_views(records, self._options, self._counts, log)
                self._buckets.add(views, number)
                if self._outdated:
                    self._buckets.note_read(records)
                self._check_size(unpacked_before + unpacked)
                read = done + min(unpacked / expansion, log.source.size)
                self._report(_READING_PERCENT * read / total)
            self._time_ranges.append(TimeRange(*seconds or (0, 0)))
            done += log.source.size
            unpacked_before += unpacked

    def stage(self) -> dict[str, object]:
        """Fills the job's staged folder and returns its results. Call it under `imports_locked`."""
        job, counts, days = self._job, self._counts, sorted(self._buckets.days)
        self._report(_READING_PERCENT)  # Only the holder of the lease may touch that folder.
        staging = _start_staging(job)
        if self._outdated:
            staging.remove(self._outdated, among=self._buckets)
        for done, utc_day in enumerate(days, 1):
            staging.add_day(self._buckets, utc_day, self._time_ranges)
            self._report(_READING_PERCENT + (99 - _READING_PERCENT) * done / len(days))
        staging.finish()
        if self._topology.is_dir():
            shutil.copytree(self._topology, job.staged_folder / TOPOLOGY_FOLDER)
        _fsync_files(job.staged_folder)
        return {
            "progress": 100,
            "new": staging.new,
            "seen": staging.seen,
            "removed": staging.removed,
            "filtered": counts.filtered + Counter({EXPIRED: staging.expired}),
            "rejected": counts.rejected,
            "first_rejected": [(job.files[path], *rest) for path, *rest in counts.first_rejected],
            "first_day": min(staging.days, default=None),
            "last_day": max(staging.days, default=None),
        }

    def _report(self, percent: float) -> None:
        self._job.report(progress=int(percent), lines=self._counts.lines)
        self._on_percent(int(percent))

    def _check_size(self, unpacked: int) -> None:
        if self._counts.lines > MAX_LINES or unpacked > MAX_UNPACKED_BYTES:
            raise SessionizerError(
                f"One import takes at most {MAX_LINES:,} lines and "
                f"{MAX_UNPACKED_BYTES >> 30} GiB unpacked. Import fewer logs at once."
            )


def stage_undoing(job: LogImport, undone: int) -> dict[str, object]:
    """As `Importer.stage`, for a job that takes another's lines out."""
    (staging := _start_staging(job)).remove([undone])
    _fsync_files(job.staged_folder)
    return {"progress": 100, "removed": staging.removed}


def _start_staging(job: LogImport) -> Staging:
    shutil.rmtree(job.staged_folder, ignore_errors=True)
    expired = Day.objects.filter(site__host=job.host, has_visits=False)
    return Staging(job.staged_folder, log_folder(job.host), {day.day for day in expired})


def _kept_query(job: LogImport, notify: Notify) -> tuple[str, ...]:
    """If none is named, as last time, or else as `sessionize` would choose."""
    done = LogImport.objects.filter(host=job.host, status=JobStatus.DONE, undoes=None)
    named = job.keep_query or done.order_by("pk").values_list("keep_query", flat=True).last()
    return tuple(named or page_parameters([*job.files], notify))


def _find_site(options: Options) -> tuple[Options, list[str]]:
    """Options that name the site, and notices on settings that look wrong."""
    sample = sampler.sample_requests(options)
    notices = list(sampler.format_warnings(sample, options))
    if options.site != UNKNOWN_SITE:
        return options, [*sampler.site_warnings(sample, options.site), *notices]
    if not planner.detect_logs(options):
        raise SessionizerError("There is nothing to import: every file is empty.")
    site, _how = sampler.choose_site(sample)
    if site == UNKNOWN_SITE or len(site) > MAX_HOST_LENGTH:
        raise SessionizerError("Give --site: these logs name no site and no referrer.")
    return replace(options, site=site), notices


def _check_topology(folder: Path, options: Options, scratch: Path) -> None:
    """A topology that cannot be read would fail every later build."""
    for table in folder.glob("*.parquet"):
        try:
            rows = pl.scan_parquet(table, glob=False).select(pl.len()).collect().item()
        except pl.exceptions.PolarsError as error:
            raise SessionizerError(f"The topology's {table.name} is damaged.") from error
        if rows > MAX_TOPOLOGY_ROWS:
            raise SessionizerError(f"{table.name} has over {MAX_TOPOLOGY_ROWS:,} rows.")
    index_topology(replace(options, topology=str(folder)), Workspace(scratch))


def _read_records(log: Log, options: Options) -> Iterator[tuple[pl.DataFrame, int]]:
    """Batches of records with their `raw` text, each with the number of bytes unpacked so far."""
    reader = registry.make_parser(log.log_format, options)
    first_line, unpacked, rejected = 1, 0, 0
    neighbours: list[str] = []
    for block in sources.read_blocks(log.source, block_bytes=BLOCK_BYTES):
        unpacked += len(block)
        last_line = first_line + block.count(b"\n")  # Exists only if it has no line break.
        for lines in registry.line_batches(block, first_line, BATCH_LINES):
            records = registry.read_records(lines, reader).with_columns(raw=lines["text"])
            if log.log_format == registry.NCSA:
                is_last = pl.col("line") == last_line
                read = records.select("line", "raw").filter(records["rejection"].is_null())
                neighbours = [*neighbours, *read.filter(~is_last)["raw"].tail(_NEIGHBOURS)]
                neighbours = neighbours[-_NEIGHBOURS:]
                if any(_is_cut_off(raw, neighbours) for raw in read.filter(is_last)["raw"]):
                    cut = pl.when(is_last).then(pl.lit(Rejection.CUT_OFF.value))
                    records = records.with_columns(pl.col("rejection").fill_null(cut))
            rejected += records["rejection"].count()
            sources.check_readable(log.source, lines["line"][-1], rejected)
            yield records, unpacked
        if not block.endswith(b"\n") and not log.source.compressed and unpacked >= log.source.size:
            return  # The server may finish the line meanwhile, and its rest is no line.
        first_line = last_line + (not block.endswith(b"\n"))


def _is_cut_off(last_line: str, neighbours: list[str]) -> bool:
    """Half a combined line may pass for a common one, but has fewer fields than those before it."""
    if not neighbours:
        return not last_line.rstrip().endswith('"')
    return _shape(last_line) < min(map(_shape, neighbours))


def _shape(raw: str) -> tuple[int, int]:
    pieces = raw.replace("\\\\", "").replace('\\"', "").split('"')
    return len(pieces), len(pieces[-1].split())


def _fsync_files(folder: Path) -> None:
    """So that a power cut cannot leave lines that are counted but empty."""
    for path in folder.rglob("*.*"):
        with path.open("rb") as file:
            os.fsync(file.fileno())
