"""What a person sees of a run."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from analytics.sessionizer.stages import OnProgress, Stage
from analytics.sessionizer.summary import Summary

_ACTIVITY = {
    Stage.PREPARE: "Looking at the input",
    Stage.MAP: "Reading lines",
    Stage.REDUCE: "Finding visits",
    Stage.MERGE: "Writing tables",
    Stage.PUBLISH: "Finishing",
}


@contextmanager
def progress_bar() -> Iterator[OnProgress]:
    """Shown on standard error, and only if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    columns = ("{task.description:<20}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task("Starting", total=None)
        yield lambda stage, finished, parts: progress.update(
            bar, description=_ACTIVITY[stage], completed=finished, total=parts
        )


def describe(summary: Summary, out: str) -> str:
    rows = [
        (summary["lines"], "lines"),
        (summary["kept"], "  kept"),
        (summary["filtered"], "  filtered" + _reasons(summary["filtered_reasons"])),
        (summary["rejected"], "  rejected" + _reasons(summary["rejected_reasons"])),
        (summary["visitors"], "visitors"),
        (summary["visits"], "visits"),
        (summary["paths"], "paths"),
    ]
    width = len(f"{summary['lines']:,}")
    lines = [f"{count:>{width},} {label}" for count, label in rows]
    if count := summary["kept_not_utf8"]:
        lines.append(f"Kept lines with bytes that are not UTF-8, left escaped: {count:,}")
    if count := summary["kept_outside_topology"] or 0:
        lines.append(f"Kept lines for pages that are not in the topology: {count:,}")
    return "\n".join([*lines, f"Written to {out}"])


def _reasons(counts: dict[str, int]) -> str:
    commonest_first = sorted(counts.items(), key=lambda item: -item[1])
    listed = ", ".join(f"{reason.replace('_', ' ')} {count:,}" for reason, count in commonest_first)
    return f" ({listed})" if listed else ""
