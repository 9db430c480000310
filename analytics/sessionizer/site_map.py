"""The topology in terms of one bucket's page numbers."""

from bisect import bisect_left

import numpy as np
import polars as pl

from analytics.sessionizer import urls
from analytics.sessionizer.options import Options
from analytics.sessionizer.topology import UNKNOWN
from analytics.sessionizer.workspace import Workspace


class SiteMap:
    def __init__(self, page_names: pl.Series, options: Options, workspace: Workspace) -> None:
        home = urls.decode(options.home)
        index = workspace.topology if options.topology else None
        pages = page_names.str.normalize("NFC").to_frame("page")
        if index is None:
            pages = pages.with_columns(node=UNKNOWN, words=UNKNOWN)
            offsets = sources = np.zeros(0, np.int32)
        else:
            nodes = pl.read_ipc((index / "nodes.arrow").read_bytes())
            pages = pages.join(nodes, on="page", how="left", maintain_order="left")
            offsets = np.load(index / "offsets.npy", mmap_mode="r")
            sources = np.load(index / "sources.npy", mmap_mode="r")
        nodes_by_page = pages["node"].fill_null(UNKNOWN).to_numpy()

        # Each of these is indexed by page number.
        self.is_home = (page_names == home).to_numpy()
        self.is_known = nodes_by_page != UNKNOWN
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
