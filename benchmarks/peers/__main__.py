"""Bookhall beside django-oscar, a bare Django view and DuckDB; see docs/benchmarks.md."""

import os
import signal
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import sessionizer
from benchmarks.peers import load, meters, turns
from benchmarks.peers.opening import Stage
from benchmarks.peers.report import Report
from benchmarks.peers.scratch import install_peers
from benchmarks.peers.shops import TUNED_OSCAR_ROUTES
from benchmarks.peers.workload import CART_LINES, VISITORS, Page, Row
from benchmarks.running_site import LOOPBACK
from core.errors import Refusal
from core.files import locked

PARTS = ["pages", "scale", "sessionize"]
ROOT = Path(__file__).resolve().parents[2]


def at_least(least: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if int(text) < least:
            raise ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return number


def read_options() -> Namespace:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    parser = ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (the default); or serve")
    add("--only", nargs="+", type=Page, choices=list(Page), default=list(Page), help="these pages")
    add("--no-oscar", action="store_true")
    add("--reuse", action="store_true", help="keep the filled shops, and use those that were kept")
    for name, default, least, meaning in [
        ("books", 10_000, VISITORS, "and as many members"),
        ("large", 100_000, VISITORS, "books and members, for scale"),
        ("lines", 4_000_000, 1000, "to sessionize"),
        ("warm-up", 2, 1, "seconds, for each row and server"),
        ("seconds", 2, 1, "in a turn"),
        ("rounds", 3, 1, "of turns"),
        ("workers", min(os.cpu_count() or 1, 4), 1, "processes of each web server"),
    ]:
        add(f"--{name}", type=at_least(least), default=default, help=f"{meaning} ({default:,})")
    add("--scratch", type=Path, default=cache / "bookhall-peers", help="(%(default)s)")
    options = parser.parse_args()
    options.parts, options.scratch = options.parts or PARTS, options.scratch.resolve()
    if options.parts != ["serve"] and not set(options.parts) <= set(PARTS):
        parser.error(f"choose parts from {', '.join(PARTS)}, or serve alone")
    if "scale" in options.parts and options.large <= options.books:
        parser.error("--large must be more than --books")
    return options


def compare_shops(stage: Stage, options: Namespace, report: Report) -> None:
    print("Filling and starting the shops", flush=True)
    shops = {"small": stage.bookhall(options.books)}
    if "pages" in options.parts and not options.no_oscar:
        shops["oscar"] = stage.oscar(options.books)
    if "scale" in options.parts:
        shops["large"] = stage.bookhall(options.large)
    stage.open(list(shops.values()))
    if oscar := shops.get("oscar"):
        shops["tuned"] = replace(oscar, name="Tuned Oscar", routes=TUNED_OSCAR_ROUTES)
    meters.wait_until_idle(stage.folder)

    pace = turns.Pace(options.warm_up, options.seconds, options.rounds)
    results: dict[str, dict[Row, turns.Result]] = {name: {} for name in shops}
    for row in (Row(page, is_member) for page in options.only for is_member in (False, True)):
        names = [name for name, shop in shops.items() if row.page in shop.routes.paths]
        found = turns.compete([shops[name] for name in names], row, pace)
        for name, result in zip(names, found, strict=True):
            results[name][row] = result
        rates = (f"{shops[name].name} {results[name][row].medians.rate:.0f}/s" for name in names)
        print(f"  {row}: {'; '.join(rates)}", flush=True)
    if "pages" in options.parts:
        ceiling = turns.ceiling(stage.bare_view(), pace)
        report.pages(results["small"], results.get("oscar", {}), ceiling, options.books)
    if "tuned" in results:
        report.tuned(results["small"], results["tuned"])
    if "scale" in options.parts:
        report.scale(results["small"], results["large"], (options.books, options.large))


def compare_sessionizers(peers_python: str, options: Namespace, report: Report) -> None:
    commands = {"ours": sessionizer.sessionize(), "DuckDB": sessionizer.duckdb(peers_python)}
    with TemporaryDirectory(dir=options.scratch) as folder, chdir(folder):
        sessionizer.make_input(options.lines)
        sessionizer.interleaved(commands, rounds=1)  # To warm up.
        costs = sessionizer.interleaved(commands, options.rounds)
    report.sessionize(costs["ours"].seconds, costs["DuckDB"].seconds, options.lines)


def serve(stage: Stage, size: int) -> None:
    shop = stage.bookhall(size)
    stage.open([shop])
    print(f"Serving at http://{LOOPBACK}:{shop.ports['up']}/ with BOOKHALL_HOME={shop.home.path}")
    for is_member, name in ((False, "guest"), (True, "member")):
        shop.keeper.do("set_carts", is_member, CART_LINES)
        file = shop.home.path / f"{name}-cookies.txt"
        file.write_text("\n".join(shop.cookies[is_member]) + "\n")
        print(f"Cookies of {name}s with full carts are in {file}")
    print("Ctrl-C stops it.", flush=True)
    signal.pause()


def isolate() -> None:
    """No process may find the settings, or the servers, of a real shop."""
    for name in list(os.environ):
        if name.startswith("BOOKHALL_") or name in ("DATABASE_URL", "REDIS_URL", "EMAIL_URL"):
            del os.environ[name]
    os.environ.update(BOOKHALL_IGNORE_ENV_FILE="1", PYTHONPATH=str(ROOT))


def run(options: Namespace) -> int:
    parts, report = set(options.parts), Report()
    if parts & {"pages", "scale"}:
        load.require_wrk()
    peers_python = install_peers(options.scratch)
    with TemporaryDirectory(dir=options.scratch) as throwaway:
        folder = options.scratch / "shops" if options.reuse else Path(throwaway)
        with Stage(folder, peers_python, options.workers) as stage:
            if "serve" in parts:
                serve(stage, options.books)
            if parts & {"pages", "scale"}:
                compare_shops(stage, options, report)
    if "sessionize" in parts:
        compare_sessionizers(peers_python, options, report)
    print(f"Targets missed: {report.missed}")
    return int(report.missed > 0)


def main() -> int:
    options = read_options()
    isolate()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers are stopped.
    options.scratch.mkdir(parents=True, exist_ok=True)
    try:
        with locked(options.scratch / "lock", wait=False) as is_held:
            if not is_held:
                sys.exit(f"Another run is using {options.scratch}. Name another with --scratch.")
            return run(options)
    except Refusal as refusal:
        sys.exit(str(refusal))
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
