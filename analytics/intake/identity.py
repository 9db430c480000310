"""How a line is known again in another copy of its log, even a copy that ends within the line."""

from collections.abc import Iterator
from hashlib import blake2b

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analytics.sessionizer import sources
from analytics.sessionizer.formats import registry
from analytics.sessionizer.formats.base import Rejection, trim_line
from analytics.sessionizer.formats.registry import Log
from analytics.sessionizer.options import MEBIBYTE, Options

BLOCK_BYTES = 8 * MEBIBYTE
BATCH_LINES = 40_000  # About a block of ordinary lines.
_NEIGHBOURS = 50
_NOT_A_SEPARATOR = "".join(chr(code) for code in range(33, 127) if chr(code) not in '"|,;}')


def keys_of(raw: pl.Series) -> NDArray[np.uint64]:
    """Stored for good, so not Polars' own hash, which changes between versions.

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


def records_in(log: Log, options: Options) -> Iterator[tuple[pl.DataFrame, int]]:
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
                if any(_is_cut(raw, neighbours) for raw in read.filter(is_last)["raw"]):
                    cut = pl.when(is_last).then(pl.lit(Rejection.CUT_OFF.value))
                    records = records.with_columns(pl.col("rejection").fill_null(cut))
            rejected += records["rejection"].count()
            sources.check_readable(log.source, lines["line"][-1], rejected)
            yield records, unpacked
        if not block.endswith(b"\n") and not log.source.compressed and unpacked >= log.source.size:
            return  # The server may finish the line meanwhile, and its rest is no line.
        first_line = last_line + (not block.endswith(b"\n"))


def _is_cut(unended: str, neighbours: list[str]) -> bool:
    """Half a combined line may pass for a common one, but has fewer fields than those before it."""
    if not neighbours:
        return not unended.rstrip().endswith('"')
    return _shape(unended) < min(map(_shape, neighbours))


def _shape(raw: str) -> tuple[int, int]:
    pieces = raw.replace("\\\\", "").replace('\\"', "").split('"')
    return len(pieces), len(pieces[-1].split())
