"""The trained model of books, and its folder on disk, which web processes map into memory.

Each array is a file named after its fields, such as `model.catalogue.ids.npy`, so renaming a field
needs a new `LINK`. Books and tags are numbered by their position among the sorted ids.
"""

import shutil
from dataclasses import dataclass, fields, is_dataclass
from functools import lru_cache
from pathlib import Path
from tempfile import mkdtemp
from threading import Lock
from typing import Any

import numpy as np
from django.conf import settings
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]

NONE = -1
# The symbolic link to the newest complete model. Raise its number when the arrays change, and an
# older model is ignored and trained again.
LINK = "current-1"

# numpy reads a file's header with `ast`, which in Python 3.11 can fail in two threads at once.
_opening = Lock()


@dataclass(frozen=True)
class Cells:
    """The cells of some rows. `row` is a position among the rows that were asked for."""

    row: Ints
    column: Ints
    value: Floats


@dataclass(frozen=True)
class Rows:
    """A sparse matrix as three plain arrays, so that reading it needs no SciPy."""

    starts: Ints
    columns: Ints
    values: Floats

    @classmethod
    def of(cls, count: int, row: Ints, column: Ints, value: Floats) -> "Rows":
        """Each row has its highest values first."""
        order = np.lexsort((-value, row))
        starts = np.append(0, np.cumsum(np.bincount(row, minlength=count)))
        return cls(starts, column[order].astype(np.int32), value[order].astype(np.float32))

    def take(self, rows: Ints, limit: int | None = None) -> Cells:
        starts = self.starts[rows]
        lengths = self.starts[rows + 1] - starts
        if limit is not None:
            lengths = np.minimum(lengths, limit)
        row = np.repeat(np.arange(len(rows)), lengths)
        cells = np.arange(len(row)) + (starts - np.cumsum(lengths) + lengths)[row]
        return Cells(row, self.columns[cells], self.values[cells])


def highest(values: Floats, limit: int) -> Ints:
    """The positions of the highest values, in no order."""
    return (
        np.argpartition(-values, limit)[:limit] if len(values) > limit else np.arange(len(values))
    )


def positions(ids: Ints, wanted: Ints) -> Ints:
    """The position of each among the sorted `ids`, or NONE."""
    if not len(ids):
        return np.full(len(wanted), NONE)
    found = np.minimum(np.searchsorted(ids, wanted), len(ids) - 1)
    return np.where(ids[found] == wanted, found, NONE)


@dataclass(frozen=True)
class Catalogue:
    ids: Ints
    is_listed: Ints
    popularity: Floats
    author: Ints  # The first author, numbered from 0, or NONE.
    series: Ints
    series_position: Floats  # NaN where it is not known.
    tag_ids: Ints
    tag_rarity: Floats
    tags: Rows  # Weighted by rarity, and scaled to a length of 1 for each book.


@dataclass(frozen=True)
class LikeTables:
    """Learned from public likes alone, so that a suggestion reveals nothing private."""

    count: Floats
    author_count: Floats  # For each book, the likes of all its author's books.
    predicted: Rows  # EASE's weights, for the most liked books.
    similar: Rows  # Cosine neighbours, for every liked book.
    also_liked: Rows
    # Listed books, the most liked first.
    best: Ints
    by_author: Rows
    by_series: Rows
    by_tag: Rows


@dataclass(frozen=True)
class Model:
    catalogue: Catalogue
    likings: LikeTables
    blend: Floats  # A weight for each of `ranking.SIGNALS`.


def current_model() -> Model | None:
    """None before the first refresh, or if the files are lost or damaged."""
    try:
        version = model_version()
        with _opening:
            return _open(settings.MODEL_FOLDER / version) if version else None
    except (OSError, ValueError, EOFError):
        return None


def model_version() -> str:
    """The name of the newest model's folder, or "" if there is none."""
    try:
        return (settings.MODEL_FOLDER / LINK).readlink().name
    except OSError:
        return ""


def save_model(model: Model) -> None:
    """One writer at a time. A process that has the old arrays mapped can go on reading them."""
    folder = Path(mkdtemp(dir=settings.MODEL_FOLDER, prefix="model-"))
    _write(model, folder / "model")
    (folder / LINK).symlink_to(folder.name)
    (folder / LINK).replace(settings.MODEL_FOLDER / LINK)
    for old in set(settings.MODEL_FOLDER.glob("model-*")) - {folder}:
        shutil.rmtree(old, ignore_errors=True)


@lru_cache(maxsize=1)
def _open(folder: Path) -> Model:
    model: Model = _read(Model, folder / "model")
    return model


def _write(value: Any, path: Path) -> None:
    if is_dataclass(value):
        for field in fields(value):
            _write(getattr(value, field.name), Path(f"{path}.{field.name}"))
    else:
        np.save(f"{path}.npy", value)


def _read(kind: Any, path: Path) -> Any:
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(*(_read(field.type, Path(f"{path}.{field.name}")) for field in fields(kind)))
    return np.asarray(np.load(f"{path}.npy", mmap_mode="r"))
