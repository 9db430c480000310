"""Reads a site's pages and links, and indexes them as arrays that every reducer maps from disk."""

import codecs
import csv
import gzip
import io
import zlib
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analytics.sessionizer import sources, uris
from analytics.sessionizer.columns import (
    Interner,
    normalise_unicode,
    percent_decode,
    request_targets,
)
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.options import Options
from analytics.sessionizer.workspace import Workspace, atomic_path

UNKNOWN = -1

# 1234, 1234.0 or 1,234. In 1.234 the point could be either, so that is refused.
_WORD_COUNT = r"^(?:[0-9]{1,9}|[0-9]{1,3}(?:[, '\x{a0}\x{202f}][0-9]{3}){1,2})(?:[.,]00?)?$"
_NO_COUNT = ["na", "n/a", "#n/a", "nan", "null", "none", "-", r"\n"]

_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADER = 20
_HEAD_BYTES = 64 * 1024
_GZIP_MARK = b"\x1f\x8b"
_READ_ERRORS = (pl.exceptions.PolarsError, OSError, EOFError, zlib.error, UnicodeError, csv.Error)


def index_topology(options: Options, workspace: Workspace) -> None:
    """Write `nodes` (page, node, words), and the links as each target's sorted sources."""
    if options.topology is None:
        return
    folder = Path(options.topology)
    spellings = Interner()
    words = _read_words(folder).with_columns(spellings.number(pl.col("page")))
    sources, targets = _read_links(folder, spellings)

    nodes = _nodes(spellings.names(), options)
    node_of = nodes["node"].to_numpy()
    counts = words.select(node=node_of[words["page"].to_numpy()], words="words")
    nodes = nodes.join(counts.group_by("node").max(), on="node", how="left")
    _save_links(workspace.topology, node_of[sources], node_of[targets], len(node_of))
    with atomic_path(workspace.topology / "nodes.arrow") as temporary:
        _by_every_name(nodes).write_ipc(temporary)


def _read_words(folder: Path) -> pl.DataFrame:
    with open_table(find_table(folder, "pages"), ("page", "words")) as table:
        rows = table.drop_nulls().filter(~pl.col("words").str.to_lowercase().is_in(_NO_COUNT))
        counted = rows.with_columns(_without_exponent(pl.col("words"))).collect()
    for page, words in counted.filter(~pl.col("words").str.contains(_WORD_COUNT)).head(1).rows():
        raise SessionizerError(
            f"The topology {folder} gives {page!r} {words!r} words. "
            "Write a whole number, or leave the cell empty."
        )
    digits = pl.col("words").str.replace_all(r"[.,]00?$|[^0-9]", "")
    counted = counted.with_columns(digits.cast(pl.Int64)).unique(maintain_order=True)
    for page in counted.filter(pl.col("page").is_duplicated())["page"].head(1):
        raise SessionizerError(f"The topology {folder} gives {page!r} two different word counts.")
    return counted


def _without_exponent(words: pl.Expr) -> pl.Expr:
    """3000.0 for 3.0E+03."""
    expanded = words.cast(pl.Float64, strict=False).cast(pl.String)
    return pl.when(~words.str.contains("^[0-9.]+[eE][+]?[0-9]+$")).then(words).otherwise(expanded)


def _read_links(folder: Path, spellings: Interner) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    with open_table(find_table(folder, "links"), ("source", "target")) as table:
        links = table.select(spellings.number(pl.all())).collect(engine="streaming")
    for ends in links.filter(pl.any_horizontal(pl.all().is_null())).head(1).rows():
        page = next(spellings.names()[end] for end in ends if end is not None)
        raise SessionizerError(f"The topology {folder} has a link with only one end: {page!r}.")
    return links["source"].to_numpy(), links["target"].to_numpy()


