"""The stages of a run, and how to run them here. `analytics.visits.chord` runs them on Celery.

Each stage has one or more parts, which pass their results on through files in a `Workspace`. Parts
may run in any order, at the same time, and more than once. A stage may begin when every part of
the stage before it has finished.

Importing this module does not load Polars. Polars sizes its thread pool on import, and it hangs in
a child that is forked after it has been used, so it is loaded by the process that does the work.
"""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from datetime import timedelta
from enum import StrEnum
from functools import partial
from importlib import import_module
from multiprocessing.context import SpawnContext, SpawnProcess
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import TYPE_CHECKING, Any

from analytics.sessionizer import validators
from analytics.sessionizer.allocator import POLARS_SETTINGS, limit_polars_to_one_thread
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.inputs import resolve_options
from analytics.sessionizer.options import CLEANINGS, METHODS, Options
from analytics.sessionizer.workspace import (
    Plan,
    Summary,
    Workspace,
    make_output_folder,
    read_summary,
    require_current_layout,
    save_time_zone,
)

if TYPE_CHECKING:
    import polars as pl


class Stage(StrEnum):
    PREPARE = "prepare"  # Plans the splits, and indexes the topology.
    MAP = "map"  # Turns each split's lines into hits, partitioned into buckets by visitor.
    LEARN = "learn"  # For the adaptive method, estimates the readers' habits from a sample.
    REDUCE = "reduce"  # Turns each bucket's hits into visits and paths.
    MERGE = "merge"  # Joins the buckets' rows into tables, and counts the report's figures.
    PUBLISH = "publish"  # Checks that no hit was lost, and writes the output folder.


# Called with the stage, how many of its parts have finished, and how many it has.
OnProgress = Callable[[Stage, int, int], None]
FileName = str | os.PathLike[str]

_TABLES = ("visits", "paths")
_MAIN_MODULE_LOCK = threading.Lock()


@dataclass(frozen=True)
class Result:
    summary: Summary
    visits: pl.DataFrame = field(repr=False)
    paths: pl.DataFrame = field(repr=False)
    rejected: pl.DataFrame = field(repr=False)
    notices: list[str]  # Files that were skipped, and how the site was chosen.


def sessionize(
    logs: FileName | Iterable[FileName],
    *,
    site: str | None = None,
    out: FileName | None = None,
    topology: FileName | None = None,
    home: str = "/",
    method: str = METHODS[0],
    clean: str = CLEANINGS[0],
    timeout: float | str | timedelta | None = None,
    log_format: str | None = None,
    trusted_proxies: str | Iterable[str] = (),
    keep_query: str | Iterable[str] = (),
    include: str | Iterable[str] = (),
    exclude: str | Iterable[str] = (),
    workers: int | None = None,
    on_progress: OnProgress = lambda *_: None,
) -> Result:
    """Find the visits and paths in web server logs: files, folders or globs.

    The arguments are the options of `bookhall sessionize`. With `out`, its files are kept there
    too, as Parquet. Raises SessionizerError for a problem with the arguments or the logs.
    """
    # Load Polars before a stage does, because a stage would limit the caller's to one thread.
    import polars as pl

    proxies = _each("trusted_proxies", validators.networks, trusted_proxies)
    arguments = {
        "logs": _each("logs", os.fsdecode, logs),
        "site": _optional("site", validators.host, site),
        "topology": _optional("topology", validators.path, topology),
        "home": _checked("home", validators.page, home),
        "method": _checked("method", validators.one_of(METHODS), method),
        "clean": _checked("clean", validators.one_of(CLEANINGS), clean),
        "timeout": _optional("timeout", validators.minutes, timeout),
        "log_format": _optional("log_format", validators.text, log_format),
        "trusted_proxies": [network for networks in proxies for network in networks],
        "keep_query": _each("keep_query", validators.text, keep_query),
        "include": _each("include", validators.page, include),
        "exclude": _each("exclude", validators.page, exclude),
        "workers": _optional("workers", validators.workers, workers),
    }
    if not arguments["logs"]:
        raise SessionizerError("logs: name at least one file, folder or glob.")
    notices: list[str] = []
    with TemporaryDirectory(prefix="sessionize-") as scratch:
        folder = _optional("out", validators.path, out) or scratch
        with resolve_options(arguments, notify=notices.append, out=folder) as options:
            summary = run_locally(options, on_progress)
        visits, paths, rejected = (
            pl.read_parquet(Path(folder, f"{table}.parquet"), glob=False)
            for table in ("visits", "paths", "rejected")
        )
    return Result(summary, visits, paths, rejected, notices)


def _checked(name: str, check: Callable[[Any], Any], value: object) -> Any:
    try:
        return check(value)
    except (ValueError, TypeError) as error:
        raise SessionizerError(f"{name}: {error}.") from None


def _optional(name: str, check: Callable[[Any], Any], value: object) -> Any:
    return None if value is None else _checked(name, check, value)


def _each(name: str, check: Callable[[Any], Any], given: object) -> list[Any]:
    several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return [_checked(name, check, value) for value in several]


