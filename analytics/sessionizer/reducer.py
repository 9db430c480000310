"""The reduce stage: cuts one bucket's hits into visits and paths, and writes their rows."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analytics.sessionizer.allocator import release_freed_blocks, reuse_freed_blocks
from analytics.sessionizer.hits import Hits
from analytics.sessionizer.methods.adaptive import Adaptive
from analytics.sessionizer.methods.base import (
    MAX_PATH_PAGES,
    MAX_TRAIL_STEPS,
    NEW_PATH,
    RELOAD,
    Method,
)
from analytics.sessionizer.methods.rules import ReadingTime, Referrer, Timeout
from analytics.sessionizer.options import MEBIBYTE, Options
from analytics.sessionizer.origins import Origin, read_origin
from analytics.sessionizer.robots import load_readers_hits
from analytics.sessionizer.topology import SiteMap
from analytics.sessionizer.workspace import Tally, Workspace, atomic_path

LARGE_BUCKET_BYTES = 48 * MEBIBYTE

# A new method is listed here and in `options.METHODS`.
_METHODS: dict[str, Callable[[Options, SiteMap], Method]] = {
    "adaptive": lambda options, site: Adaptive(site),
    "reading-time": lambda options, site: ReadingTime(site),
    "referrer": lambda options, site: Referrer(),
    "timeout": lambda options, site: Timeout(options.timeout_minutes),
}

# Rows are made about this many steps at a time, to bound memory.
BATCH_STEPS = 200_000

Ints = NDArray[np.int32]

BACK_MARK = "<"
CUT_SHORT_MARK = "..."
PIECE_BYTES = 16 * MEBIBYTE

_INSTANT = pl.Datetime("us", "UTC")
_COMMON: dict[str, pl.DataType] = {
    "visitor": pl.String(),
    "visit": pl.Int64(),
    "start": _INSTANT,
    "end": _INSTANT,
}
SCHEMAS = {
    "paths": pl.Schema({**_COMMON, "path": pl.String()}),
    "visits": pl.Schema(
        {
            **_COMMON,
            "hits": pl.Int64(),
            "entry": pl.String(),
            "exit": pl.String(),
            "reason": pl.String(),
            "trail": pl.String(),
            **dict.fromkeys(Origin._fields, pl.String()),
        }
    ),
}

# A turn is a run of Back steps. A visit that holds any is `going_back` under its entry page.
_PAGE_COUNTS = ("entries", "exits", "turned_from", "returned_to", "going_back")
PAGE_COUNTS_SCHEMA = pl.Schema({"page": pl.String(), **dict.fromkeys(_PAGE_COUNTS, pl.Int64())})


def reduce_bucket(options: Options, workspace: Workspace, bucket: int) -> None:
    files = workspace.all_hits(bucket)
    if sum(file.stat().st_size for file in files) > LARGE_BUCKET_BYTES:
        release_freed_blocks()
    else:
        reuse_freed_blocks()
    tally = Tally()
    if files:
        hits, tally.filtered = load_readers_hits(files, options)
        tally.totals = _reduce(hits, options, workspace, bucket) if hits else Counter()
        tally.totals["machines"] = tally.filtered.total()
    tally.save(workspace.reduce_tally(bucket))


def _reduce(hits: Hits, options: Options, workspace: Workspace, bucket: int) -> Counter[str]:
    site = SiteMap(hits.page_names, options, workspace)
    method = _METHODS[options.method](options, site)
    visits = Visits(hits, method)
    forest = Forest(hits.page, method.parents(hits, visits.begins))

    def write(table: str, pieces: Iterable[pl.DataFrame]) -> int:
        written = 0
        for piece, rows in enumerate(pieces):
            with atomic_path(workspace.rows(table, bucket, piece)) as temporary:
                rows.write_ipc(temporary)
            written += rows.height
        return written

    visit_count = write("visits", visits.visit_rows(forest, with_arrivals=options.with_arrivals))
    write("pages", [visits.page_counts.table()])
    return Counter(
        hits=len(hits),
        outside_topology=len(hits) - int(site.is_known[hits.page].sum()),
        visitors=len(hits.visitor_names),
        visits=visit_count,
        paths=write("paths", visits.path_rows(forest)),
    )


class Rows(NamedTuple):
    """Row n covers the hits `first[n]` to `last[n]`, and has `lengths[n]` of the `steps`."""

    first: Ints
    last: Ints
    lengths: Ints
    steps: Ints  # Pages; a step back to page p is ~p.

    def halves(self) -> tuple["Rows", "Rows"]:
        row = len(self.first) // 2
        step = self.lengths[:row].sum()
        return (
            Rows(self.first[:row], self.last[:row], self.lengths[:row], self.steps[:step]),
            Rows(self.first[row:], self.last[row:], self.lengths[row:], self.steps[step:]),
        )


class Forest:
    """A bucket's hits as trees, each hit under the one that it was reached from.

    The nodes are the hits that are not reloads, numbered in order. A path runs from a root to a
    leaf, and a trail is a walk over a visit's trees in time order.
    """

    def __init__(self, pages: Ints, parents: Ints) -> None:
        is_node = parents != RELOAD
        node_at_hit = np.cumsum(is_node, dtype=np.int32) - 1
        parents = parents[is_node]
        self._page = pages[is_node]
        self._parent = np.where(parents == NEW_PATH, parents, node_at_hit[parents])
        # One more than there are nodes, so that every node has a next hit to end before.
        self._hit = _positions(np.append(is_node, True))
        del node_at_hit, parents  # Before the next step, which needs the most memory.
        self._depth = _depths(self._parent)
        if self._depth.max() >= MAX_PATH_PAGES:
            _cut_long_paths(self._parent, self._depth)

    def paths(self) -> Iterator[Rows]:
        is_leaf = np.ones(len(self._parent) + 1, np.bool_)  # The last item is for NEW_PATH.
        is_leaf[self._parent] = False
        all_leaves = _positions(is_leaf[:-1])
        for batch in _batches(self._depth[all_leaves] + 1):
            leaves = all_leaves[batch]
            lengths = self._depth[leaves] + 1
            ends = np.cumsum(lengths, dtype=np.int32)
            nodes = np.empty(ends[-1], np.int32)
            self._climb(nodes, leaves, lengths, ends - 1, direction=-1)
            roots = nodes[ends - lengths]
            yield Rows(self._hit[roots], self._hit[leaves + 1] - 1, lengths, self._page[nodes])

    def trails(self, bounds: Ints) -> Iterator[Rows]:
        """A row for each visit, with at most one step more than MAX_TRAIL_STEPS."""
        starts = np.searchsorted(self._hit, bounds).astype(np.int32)
        counts = np.minimum(np.diff(starts), MAX_TRAIL_STEPS + 1)
        for batch in _batches(counts):
            lengths, steps = self._trail_steps(starts[batch], counts[batch])
            after = bounds[batch.start + 1 : batch.stop + 1]
            yield Rows(bounds[batch], after - 1, lengths, steps)

    def arrivals(self, rows: Rows) -> tuple[Ints, Ints, NDArray[np.bool_]]:
        """For each forward step of these trails: its row, its hit, and whether it is a root."""
        starts, stops = np.searchsorted(self._hit, [rows.first, rows.last + 1]).astype(np.int32)
        counts = np.minimum(stops - starts, MAX_TRAIL_STEPS)
        nodes = np.repeat(starts, counts) + _positions_within(counts)
        row = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        return row, self._hit[nodes], self._parent[nodes] == NEW_PATH

    def _trail_steps(self, starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
        nodes = np.repeat(starts, counts) + _positions_within(counts)
        backs = self._depth[nodes - 1] + 1 - self._depth[nodes]
        backs[self._parent[nodes] == NEW_PATH] = 0
        first_back = self._parent[nodes - 1]
        # A return to an abandoned branch, in another tab or by Forward, is a single step.
        elsewhere = self._off_the_path(nodes, backs)
        backs[elsewhere], first_back[elsewhere] = 1, self._parent[nodes[elsewhere]]
        slots = np.cumsum(backs + 1, dtype=np.int32) - 1
        steps = np.empty(slots[-1] + 1, np.int32)
        steps[slots] = nodes
        self._climb(steps, first_back, backs, slots - backs, direction=1)
        steps = ~self._page[steps]
        steps[slots] = ~steps[slots]
        lengths = np.diff(slots[np.cumsum(counts) - 1], prepend=np.int32(-1))
        if lengths.max() > MAX_TRAIL_STEPS + 1:
            steps = steps[_positions_within(lengths) <= MAX_TRAIL_STEPS]
        return np.minimum(lengths, MAX_TRAIL_STEPS + 1), steps

    def _off_the_path(self, nodes: Ints, backs: Ints) -> Ints:
        """Which nodes' parents are not reached by going back so far from the node before."""
        parents = self._parent[nodes]
        which = _positions((parents != NEW_PATH) & (parents != nodes - 1))
        reached, left = nodes[which] - 1, backs[which]
        climbing = _positions(left > 0)
        while len(climbing):
            reached[climbing] = self._parent[reached[climbing]]
            left[climbing] -= 1
            climbing = climbing[left[climbing] > 0]
        return which[_positions(reached != parents[which])]

    def _climb(self, out: Ints, nodes: Ints, counts: Ints, slots: Ints, direction: int) -> None:
        """From each slot on, write a node and then its ancestors, `counts` of them in all."""
        while (wanted := counts > 0).any():
            nodes, counts, slots = nodes[wanted], counts[wanted], slots[wanted]
            out[slots] = nodes
            nodes, counts, slots = self._parent[nodes], counts - 1, slots + direction


