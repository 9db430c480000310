"""Finds which of an import's lines are new to a site, and stages the files that add them.

A line is known by its second and a hash of its text. For each UTC day, the site keeps a table of
how often each line has been counted. A line counts as often as the one file that holds it most
often. The exception is a rotation: what one file holds in its last second and another in its first
are separate hits, unless something shows that the two files overlap. Another is a second server: a
known line between two new ones is a coincidence.

Each stored line ends with its hash and its import, so that it can be taken out again.
"""

import gzip
import math
import shutil
from collections.abc import Collection, Iterator, Sequence
from datetime import date, timedelta
from hashlib import blake2b
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analytics.imports.lines import LineFormatter
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.formats.base import trim_line
from analytics.sessionizer.hits import SECOND
from analytics.sessionizer.options import MEBIBYTE, Options
from analytics.sessionizer.workspace import read_json, write_json

MAX_DAYS = 3660  # In one import.
DAY_SECONDS = 24 * 3600
# A busy day is compared in parts of about this many lines, to bound the memory.
PART_LINES = 500_000
COUNTS_FOLDER = "imported"
_DAYS_WRITTEN = f"{COUNTS_FOLDER}/days.json"

ENTRY = np.dtype([("second", "<i8"), ("key", "<u8"), ("file", "<i4"), ("day", "<i4")])
_NOT_A_SEPARATOR = "".join(chr(code) for code in range(33, 127) if chr(code) not in '"|,;}')
COUNTS_SCHEMA = pl.Schema(
    {
        "second": pl.Int64(),
        "key": pl.UInt64(),
        "counted": pl.UInt32(),
        "opening": pl.UInt32(),  # The most that a file has held in its first second,
        "closing": pl.UInt32(),  # and in its last.
        "is_inner": pl.Boolean(),  # Some file holds all of that second, so its count is right.
    }
)
_LINE = ["second", "key"]
_STORED = r"^[^\[]*\[(?P<day>[^:]+):.* key=(?P<key>[0-9]+) import=(?P<job>[0-9]+)\n$"

_second, _held = pl.col("second"), pl.col("held")
_counted, _opening, _closing = pl.col("counted"), pl.col("opening"), pl.col("closing")


class TimeRange(NamedTuple):
    """The seconds of a file's first and last readable lines."""

    first: int
    last: int


def line_keys(raw: pl.Series) -> NDArray[np.uint64]:
    """A hash of each line. It is stored, and Polars' own hash changes between versions.

    A bare last field, such as the size, is left out: nothing shows whether it is whole.
    """
    stems = raw.to_frame("raw").select(
        trim_line(pl.col("raw"))
        .str.strip_chars_end()
        .str.strip_chars_end(_NOT_A_SEPARATOR)
        .str.strip_chars_end()
        .cast(pl.Binary)
    )
    digests = [blake2b(stem, digest_size=8).digest() for stem in stems["raw"].to_list()]
    return np.frombuffer(b"".join(digests), "<u8")


def count_file(
    counts: pl.DataFrame, lines: pl.DataFrame, time_range: TimeRange
) -> tuple[pl.DataFrame, pl.Series]:
    """Adds one file's `second` and `key` to the counts. Also returns each new line's `row`."""
    held = lines.group_by(_LINE).agg(held=pl.len().cast(pl.UInt32))
    twins = _coincidences(counts, lines, time_range)
    # A day may come in thousands of files, each of a few minutes.
    near = _second.is_between(*held.select(first=_second.min(), last=_second.max()).row(0))
    counts, far = counts.filter(near), counts.filter(~near)
    known = held.join(counts, on=_LINE, how="left").with_columns(
        pl.col("counted", "opening", "closing").fill_null(0), pl.col("is_inner").fill_null(False)
    )
    known = _recounted(known, time_range).join(twins, on=_LINE, how="left")
    known = known.with_columns(
        counted=pl.when("is_twin").then(pl.col("before") + _held).otherwise(_counted)
    )
    growth = known.select(*_LINE, "held", gain=_counted - pl.col("before")).filter(
        pl.col("gain") > 0
    )
    lines = lines.join(growth, on=_LINE, maintain_order="left")
    # Identical lines are interchangeable, so any of them will do for the new ones.
    in_part = lines.filter(pl.col("gain") < _held)
    in_part = in_part.filter(pl.int_range(pl.len()).over(_LINE) >= _held - pl.col("gain"))
    new = pl.concat([lines.filter(pl.col("gain") >= _held), in_part])["row"]
    others = counts.join(held, on=_LINE, how="anti")
    return pl.concat([far, others, known.select(COUNTS_SCHEMA.names()).cast(COUNTS_SCHEMA)]), new


