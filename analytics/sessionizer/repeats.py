"""Reads a large log by its repeats: each distinct request, visitor, referrer and minute only once.

The scanner numbers the parts of every line. The format's parser reads the first line that has each
number, and what it finds there serves all the others. Any line in doubt is left to the parser.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analytics.sessionizer import scanner
from analytics.sessionizer.encoder import PARTS, HitEncoder, ReadPart
from analytics.sessionizer.formats.base import LogFormat
from analytics.sessionizer.formats.layout import MARK, Layout, pattern_of
from analytics.sessionizer.formats.registry import line_batches, read_records

_SAMPLE_BYTES = 16 * 1024
_BATCH_LINES = 20_000  # Few enough that their memory is used again.
_UNKNOWN = -1

Positions = NDArray[np.intp]


class ScannedBlock(NamedTuple):
    known: Positions  # The lines whose parts `read` gives.
    read: ReadPart
    others: Iterator[pl.DataFrame]  # The `line`, from 0, and `text` of the rest.


class RepeatReader:
    def __init__(self, log_format: LogFormat, encoder: HitEncoder) -> None:
        self._format, self._encoder = log_format, encoder
        self._scanner: scanner.Scanner | None = None

    def _start(self, layout: Layout) -> scanner.Scanner:
        # What the parser found: a table for each part, and each key's row in it.
        self._tables: dict[str, pl.DataFrame] = {}
        self._rows = np.full(scanner.MAX_KEYS + 1, _UNKNOWN, np.int32)  # The last is for UNFIT.
        return scanner.Scanner(layout, PARTS)

    def scan(self, block: bytes) -> ScannedBlock | None:
        """None for a block that has no layout."""
        plain, layouts = self._format.layouts(block)
        if not layouts:
            return None
        layout = _best_layout(plain, layouts)
        if not self._scanner or self._scanner.layout != layout or self._scanner.is_half_full:
            self._scanner = self._start(layout)
        scan = self._scanner.scan(plain)
        starts = scan.starts if plain is block else scanner.line_starts(block)
        scan.keys[:, np.flatnonzero(np.diff(starts) > scanner.LONGEST_LINE)] = scanner.UNFIT

        def learn(lines: Positions) -> None:
            assert self._scanner
            for batch in _numbered_lines(block, starts, lines):
                numbers = batch["line"].to_numpy()
                marked = pl.concat(line_batches(self._scanner.marked(plain, scan, numbers)))
                # Only if every field has its shape does the parser cut a line as the scanner did.
                is_alike = marked["text"].str.contains(pattern_of(layout, MARK))
                if is_alike.any():
                    batch = batch.with_columns(marked=marked["text"])
                    self._learn(read_records(batch.filter(is_alike), self._format), scan)

        fits = scan.keys.min(axis=0) != scanner.UNFIT
        learn(np.flatnonzero(scan.is_new & fits))
        rows = self._rows.take(scan.keys)
        if (is_left := fits & (rows.min(axis=0) == _UNKNOWN)).any():
            # A key's first line may be one that was rejected for another of its parts.
            learn(_last_of_each_key(scan.keys, rows, is_left))
            rows = self._rows.take(scan.keys)
        is_known = rows.min(axis=0) != _UNKNOWN
        rows_by_part = dict(zip(PARTS, rows, strict=True))

        def read(part: str, lines: Positions) -> pl.DataFrame:
            found: pl.DataFrame = self._tables[part][rows_by_part[part].take(lines).view(np.uint32)]
            return (
                found.with_columns(pl.col("time") + pl.Series(scan.microseconds[lines]))
                if part == "time"
                else found
            )

        others = _numbered_lines(block, starts, np.flatnonzero(~is_known))
        return ScannedBlock(np.flatnonzero(is_known), read, others)

    def _learn(self, records: pl.DataFrame, scan: scanner.Scan) -> None:
        # `not_utf8` does not say which part it is about.
        records = records.filter(pl.col("rejection").is_null() & ~pl.col("not_utf8"))
        lines = records["line"].to_numpy()
        records = records.with_columns(pl.col("time") - pl.Series(scan.microseconds[lines]))
        for part, keys in zip(PARTS, scan.keys[:, lines], strict=True):
            unknown = np.flatnonzero(self._rows[keys] == _UNKNOWN)
            new, first = np.unique(keys[unknown], return_index=True)
            if len(new):
                table = self._encoder.encode(part, records[unknown[first]])
                table = pl.concat([self._tables.get(part, table.clear()), table], rechunk=True)
                self._tables[part] = table
                self._rows[new] = np.arange(table.height - len(new), table.height)


def _best_layout(block: bytes, layouts: list[Layout]) -> Layout:
    if len(layouts) == 1:
        return layouts[0]
    sample = pl.concat(line_batches(block[:_SAMPLE_BYTES]))["text"]
    return max(layouts, key=lambda layout: sample.str.contains(pattern_of(layout)).sum())


def _last_of_each_key(
    keys: NDArray[np.int32], rows: NDArray[np.int32], among: NDArray[np.bool_]
) -> Positions:
    """For each unknown key, a line that has it, and that has no other unknown key."""
    is_unknown = rows == _UNKNOWN
    parts, lines = np.nonzero(is_unknown & among & (is_unknown.sum(axis=0) == 1))
    return np.unique(lines[::-1][np.unique(keys[parts, lines][::-1], return_index=True)[1]])


def _numbered_lines(block: bytes, starts: scanner.Ints, lines: Positions) -> Iterator[pl.DataFrame]:
    for start in range(0, len(lines), _BATCH_LINES):
        some = lines[start : start + _BATCH_LINES]
        for batch in line_batches(scanner.copy_lines(block, starts, some)):
            yield batch.with_columns(line=some)