def _nodes(spellings: pl.Series, options: Options) -> pl.DataFrame:
    """For each spelling (a path, encoded or not, or a URL), the node of the page it means."""
    targets = request_targets(spellings, options.site)
    if len(targets) and targets.null_count() == len(targets):
        raise SessionizerError(
            f"No page in the topology {options.topology} is a path such as /about "
            f"or a URL on {options.site}."
        )
    written, decoded = (
        normalise_unicode(targets),
        normalise_unicode(percent_decode(targets)),
    )
    nodes = pl.DataFrame({"written": written, "decoded": decoded})
    return nodes.with_row_index("node").with_columns(
        pl.col("node").min().over("decoded").cast(pl.Int32)
    )


def _by_every_name(nodes: pl.DataFrame) -> pl.DataFrame:
    """A page that really holds a `%` is found as it was written, and any other as decoded."""
    names = [nodes.select("node", "words", page=name) for name in ("written", "decoded")]
    return pl.concat(names).drop_nulls("page").sort("page", "words").unique("page", keep="last")


def _save_links(
    folder: Path, sources: NDArray[np.int32], targets: NDArray[np.int32], node_count: int
) -> None:
    links = targets.astype(np.int64) << 32 | sources
    links.sort()
    links = np.delete(links, np.flatnonzero(links[1:] == links[:-1]))
    sources = links.astype(np.int32)  # Keeps the low half.
    arrays: dict[str, NDArray[np.integer]] = {
        "offsets": np.searchsorted(links, np.arange(node_count + 1, dtype=np.int64) << 32),
        "sources": sources,
        "out_degrees": np.bincount(sources, minlength=node_count),
    }
    for name, array in arrays.items():
        with atomic_path(folder / f"{name}.npy") as temporary, temporary.open("wb") as file:
            np.save(file, array)