def count_parts(workspace: Workspace, stage: Stage) -> int:
    match stage:
        case Stage.PREPARE:
            return 2  # The logs and the topology.
        case Stage.MAP:
            return len(Plan.load(workspace).splits)
        case Stage.REDUCE:
            return Plan.load(workspace).buckets
        case Stage.MERGE:
            return 2 * len(_TABLES)  # A part to write each table, then a quicker one to count it.
        case Stage.LEARN | Stage.PUBLISH:
            return 1


def longest_first(workspace: Workspace, stage: Stage, numbers: Iterable[int]) -> list[int]:
    """Order the parts so that the largest bucket, which takes longest, is not left for last."""
    if stage != Stage.REDUCE:
        return list(numbers)
    return sorted(numbers, key=lambda n: -sum(f.stat().st_size for f in workspace.all_hits(n)))


def run_part(options: Options, workspace: Workspace, stage: Stage, number: int) -> None:
    limit_polars_to_one_thread()
    # These load Polars.
    from analytics.sessionizer import mapper, output, planner, reducer, topology
    from analytics.sessionizer.methods import learner
    from analytics.sessionizer.report import figures

    try:
        if stage != Stage.PREPARE:
            require_current_layout(workspace)
        match stage:
            case Stage.PREPARE:
                (planner.make_plan, topology.index_topology)[number](options, workspace)
            case Stage.MAP:
                mapper.map_split(options, workspace, number)
            case Stage.LEARN if options.method == "adaptive":
                learner.learn_habits(options, workspace)
            case Stage.REDUCE:
                reducer.reduce_bucket(options, workspace, number)
            case Stage.MERGE if number < len(_TABLES):
                output.merge_table(options, workspace, _TABLES[number])
            case Stage.MERGE:
                figures.save_figures(workspace, _TABLES[number - len(_TABLES)])
            case Stage.PUBLISH:
                output.publish(options, workspace)
    except OSError as error:
        raise SessionizerError(f"The {stage} stage could not use its files: {error}.") from error


def run_locally(options: Options, on_progress: OnProgress = lambda *_: None) -> Summary:
    """Run every stage and return the summary. With one worker, no process is started."""
    out = make_output_folder(options)
    # Beside the output, because the system's temporary folder is often small or in memory.
    with (
        TemporaryDirectory(prefix=".work-", dir=out) as folder,
        _pool(options.workers) if options.workers > 1 else nullcontext() as pool,
    ):
        workspace = Workspace(Path(folder))
        save_time_zone(workspace)
        for stage in Stage:
            run = partial(run_part, options, workspace, stage)
            parts = longest_first(workspace, stage, range(count_parts(workspace, stage)))
            on_progress(stage, 0, len(parts))
            if pool is None:
                results: Iterator[None] = map(run, parts)
            else:
                futures = [pool.submit(run, number) for number in parts]
                results = (future.result() for future in as_completed(futures))
            for finished, _ in enumerate(results, start=1):
                on_progress(stage, finished, len(parts))
    return read_summary(options.out)


@contextmanager
def _pool(workers: int) -> Iterator[ProcessPoolExecutor]:
    others = set(multiprocessing.active_children())
    # Forking is quicker, but a child can hang if its parent has loaded Polars or has threads.
    can_fork = (
        sys.platform == "linux" and "polars" not in sys.modules and threading.active_count() == 1
    )
    context = multiprocessing.get_context("fork") if can_fork else _SpawnContext()
    with ProcessPoolExecutor(workers, context, initializer=_init_worker) as pool:
        try:
            yield pool
        except BrokenProcessPool as error:
            raise SessionizerError(
                "A worker process was killed. If memory ran out, try fewer --workers."
            ) from error
        finally:
            # Otherwise the pool would finish every queued part after an error, and would wait
            # for each interpreter to shut down after a success.
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()


class _SpawnedWorker(SpawnProcess):
    """A fresh interpreter, for a caller that cannot be forked."""

    def start(self) -> None:
        # A spawned process runs its parent's script again if it can find it. Workers need nothing
        # from it, and a script with no `if __name__` guard would start the whole run over.
        with _MAIN_MODULE_LOCK:
            script = sys.modules["__main__"]
            sys.modules["__main__"] = ModuleType("__main__")
            try:
                super().start()
            finally:
                sys.modules["__main__"] = script


class _SpawnContext(SpawnContext):
    Process = _SpawnedWorker


def _init_worker() -> None:
    limit_polars_to_one_thread()
    os.environ.update(POLARS_SETTINGS, OPENBLAS_NUM_THREADS="1")
    gc.set_threshold(100_000)  # The stages make few reference cycles, so collect less often.
    # Leave Ctrl-C to the parent, and do not outlive it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if callable(signal.getsignal(number)):  # A handler that came with the fork.
            signal.signal(number, signal.SIG_DFL)
    threading.Thread(target=_exit_after_parent, daemon=True).start()
    import_module("analytics.sessionizer.mapper")  # The worker is idle during the first stage.


def _exit_after_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