def _coincidences(counts: pl.DataFrame, lines: pl.DataFrame, time_range: TimeRange) -> pl.DataFrame:
    """The known lines whose neighbours in this file are new. An overlap is a run of known lines."""
    marked = lines.select(_LINE).join(
        counts.select(*_LINE, is_known=True), on=_LINE, how="left", maintain_order="left"
    )
    is_known = pl.col("is_known").fill_null(False)
    is_alone = is_known & ~is_known.shift(1, fill_value=True) & ~is_known.shift(-1, fill_value=True)
    is_inner = _second.is_between(*time_range, closed="none")
    return marked.filter(is_alone & is_inner).select(*_LINE, is_twin=True).unique()


def _recounted(known: pl.DataFrame, time_range: TimeRange) -> pl.DataFrame:
    is_first, is_last = _second == time_range.first, _second == time_range.last
    opens, closes = is_first & ~is_last, is_last & ~is_first
    known = known.with_columns(
        before=_counted,
        opening=pl.when(opens).then(pl.max_horizontal(_opening, _held)).otherwise(_opening),
        closing=pl.when(closes).then(pl.max_horizontal(_closing, _held)).otherwise(_closing),
        is_inner=pl.col("is_inner") | ~(is_first | is_last),
    )
    on_both_sides = (_opening > 0) & (_closing > 0)
    # Two different lines that both repeat across the boundary are an overlap, not a coincidence.
    alone = pl.any_horizontal(
        edge & ((on_both_sides & edge).sum() == 1) for edge in (opens, closes)
    )
    rotated = pl.when(on_both_sides & alone & ~pl.col("is_inner")).then(_opening + _closing)
    return known.with_columns(counted=pl.max_horizontal(_counted, _held, rotated))


