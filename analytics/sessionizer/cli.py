"""`bookhall sessionize`, and the arguments and terminal handling that other commands share."""

import os
import signal
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from analytics.sessionizer import validators
from analytics.sessionizer.allocator import limit_polars_to_one_thread
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.inputs import print_notice, resolve_options
from analytics.sessionizer.options import CLEANINGS, METHODS, OUTPUT_FORMATS, Options
from analytics.sessionizer.pipeline import OnProgress, Stage, run_locally
from analytics.sessionizer.report import humanize
from analytics.sessionizer.workspace import REPORT_FILE, Summary

DESCRIPTION = "Turn web server logs into visits and the paths taken in them."
ACTIVITY = {
    Stage.PREPARE: "Looking at the input",
    Stage.MAP: "Reading lines",
    Stage.LEARN: "Learning habits",
    Stage.REDUCE: "Finding visits",
    Stage.MERGE: "Writing tables",
    Stage.PUBLISH: "Finishing",
}
_REASONS_LISTED = 3

# Does a run: `run_locally`, or the management command's function that uses Celery.
Runner = Callable[[Options, OnProgress], Summary]
# Called with the current activity, how much of it is finished, and how much there is.
ShowProgress = Callable[[str, int, int], None]


def main(argv: list[str]) -> int:
    """Run without the site, given the arguments that follow `sessionize`."""
    parser = ArgumentParser(prog="bookhall sessionize", description=DESCRIPTION, allow_abbrev=False)
    add_arguments(parser)
    arguments = parser.parse_intermixed_args(argv)
    if arguments.celery:
        parser.error("--celery needs the site's database: run it as `bookhall sessionize`")
    return run_command(lambda: ("\n".join(run(vars(arguments), run_locally)), 0))


def run(arguments: Mapping[str, Any], sessionize: Runner) -> Iterator[str]:
    """Do what the arguments ask, and yield the text to print. The management command calls it."""
    # Sampling the input may load Polars before any stage does.
    limit_polars_to_one_thread()
    if arguments["dry_run"]:
        from analytics.sessionizer.sampler import describe_dry_run  # Loads Polars.

        with resolve_options(arguments, check_site=False, out="") as options:
            yield from describe_dry_run(options)
        return
    if arguments["out"] is None:
        raise SessionizerError("Give --out DIR, the folder to write to, or --dry-run.")
    if arguments["timeout"] is not None and arguments["method"] != "timeout":
        print_notice("--timeout has no effect without --method timeout.")
    with resolve_options(arguments) as options, progress_bar() as on_progress:
        summary = sessionize(options, on_progress)
    yield format_summary(summary, options.out)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=argument_type(validators.path), metavar="DIR", help="the folder to write to")
    add_input_arguments(parser)
    for flag, choices, purpose in (
        ("--method", METHODS, "how visits are found"),
        ("--format", OUTPUT_FORMATS, "of the tables written"),
    ):
        add(flag, choices=choices, default=choices[0], help=f"{purpose} (default: {choices[0]})")
    add("--dry-run", action="store_true", help="only show how each file's first lines are read")
    add("--celery", action="store_true", help="run on the site's Celery workers")


def add_input_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("logs", nargs="+", metavar="LOG", help="a file, folder or glob, or - for standard input")
    for flag, check, metavar, purpose in (
        (
            "--site",
            validators.host,
            "HOST",
            "the site that was logged (default: found in the logs)",
        ),
        ("--topology", validators.path, "DIR", "a folder with the site's pages and links"),
        ("--home", validators.page, "PAGE", "the home page (default: /)"),
        (
            "--timeout",
            validators.minutes,
            "MINUTES",
            "the timeout method's gap: 30 (default), 90s, 1h",
        ),
        ("--workers", validators.workers, "N", "processes to use (default: one per core)"),
    ):
        add(flag, type=argument_type(check), metavar=metavar, help=purpose)
    add(
        "--clean",
        choices=CLEANINGS,
        default=CLEANINGS[0],
        help="minimal keeps robots and newer assets, and drops 304s (default: %(default)s)",
    )
    add_line_arguments(parser)
    for flag, check_each, metavar, purpose in (
        ("--keep-query", validators.text, "NAME", "a query parameter that tells pages apart"),
        (
            "--include",
            validators.page,
            "PREFIX",
            "paths that are pages, though they look like assets",
        ),
        ("--exclude", validators.page, "PREFIX", "paths to leave out"),
    ):
        kind = argument_type(check_each)
        add(flag, action="append", type=kind, metavar=metavar, help=f"{purpose} (repeatable)")


