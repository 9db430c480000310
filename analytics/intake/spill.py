"""An import's page views on disk by UTC day, until they are compared with the ledger."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analytics.intake import identity, limits
from analytics.intake.normalising import Normaliser
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.hits import SECOND
from analytics.sessionizer.options import MEBIBYTE, Options

DAY_SECONDS = 24 * 3600
ENTRY = np.dtype([("second", "<i8"), ("key", "<u8"), ("file", "<i4"), ("day", "<i4")])


class Spill:
    """Days are numbered from 1970. They are UTC days, as the shop's time zone may change."""

    def __init__(self, folder: Path, options: Options) -> None:
        folder.mkdir()
        self._folder, self._normaliser = folder, Normaliser(options)
        self.days: set[int] = set()

    def add(self, views: pl.DataFrame, file: int) -> None:
        if views.is_empty():
            return
        rows = self._normaliser.lines(views).with_columns(
            second=views["time"] // SECOND, key=identity.keys_of(views["raw"]), file=pl.lit(file)
        )
        rows = rows.with_columns(utc_day=pl.col("second") // DAY_SECONDS)
        self.days.update(rows["utc_day"].unique())
        if len(self.days) > limits.MAX_DAYS:
            raise SessionizerError(
                f"The logs cover more than {limits.MAX_DAYS:,} days. Import fewer at once."
            )
        for (utc_day,), part in rows.partition_by("utc_day", as_dict=True).items():
            entries = np.empty(part.height, ENTRY)
            for name in ENTRY.names or ():
                entries[name] = part[name].to_numpy()
            with (self._folder / f"{utc_day}.entries").open("ab") as out:
                out.write(entries.tobytes())
            with (self._folder / f"{utc_day}.lines").open("ab") as out:
                out.write((part["text"] + "\n").str.join().cast(pl.Binary).item())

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
