"""Bookhall's four busiest pages under load, beside django-oscar and a bare Django view."""

import os
import shutil
import signal
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import PEERS, at_most, benchmark, figure, install_peers, row, table, target
from benchmarks.pages import load
from benchmarks.pages.shops import TUNED_OSCAR_ROUTES, Launcher, Shop
from benchmarks.pages.workload import CART_LINES, VISITORS, Case, Page, cases
from benchmarks.sites import LOOPBACK
from core.files import locked

TIMES_OSCAR = {
    Case(Page.BROWSE, False, is_warm=True): 25,
    Case(Page.BOOK, False, is_warm=True): 25,
    **{Case(Page.BROWSE, True, is_warm): 15 for is_warm in (False, True)},
    **{Case(Page.BOOK, True, is_warm): 5 for is_warm in (False, True)},
    **dict.fromkeys(cases([Page.ADD, Page.CART]), 10),
}
MOST_SLOWDOWN = 1.25
MOST_MS = 50
WORKERS = min(os.cpu_count() or 1, 4)

Results = Mapping[Case, load.Result]


@benchmark(books=VISITORS, large=0, warm_up=0.2, seconds=0.2, rounds=1)
def pages(
    only: Sequence[Page] = tuple(Page),
    books: int = 10_000,
    large: int = 100_000,
    no_oscar: bool = False,
    warm_up: float = 2.0,
    seconds: float = 2.0,
    rounds: int = 3,
    workers: int = WORKERS,
    reuse: bool = False,
    serve: bool = False,
    peers: Path = PEERS,
) -> None:
    """Loads each page as a guest and as a member, in --rounds turns of --seconds. It needs wrk.

    A shop has as many members as books, and --workers web processes. --large 0 leaves out the
    larger Bookhall. --reuse keeps the filled shops in --peers, and uses those that were kept.
    --serve only starts a filled Bookhall, for profiling.
    """
    if books < VISITORS or 0 < large <= books:
        sys.exit(f"--books must be at least {VISITORS:,}, and --large more than that, or 0.")
    if min(warm_up, seconds, rounds, workers) <= 0:
        sys.exit("--warm-up, --seconds, --rounds and --workers must be more than 0.")
    if not (serve or shutil.which("wrk")):
        sys.exit("This needs wrk, the load generator. On Debian: sudo apt-get install wrk")
    peers.mkdir(parents=True, exist_ok=True)
    with locked(peers / "lock", wait=False) as is_held:
        if not is_held:
            sys.exit(f"Another run is using {peers}. Name another folder with --peers.")
        folder = peers / "shops" if reuse else Path.cwd()
        with Launcher(folder, install_peers(peers), workers) as launcher:
            print("Filling and starting the shops", flush=True)
            shops = {"ours": launcher.bookhall(books)}
            if serve:
                return serve_until_stopped(launcher, shops["ours"])
            if not no_oscar:
                shops["oscar"] = launcher.oscar(books)
            if large:
                shops["large"] = launcher.bookhall(large)
            launcher.open(list(shops.values()))
            if not no_oscar:
                shops["tuned"] = replace(
                    shops["oscar"], name="Tuned Oscar", routes=TUNED_OSCAR_ROUTES
                )
            load.wait_until_idle(folder)
            pace = load.Pace(warm_up, seconds, rounds)
            results = measure_shops(shops, only, pace)
            ceiling, server = load.ceiling(launcher.bare_view(), pace)
    print(f"\nThe ceiling, a bare Django view: {ceiling:,.0f} requests/s ({server})")
    print_bookhall(shops["ours"].name, results["ours"], ceiling)
    if not no_oscar:
        print_oscar("Oscar", results["oscar"], results["ours"], TIMES_OSCAR)
        print_oscar("Tuned Oscar", results["tuned"], results["ours"], targets={})
    if large:
        print_scale(shops["large"].name, results["large"], results["ours"])


@benchmark(books=(VISITORS,))
def every_page(
    books: Sequence[int] = (10_000, 100_000), reuse: bool = False, peers: Path = PEERS
) -> None:
    """Times every page, admin list and API list, one request at a time, the slowest first.

    A shop has as many members as books, and half as many orders. --reuse is as for `pages`.
    """
    times = []
    for size in books:
        folder = peers / "shops" if reuse else Path.cwd()
        folder.mkdir(parents=True, exist_ok=True)
        with Launcher(folder, sys.executable, workers=1) as launcher:
            launcher.open([shop := launcher.bookhall(size)])
            load.wait_until_idle(folder)
            times.append(shop.controller.call("time_pages"))
    table("Median ms, by books", *(f"{size:,}" for size in books), "Target")
    for name, most in sorted(times[-1].items(), key=lambda pair: -pair[1]):
        row(name, *(each.get(name) for each in times), at_most(most, MOST_MS, "ms"))


def measure_shops(
    shops: Mapping[str, Shop], only: Sequence[Page], pace: load.Pace
) -> Mapping[str, Results]:
    results: dict[str, dict[Case, load.Result]] = {name: {} for name in shops}
    for case in cases(only):
        names = [name for name, shop in shops.items() if case.page in shop.routes.paths]
        found = load.compete([shops[name] for name in names], case, pace)
        for name, result in zip(names, found, strict=True):
            results[name][case] = result
        rates = (f"{shops[name].name} {results[name][case].medians.rate:.0f}/s" for name in names)
        print(f"  {case}: {'; '.join(rates)}", flush=True)
    return results


def serve_until_stopped(launcher: Launcher, shop: Shop) -> None:
    launcher.open([shop])
    print(f"Serving at http://{LOOPBACK}:{shop.ports['up']}/ with BOOKHALL_HOME={shop.home.path}")
    for is_member, name in ((False, "guest"), (True, "member")):
        shop.controller.call("set_carts", is_member, CART_LINES)
        file = shop.home.path / f"{name}-cookies.txt"
        file.write_text("\n".join(shop.cookies[is_member]) + "\n")
        print(f"Cookies of {name}s with full carts are in {file}")
    print("Ctrl-C stops it.", flush=True)
    signal.pause()


HEADINGS = "Requests/s", "CPU ms", "Queries"


def cells(case: Case, result: load.Result) -> list[object]:
    """The rate is the median, and half the gap between the fastest turn and the slowest."""
    rates, (rate, queries, processor_ms) = [turn.rate for turn in result.turns], result.medians
    spread = (max(rates) - min(rates)) / 2 / rate
    return [case, f"{figure(rate)} ±{spread:.0%}", processor_ms, f"{queries:.1f}"]


def print_bookhall(name: str, ours: Results, ceiling: float) -> None:
    table(name, *HEADINGS, "Of the ceiling")
    for case, result in ours.items():
        row(*cells(case, result), f"{result.medians.rate / ceiling:.1%}")


def print_oscar(name: str, oscars: Results, ours: Results, targets: Mapping[Case, int]) -> None:
    table(name, *HEADINGS, "Server", "Bookhall's rate, in times this", "Target")
    for case, result in oscars.items():
        ratio, least = ours[case].medians.rate / result.medians.rate, targets.get(case)
        verdict = target(ratio >= least, f"≥ {least}") if least else None
        row(*cells(case, result), result.server, ratio, verdict)


def print_scale(name: str, large: Results, small: Results) -> None:
    table(name, *HEADINGS, "Slowdown", "Target")
    for case, result in large.items():
        ratio = small[case].medians.rate / result.medians.rate
        row(*cells(case, result), ratio, at_most(ratio, MOST_SLOWDOWN))
