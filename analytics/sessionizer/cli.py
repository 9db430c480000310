"""`bookhall sessionize`. The management command shares these arguments."""

import os
import signal
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from analytics.sessionizer import alone, console, urls
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.options import CLEANINGS, METHODS, OUTPUT_FORMATS, Options

DESCRIPTION = "Turn web server logs into visits and the paths taken in them."
MAX_WORKERS = 256


def main(argv: list[str]) -> int:
    """Run alone, given the arguments that follow `sessionize`."""
    parser = ArgumentParser(prog="bookhall sessionize", description=DESCRIPTION, allow_abbrev=False)
    add_arguments(parser)
    arguments = parser.parse_args(argv)
    if arguments.celery:
        parser.error("--celery needs the site's database: run it as `bookhall sessionize`")
    options = options_from(vars(arguments))
    # Being terminated tidies up as Ctrl-C does.
    on_terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with console.progress_bar() as on_progress:
            summary = alone.sessionize(options, on_progress)
    except SessionizerError as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, on_terminate)
    print(console.describe(summary, options.out))
    return 0


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("logs", nargs="+", type=_path, metavar="LOG", help="a log: plain, gz, bz2 or xz")
    add("--site", required=True, type=_host, metavar="HOST", help="the site that was logged")
    add("--out", required=True, type=_path, metavar="DIR", help="the folder to write to")
    add("--topology", type=_path, metavar="DIR", help="a folder with the site's pages and links")
    add("--home", type=_page, default="/", metavar="PAGE", help="the home page (default: /)")
    for flag, choices, purpose in (
        ("--method", METHODS, "how visits are found"),
        ("--clean", CLEANINGS, "minimal keeps robots and newer kinds of asset, and drops 304s"),
        ("--format", OUTPUT_FORMATS, "of the tables written"),
    ):
        add(flag, choices=choices, default=choices[0], help=f"{purpose} (default: {choices[0]})")
    for flag, kind, metavar, purpose in (
        ("--keep-query", str, "NAME", "a query parameter that tells pages apart"),
        ("--include", _page, "PREFIX", "paths that are pages, though they look like assets"),
        ("--exclude", _page, "PREFIX", "paths to leave out"),
    ):
        add(flag, action="append", type=kind, metavar=metavar, help=f"{purpose} (repeatable)")
    add("--workers", type=_workers, metavar="N", help="processes to use (default: one per core)")
    add("--celery", action="store_true", help="run on the site's Celery workers")


def options_from(arguments: Mapping[str, Any]) -> Options:
    return Options(
        logs=tuple(arguments["logs"]),
        site=arguments["site"],
        out=arguments["out"],
        topology=arguments["topology"],
        home=arguments["home"],
        method=arguments["method"],
        clean=arguments["clean"],
        keep_query=tuple(arguments["keep_query"] or ()),
        include=tuple(arguments["include"] or ()),
        exclude=tuple(arguments["exclude"] or ()),
        output_format=arguments["format"],
        workers=arguments["workers"] or _cores(),
    )


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _path(text: str) -> str:
    """Absolute, because a Celery worker has a working directory of its own."""
    path = str(Path(text).absolute())
    if urls.encode_undecodable(path) != path:
        raise ArgumentTypeError(f"the name {path!r} is not UTF-8; rename it")
    return path


def _host(text: str) -> str:
    try:
        return urls.bare_host(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a host such as shop.example") from None


def _page(text: str) -> str:
    if not text.startswith("/"):
        raise ArgumentTypeError(f"{text!r} must begin with a slash")
    return text


def _workers(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= MAX_WORKERS):
        raise ArgumentTypeError(f"{text!r} is not a number from 1 to {MAX_WORKERS}")
    return int(text)