def _depths(parent: Ints) -> Ints:
    """By pointer jumping: each round doubles how far up every node has looked."""
    is_child = parent != NEW_PATH
    depth: Ints = is_child.astype(np.int32)
    above = np.where(is_child, parent, np.arange(len(parent), dtype=np.int32))
    while (further := depth[above]).any():
        depth += further
        above = above[above]
    return depth


def _cut_long_paths(parent: Ints, depth: Ints) -> None:
    """In place, make a root of each node that overfills its path or whose parent precedes a cut."""
    parents, depths, root = parent.data, depth.data, 0
    for node, above in enumerate(parents):
        if above < root or depths[above] + 1 == MAX_PATH_PAGES:
            parents[node], depths[node], root = NEW_PATH, 0, node
        else:
            depths[node] = depths[above] + 1


def _positions(flags: NDArray[np.bool_]) -> Ints:
    """`np.flatnonzero` in half the memory."""
    return np.arange(len(flags), dtype=np.int32)[flags]


def _positions_within(lengths: Ints) -> Ints:
    """0, 1, 0, 1, 2 for the lengths 2 and 3."""
    ends = np.cumsum(lengths, dtype=np.int32)
    return np.arange(ends[-1], dtype=np.int32) - np.repeat(ends - lengths, lengths)