def add_line_arguments(parser: ArgumentParser) -> None:
    """Add the options that say how lines are parsed, for any command that reads logs."""
    parser.add_argument(
        "--log-format",
        type=argument_type(validators.text),
        metavar="FORMAT",
        help="an Apache LogFormat or nginx log_format string",
    )
    parser.add_argument(
        "--trusted-proxy",
        action="extend",
        type=argument_type(validators.networks),
        default=[],
        dest="trusted_proxies",
        metavar="NETWORK",
        help="a proxy whose X-Forwarded-For is believed (repeatable)",
    )


def argument_type(check: Callable[[str], object]) -> Callable[[str], object]:
    """Wrap a validator as an argparse type. Otherwise argparse would hide its error message."""

    def convert(text: str) -> object:
        try:
            return check(text)
        except ValueError as error:
            raise ArgumentTypeError(error) from None

    return convert


def run_command(work: Callable[[], tuple[str, int]], *, interrupted: str = "Interrupted.") -> int:
    """Call `work`, which returns the text to print and the exit status. SIGTERM acts as Ctrl-C."""
    on_terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        text, status = work()
    except SessionizerError as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(interrupted, file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, on_terminate)
    try:
        print(text, flush=True)
    except BrokenPipeError:  # Piped into `head`. Python would flush, and fail, again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return status


@contextmanager
def terminal_progress() -> Iterator[ShowProgress]:
    """Show a progress bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich.console import Console  # Slow to load.
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = ("{task.description:<20}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task("Starting", total=None)
        yield lambda activity, finished, total: progress.update(
            bar, description=activity, completed=finished, total=total
        )


@contextmanager
def progress_bar() -> Iterator[OnProgress]:
    with terminal_progress() as show:
        yield lambda stage, finished, parts: show(ACTIVITY[stage], finished, parts)


def format_summary(summary: Summary, out: str) -> str:
    lines = summary["lines"]
    counts = [("Lines", lines, "")]
    for label, count, reasons in (
        ("kept", summary["kept"], {}),
        ("filtered", summary["filtered"], summary["filtered_reasons"]),
        ("rejected", summary["rejected"], summary["rejected_reasons"]),
    ):
        counts.append(
            (f"  {label}", count, f"{humanize.share(count, lines):>5}  {_format_reasons(reasons)}")
        )
    counts += [
        ("Visitors", summary["visitors"], ""),
        ("Visits", summary["visits"], ""),
        ("Paths", summary["paths"], ""),
    ]
    width = len(f"{lines:,}")
    rows = [f"{label:<10}  {count:>{width},}  {note}".rstrip() for label, count, note in counts]
    rows.append("")
    if count := summary["kept_not_utf8"]:
        rows.append(f"Kept lines with bytes that are not UTF-8, left escaped: {count:,}")
    if count := summary["kept_outside_topology"] or 0:
        rows.append(f"Kept lines for pages that are not in the topology: {count:,}")
    return "\n".join([*rows, f"Written to {out}", f"Report: {Path(out) / REPORT_FILE}"])


def _format_reasons(reasons: dict[str, int]) -> str:
    ranked = humanize.commonest_first(reasons)
    if len(ranked) > _REASONS_LISTED + 1:
        ranked[_REASONS_LISTED:] = [("others", sum(n for _, n in ranked[_REASONS_LISTED:]))]
    return ", ".join(f"{reason.replace('_', ' ')} {count:,}" for reason, count in ranked)