class SiteMap:
    """The indexed topology, looked up by one bucket's page numbers."""

    def __init__(self, page_names: pl.Series, options: Options, workspace: Workspace) -> None:
        home = uris.decode(options.home)
        index = workspace.topology if options.topology else None
        pages = normalise_unicode(page_names).to_frame("page")
        if index is None:
            pages = pages.with_columns(node=UNKNOWN, words=UNKNOWN)
            offsets, sources, out_degrees = (np.zeros(size, np.int32) for size in (1, 0, 0))
        else:
            nodes = pl.read_ipc((index / "nodes.arrow").read_bytes())
            pages = pages.join(nodes, on="page", how="left", maintain_order="left")
            offsets = np.load(index / "offsets.npy", mmap_mode="r")
            sources = np.load(index / "sources.npy", mmap_mode="r")
            out_degrees = np.load(index / "out_degrees.npy")
        nodes_by_page = pages["node"].fill_null(UNKNOWN).to_numpy()
        self.page_names, self.workspace = page_names, workspace

        # Each of these is indexed by page number.
        self.is_home = (page_names == home).to_numpy()
        self.is_known = nodes_by_page != UNKNOWN
        self.is_mapped = self.is_known & (len(sources) > 0)  # So a missing link is evidence.
        self.out_degree = np.append(out_degrees, 0)[nodes_by_page]
        self.words = pages["words"].fill_null(UNKNOWN).cast(pl.Int64).to_numpy()

        # Single items come several times faster from a memoryview than from an array.
        self._nodes, self._offsets, self._sources = nodes_by_page.data, offsets.data, sources.data

    def latest_linking(self, path: list[int], page: int) -> int | None:
        """The position of the last page in `path` that links to `page`."""
        nodes, sources = self._nodes, self._sources
        target = nodes[page]
        if target == UNKNOWN:
            return None
        low, high = self._offsets[target], self._offsets[target + 1]
        for position in range(len(path) - 1, -1, -1):
            source = nodes[path[position]]
            found = bisect_left(sources, source, low, high)
            if found < high and sources[found] == source:
                return position
        return None

    def links_to(self, sources: NDArray[np.int32], targets: NDArray[np.int32]) -> NDArray[np.bool_]:
        """Whether each source links to its target: a vectorised binary search."""
        nodes, offsets, linking = map(np.asarray, (self._nodes, self._offsets, self._sources))
        linked = np.zeros(len(sources), np.bool_)
        pair = np.flatnonzero(self.is_known[sources] & self.is_known[targets])
        source, target = nodes[sources[pair]], nodes[targets[pair]]
        low, count = offsets[target], offsets[target + 1] - offsets[target]
        pair, source, low, count = (column[count > 0] for column in (pair, source, low, count))
        while (half := count >> 1).any():
            low += half * (linking[low + half] <= source)
            count -= half
        linked[pair] = linking[low] == source
        return linked

    def sum_over_linking(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """For each page, the total of the values of the pages that link to it."""
        nodes, offsets, linking = map(np.asarray, (self._nodes, self._offsets, self._sources))
        by_node = np.bincount(nodes[self.is_known], values[self.is_known], len(offsets) - 1)
        totals = np.zeros(len(offsets))  # The extra last item is for UNKNOWN, which is -1.
        linked_to = np.flatnonzero(np.diff(offsets))
        totals[linked_to] = np.add.reduceat(by_node[linking], offsets[linked_to])
        return totals.take(nodes)


@contextmanager
def open_table(
    path: Path, columns: tuple[str, str], optional: tuple[str, ...] = ()
) -> Iterator[pl.LazyFrame]:
    """Open a Parquet file, or a CSV file as spreadsheets save it.

    The columns are trimmed text, and null where blank. An error inside the block names the file.
    """
    try:
        table = (
            pl.scan_parquet(path, glob=False)
            if path.suffix == ".parquet"
            else _scan_csv(path, columns)
        )
        headings = {_normalise_heading(heading): heading for heading in table.collect_schema()}
        if not set(columns) <= set(headings):
            raise _no_header(path, columns)
        text = {
            column: pl.selectors.by_name(headings[column]).cast(pl.String).str.strip_chars()
            for column in (*columns, *optional)
            if column in headings
        }
        yield (
            table.select(**text)
            .select(pl.when(pl.col(column) != "").then(column) for column in text)
            .filter(pl.any_horizontal(pl.all().is_not_null()))
        )
    except _READ_ERRORS as error:
        raise SessionizerError(f"Cannot read {path}: {_cause(error)}.") from error


def find_table(folder: Path, name: str) -> Path:
    if not folder.is_dir():
        raise SessionizerError(f"The topology {folder} is not a folder.")
    found = [path for kind in ("parquet", "csv") if (path := folder / f"{name}.{kind}").is_file()]
    if len(found) != 1:
        raise SessionizerError(
            f"The topology {folder} needs exactly one of {name}.csv and {name}.parquet."
        )
    return found[0]


def _scan_csv(path: Path, columns: tuple[str, str]) -> pl.LazyFrame:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    source: Path | bytes = path
    if head.startswith(_GZIP_MARK):
        sources.check_whole_archive(sources.inspect(str(path)))
        source = gzip.decompress(path.read_bytes())
        head = source[:_HEAD_BYTES]
    is_utf16 = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if is_utf16 or b"\n" not in head:
        # Polars reads neither UTF-16 nor lines that end in a bare carriage return.
        whole = io.BytesIO(source if isinstance(source, bytes) else path.read_bytes())
        source = io.TextIOWrapper(whole, "utf-16" if is_utf16 else "utf-8").read().encode()
        head = source[:_HEAD_BYTES]
    lines = head.decode("utf-8-sig", errors="replace").split("\n")
    for above, line in enumerate(islice(lines, _LINES_ABOVE_HEADER)):
        for separator in _SEPARATORS:
            headings = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if set(columns) <= {_normalise_heading(heading) for heading in headings}:
                return pl.scan_csv(
                    source, separator=separator, skip_lines=above, infer_schema=False, glob=False
                )
    raise _no_header(path, columns)


def _normalise_heading(heading: str) -> str:
    return heading.strip().strip('"').lower()


def _no_header(path: Path, columns: tuple[str, str]) -> SessionizerError:
    return SessionizerError(f"{path} needs the columns {' and '.join(columns)}.")


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    message = str(error).strip().partition("\n")[0].rstrip(".")
    if "utf-8" in message.lower() or "utf8" in message.lower():
        return "it is not UTF-8; save it as UTF-8"
    if "more fields" in message:
        return "a row has more cells than the header; put quotes round a page that holds a comma"
    return message