def _batches(sizes: Ints) -> Iterator[slice]:
    ends = np.cumsum(sizes)
    cuts = np.searchsorted(ends, np.arange(BATCH_STEPS, ends[-1], BATCH_STEPS))
    for start, stop in pairwise(np.unique([0, *cuts, len(sizes)]).tolist()):
        yield slice(start, stop)


class Visits:
    """Where each visit begins and ends, and the output rows that describe it."""

    def __init__(self, hits: Hits, method: Method) -> None:
        cuts = {"first_hit": hits.visitor[1:] != hits.visitor[:-1], **method.cuts(hits)}
        # Zero where the visit goes on; otherwise the number, from one, of the first reason.
        numbers = np.arange(1, len(cuts) + 1, dtype=np.uint8)
        reasons = np.insert(np.select(list(cuts.values()), list(numbers), np.uint8(0)), 0, 1)
        self._hits = hits
        self._reason_names = pl.Series(["", *cuts])
        self._reasons = reasons
        self.begins = reasons.astype(np.bool_)
        # Visit n is the hits in range(bounds[n], bounds[n + 1]).
        self._bounds = np.flatnonzero(np.append(self.begins, True)).astype(np.int32)
        self._first_visit_of_visitor = np.flatnonzero(reasons[self._bounds[:-1]] == 1)
        labels = hits.page_names.str.replace_all("|", "%7C", literal=True)
        # The second half is mirrored, so that the label of a step back to page p is at ~p.
        self._labels = pl.concat(
            [labels, pl.Series([CUT_SHORT_MARK]), BACK_MARK + labels.reverse()], rechunk=True
        )
        self._label_bytes = self._labels.str.len_bytes().to_numpy()
        self.page_counts = PageCounts(labels)  # Of the rows that `visit_rows` has given.

    def path_rows(self, forest: Forest) -> Iterator[pl.DataFrame]:
        for rows in self._in_pieces(forest.paths()):
            yield self._spans(rows).with_columns(path=self._joined(rows))

    def visit_rows(self, forest: Forest, *, with_arrivals: bool = False) -> Iterator[pl.DataFrame]:
        for rows in self._in_pieces(forest.trails(self._bounds)):
            too_long = rows.lengths > MAX_TRAIL_STEPS
            rows.steps[np.cumsum(rows.lengths)[too_long] - 1] = len(self._hits.page_names)
            entries, exits = self._hits.page[rows.first], self._hits.page[rows.last]
            self.page_counts.add(entries, exits, rows.lengths, rows.steps)
            yield self._spans(rows).with_columns(
                hits=pl.Series(rows.last - rows.first + 1, dtype=pl.Int64),
                entry=self._labels.gather(entries),
                exit=self._labels.gather(exits),
                reason=self._reason_names.gather(self._reasons[rows.first]),
                trail=self._joined(rows),
                **self._origins(rows),
                **(self._arrivals(forest, rows) if with_arrivals else {}),
            )

    def _origins(self, rows: Rows) -> dict[str, pl.Series]:
        """Those of the visits' first hits. What is not known is null."""
        distinct, row = np.unique(self._hits.origin[rows.first], return_inverse=True)
        read = [*map(read_origin, self._hits.page_names.gather(distinct))]
        table = pl.DataFrame(read, schema=dict.fromkeys(Origin._fields, pl.String), orient="row")
        return table.select(pl.all().replace("", None))[row].to_dict()

    def _arrivals(self, forest: Forest, rows: Rows) -> dict[str, pl.Series]:
        row, hit, is_root = forest.arrivals(rows)
        times = pl.Series(self._hits.time[hit]).cast(_INSTANT)
        steps = pl.DataFrame({"row": row, "arrivals": times, "jumps": is_root})
        return steps.group_by("row", maintain_order=True).all().drop("row").to_dict()

    def _in_pieces(self, batches: Iterable[Rows]) -> Iterator[Rows]:
        """Halves a batch until its text is small, as a page's name may be very long."""
        for rows in batches:
            if len(rows.first) == 1 or self._label_bytes[rows.steps].sum() <= PIECE_BYTES:
                yield rows
            else:
                yield from self._in_pieces(rows.halves())

    def _joined(self, rows: Rows) -> pl.Series:
        row = pl.Series(np.repeat(np.arange(len(rows.first)), rows.lengths)).set_sorted()
        steps = pl.DataFrame({"row": row, "label": self._labels.gather(rows.steps)})
        return steps.group_by("row", maintain_order=True).agg("label")["label"].list.join("|")

    def _spans(self, rows: Rows) -> pl.DataFrame:
        visitor = self._hits.visitor[rows.first]
        visit = np.searchsorted(self._bounds, rows.first, side="right")
        return pl.DataFrame(
            {
                "visitor": self._hits.visitor_names.gather(visitor),
                "visit": visit - self._first_visit_of_visitor[visitor],
                "start": pl.Series(self._hits.time[rows.first]).cast(_INSTANT),
                "end": pl.Series(self._hits.time[rows.last]).cast(_INSTANT),
            }
        )


class PageCounts:
    """How often visits began, ended and turned back at each page, for the report.

    They are counted here, while pages are still numbers, which is many times quicker than text.
    """

    def __init__(self, labels: pl.Series) -> None:
        self._labels = labels
        self._counts = {name: np.zeros(len(labels), np.int64) for name in _PAGE_COUNTS}

    def add(self, entries: Ints, exits: Ints, lengths: Ints, steps: Ints) -> None:
        """Count some visits, whose trails are given as in `Rows`."""
        is_back = steps < 0
        # No trail begins with a step back, so runs cannot cross from one trail into the next.
        next_is_back = np.roll(is_back, -1)
        goes_back = np.logical_or.reduceat(is_back, np.cumsum(lengths) - lengths)
        left, resumed = steps[~is_back & next_is_back], ~steps[is_back & ~next_is_back]
        counted = entries, exits, left, resumed, entries[goes_back]
        for counts, pages in zip(self._counts.values(), counted, strict=True):
            np.add.at(counts, pages, 1)

    def table(self) -> pl.DataFrame:
        table = pl.DataFrame({"page": self._labels, **self._counts})
        return table.filter(pl.sum_horizontal(_PAGE_COUNTS) > 0)