class DayBuckets:
    """An import's page views on disk, by day, until they are compared with the counts.

    Days are numbered from 1970. They are UTC days, as the shop's time zone may change.
    """

    def __init__(self, folder: Path, options: Options, job: int) -> None:
        folder.mkdir()
        self._job = job
        self._folder, self._formatter = folder, LineFormatter(options)
        self.days: set[int] = set()

    def add(self, views: pl.DataFrame, file: int) -> None:
        if views.is_empty():
            return
        rows = self._formatter.format(views).with_columns(
            second=views["time"] // SECOND, key=line_keys(views["raw"]), file=pl.lit(file)
        )
        rows = rows.with_columns(
            utc_day=pl.col("second") // DAY_SECONDS,
            text=pl.format("{} key={} import={}", "text", "key", pl.lit(self._job)),
        )
        self.days.update(rows["utc_day"].unique())
        if len(self.days) > MAX_DAYS:
            raise SessionizerError(
                f"The logs cover more than {MAX_DAYS:,} days. Import fewer at once."
            )
        for (utc_day,), part in rows.partition_by("utc_day", as_dict=True).items():
            entries = np.empty(part.height, ENTRY)
            for name in ENTRY.names or ():
                entries[name] = part[name].to_numpy()
            with (self._folder / f"{utc_day}.entries").open("ab") as out:
                out.write(entries.tobytes())
            with (self._folder / f"{utc_day}.lines").open("ab") as out:
                out.write((part["text"] + "\n").str.join().cast(pl.Binary).item())

    def note_read(self, records: pl.DataFrame) -> None:
        """Keeps the hashes of all these lines, page views or not."""
        utc_days = records.select("raw", utc_day=pl.col("time") // SECOND // DAY_SECONDS)
        for (utc_day,), part in utc_days.drop_nulls().partition_by("utc_day", as_dict=True).items():
            with (self._folder / f"{utc_day}.read").open("ab") as out:
                out.write(line_keys(part["raw"]).tobytes())

    def were_read(self, utc_day: int, keys: NDArray[np.uint64]) -> NDArray[np.bool_]:
        file = self._folder / f"{utc_day}.read"
        return np.isin(keys, np.fromfile(file, "<u8") if file.exists() else keys[:0])

    def scratch(self, name: str) -> Path:
        return self._folder / name

    def count(self, utc_day: int) -> int:
        return (self._folder / f"{utc_day}.entries").stat().st_size // ENTRY.itemsize

    def entries(self, utc_day: int) -> Iterator[pl.DataFrame]:
        """In batches, with the `row` that each has in the day."""
        with (self._folder / f"{utc_day}.entries").open("rb") as file:
            row = 0
            while data := file.read(ENTRY.itemsize * 250_000):
                batch = pl.from_numpy(np.frombuffer(data, ENTRY))
                yield batch.with_row_index("row", offset=row)
                row += batch.height

    def lines(self, utc_day: int) -> Iterator[tuple[list[bytes], NDArray[np.int32]]]:
        """In batches, with each line's day in the shop's time zone."""
        with (
            (self._folder / f"{utc_day}.lines").open("rb") as texts,
            (self._folder / f"{utc_day}.entries").open("rb") as entries,
        ):
            while lines := texts.readlines(4 * MEBIBYTE):
                yield lines, np.frombuffer(entries.read(ENTRY.itemsize * len(lines)), ENTRY)["day"]


def day_file(day: date) -> str:
    return f"{day}.imported.log.gz"


def _counts_file(utc_day: int) -> str:
    return f"{COUNTS_FOLDER}/{date(1970, 1, 1) + timedelta(utc_day)}.parquet"


class Staging:
    """Writes the site's changed files aside, so that all or none of them arrive.

    Use it under `imports_locked`. `staged` mirrors `logs`, the site's folder.
    """

    def __init__(self, staged: Path, logs: Path, only_totals: Collection[date]) -> None:
        (staged / COUNTS_FOLDER).mkdir(parents=True)
        self._staged, self._logs, self._only_totals = staged, logs, only_totals
        listed = read_json(logs / _DAYS_WRITTEN) if (logs / _DAYS_WRITTEN).exists() else []
        self._written = set(map(date.fromisoformat, listed))
        self._takes_lines: dict[date, bool] = {}
        self.days: set[date] = set()  # Those that the logs cover, with new lines or not.
        self.new = self.seen = self.expired = self.removed = 0

    def remove(self, imports: Collection[int], among: DayBuckets | None = None) -> None:
        """Takes out the lines of these imports: all, or those that were read again."""
        for day in sorted(self._written.difference(self._only_totals)):
            if (stored := self._logs / day_file(day)).exists():
                kept = self._staged / f"{day}.kept"
                with gzip.open(stored) as old, gzip.open(kept, "wb", compresslevel=1) as new:
                    before = self.removed
                    while lines := old.readlines(16 * MEBIBYTE):
                        new.write(b"".join(self._without(lines, imports, among)))
                if self.removed > before:
                    kept.rename(self._staged / day_file(day))
                    self._takes_lines[day] = True
                kept.unlink(missing_ok=True)

    def _without(
        self, lines: list[bytes], imports: Collection[int], among: DayBuckets | None
    ) -> Iterator[bytes]:
        marks = pl.Series(lines).cast(pl.String).str.extract_groups(_STORED).struct.unnest()
        found = marks.with_row_index("row").filter(pl.col("job").cast(pl.Int64).is_in(imports))
        found = found.with_columns(
            pl.col("key").cast(pl.UInt64), pl.col("day").str.to_date("%d/%b/%Y").cast(pl.Int32)
        )
        is_kept = np.ones(len(lines), np.bool_)
        for (utc_day,), gone in found.partition_by("day", as_dict=True).items():
            gone = gone.filter(among.were_read(utc_day, gone["key"].to_numpy())) if among else gone
            is_kept[gone["row"].to_numpy()] = False
            self.removed += gone.height
            counts = self._counts(utc_day).collect().join(gone["key"].value_counts(), "key", "left")
            left = _counted - pl.min_horizontal(_counted, pl.col("count").fill_null(0))
            counts = counts.with_columns(counted=left).filter(_counted > 0).drop("count")
            counts.sort("second").write_parquet(self._staged / _counts_file(utc_day))
        return compress(lines, is_kept.tolist())

    def _counts(self, utc_day: int) -> pl.LazyFrame:
        for folder in (self._staged, self._logs):
            if (file := folder / _counts_file(utc_day)).exists():
                return pl.scan_parquet(file, glob=False)
        return pl.LazyFrame(schema=COUNTS_SCHEMA)

    def add_day(self, buckets: DayBuckets, utc_day: int, time_ranges: Sequence[TimeRange]) -> None:
        is_new, start = self._find_new(buckets, utc_day, time_ranges), 0
        for lines, days in buckets.lines(utc_day):
            wanted = is_new[start : start + len(lines)]
            start += len(lines)
            for ordinal in np.unique(days[wanted]):
                text = b"".join(compress(lines, (wanted & (days == ordinal)).tolist()))
                with (self._staged / day_file(date.fromordinal(ordinal))).open("ab") as out:
                    out.write(gzip.compress(text, compresslevel=1))
                self._written.add(date.fromordinal(ordinal))

    def finish(self) -> None:
        write_json(self._staged / _DAYS_WRITTEN, sorted(map(str, self._written)))

    def _find_new(
        self, buckets: DayBuckets, utc_day: int, time_ranges: Sequence[TimeRange]
    ) -> NDArray[np.bool_]:
        """Stages the day's counts, and gives which of its lines are to be written."""
        stored = self._counts(utc_day)
        is_new = np.zeros(buckets.count(utc_day), np.bool_)
        parts = math.ceil(max(len(is_new), stored.select(pl.len()).collect().item()) / PART_LINES)
        pieces = [buckets.scratch(f"counts-{part}") for part in range(parts)]
        for part, piece in enumerate(pieces):
            in_part = pl.col("second") % parts == part
            entries = pl.concat(batch.filter(in_part) for batch in buckets.entries(utc_day))
            known = stored.filter(in_part).collect()
            for (file,), lines in entries.partition_by("file", as_dict=True).items():
                known, rows = count_file(known, lines.drop("file"), time_ranges[file])
                is_new[rows.to_numpy()] = True
            known.sort("second").write_parquet(piece)
            self._count(entries, is_new)
        pl.scan_parquet(pieces, glob=False).sink_parquet(self._staged / _counts_file(utc_day))
        return is_new

    def _count(self, entries: pl.DataFrame, is_new: NDArray[np.bool_]) -> None:
        for (ordinal,), lines in entries.partition_by("day", as_dict=True).items():
            day, rows = date.fromordinal(ordinal), lines["row"].to_numpy()
            new = int(is_new[rows].sum())
            self.days.add(day)
            self.seen += len(rows) - new
            if not new or self._stage_day(day):
                self.new += new
            else:
                self.expired += new
                is_new[rows] = False

    def _stage_day(self, day: date) -> bool:
        """Copies the day's earlier lines. False if they expired: a rebuild would wipe totals."""
        if day not in self._takes_lines:
            self._takes_lines[day] = day not in self._only_totals and self._copy(day)
        return self._takes_lines[day]

    def _copy(self, day: date) -> bool:
        try:
            shutil.copyfile(self._logs / day_file(day), self._staged / day_file(day))
        except FileNotFoundError:
            return day not in self._written
        return True
