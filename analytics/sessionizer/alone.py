"""Runs the stages on this machine, with no database, broker or set-up."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, nullcontext
from functools import partial
from multiprocessing.context import SpawnContext, SpawnProcess
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.options import Options
from analytics.sessionizer.report import zone
from analytics.sessionizer.results.summary import Summary, read_summary
from analytics.sessionizer.stages import (
    OnProgress,
    Stage,
    count_parts,
    longest_first,
    make_output_folder,
    run_part,
)
from analytics.sessionizer.workspace import Workspace

_HIDING_SCRIPT = threading.Lock()


def sessionize(options: Options, on_progress: OnProgress = lambda *_: None) -> Summary:
    """Write the output files and return the summary. One worker means this very process."""
    out = make_output_folder(options)
    # Beside the output, because the system's temporary folder is often small or in memory.
    with (
        TemporaryDirectory(prefix=".work-", dir=out) as folder,
        _pool(options.workers) if options.workers > 1 else nullcontext() as pool,
    ):
        workspace = Workspace(Path(folder))
        zone.pin(workspace)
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


class _Worker(SpawnProcess):
    """Spawned, not forked, since the caller may have used Polars."""

    def start(self) -> None:
        # A spawned process runs its parent's script again if it can find it. Workers need nothing
        # from it, and a script with no `if __name__` guard would start the whole run over.
        with _HIDING_SCRIPT:
            script = sys.modules["__main__"]
            sys.modules["__main__"] = ModuleType("__main__")
            try:
                super().start()
            finally:
                sys.modules["__main__"] = script


class _Workers(SpawnContext):
    Process = _Worker


@contextmanager
def _pool(workers: int) -> Iterator[ProcessPoolExecutor]:
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(workers, _Workers(), initializer=_begin_worker) as pool:
        try:
            yield pool
        except BrokenProcessPool as error:
            raise SessionizerError(
                "A worker process was killed. If memory ran out, try fewer --workers."
            ) from error
        finally:
            # Otherwise the pool would work through everything queued before giving up on a
            # fault, and after a success would wait for each interpreter to tidy itself away.
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()


def _begin_worker() -> None:
    # One thread, as there is a worker for each core; and huge pages, for fewer page faults.
    os.environ.update(OPENBLAS_NUM_THREADS="1", POLARS_THP="1")
    gc.set_threshold(100_000)  # The work makes no cycles worth looking for so often.
    # Leave Ctrl-C to the parent, and do not outlive it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_after_parent, daemon=True).start()


def _exit_after_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
