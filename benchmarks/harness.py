"""What every benchmark shares: options, timing, peak memory, result tables and the peers' Python.

A benchmark runs in a temporary folder, so it writes its files by bare names. The peers' Python
imports this module too, so it may use only the standard library.
"""

import csv
import inspect
import os
import subprocess
import sys
import time
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from statistics import median, quantiles
from typing import Any, NamedTuple, TypeVar

ROOT = Path(__file__).resolve().parents[1]
PUBLIC_DATA = ROOT.parent / "shared" / "data"  # Not part of this project.
PEERS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bookhall-peers"
BOOKHALL = str(Path(sys.executable).with_name("bookhall"))
SEED = "BENCHMARK_SEED"  # In the environment, so that child processes have it too.

Input = TypeVar("Input")
_missed: list[str] = []


# Options


@dataclass
class Benchmark:
    function: Callable[..., None]
    small: dict[str, object]

    def parse(self, command: str, arguments: list[str]) -> dict[str, Any]:
        parser = ArgumentParser(command, description=inspect.getdoc(self.function))
        parser.add_argument("--small", action="store_true", help="tiny sizes, and no targets")
        parser.add_argument("--seed", type=_natural, default=0, help="for other made-up data")
        for name, parameter in inspect.signature(self.function).parameters.items():
            parser.add_argument(f"--{name.replace('_', '-')}", **_option(parameter.default))
        if parser.parse_args(arguments).small:
            parser.set_defaults(**self.small)
        options = vars(parser.parse_args(arguments))
        return {k: v.resolve() if isinstance(v, Path) else v for k, v in options.items()}

    def run(self, small: bool, seed: int, **options: Any) -> int:
        os.environ[SEED] = str(seed)
        self.function(**options)
        if _missed:
            print(f"\nTargets missed: {len(_missed)}{' (ignored with --small)' * small}")
        return int(bool(_missed) and not small)


def benchmark(**small: object) -> Callable[[Callable[..., None]], Benchmark]:
    """The function's parameters become options. The values given here are those of `--small`."""
    return partial(Benchmark, small=small)


def _option(default: Any) -> dict[str, Any]:
    if isinstance(default, bool):
        return {"action": "store_true"}
    is_list = isinstance(default, tuple)
    values = default if is_list else [default]
    return {
        "type": _natural if isinstance(values[0], int) else type(values[0]),
        "nargs": "+" if is_list else None,
        "default": default,
        "help": f"default: {' '.join(map(str, values))}",
    }


def _natural(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError("must be a whole number, and not negative")
    return int(text)


def seeded(number: int) -> int:
    """A generator's own seed, moved by `--seed`."""
    return number + int(os.environ.get(SEED, 0))


# Timing


class Spread(NamedTuple):
    """In milliseconds."""

    median: float
    p95: float
    p99: float
    most: float


def seconds(call: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    began = clock()
    call()
    return clock() - began


def milliseconds(call: Callable[[], object]) -> float:
    return 1000 * seconds(call)


def median_seconds(call: Callable[[], object], repeats: int) -> float:
    return median(seconds(call) for _ in range(repeats))


def spread(call: Callable[[Input], object], inputs: Iterable[Input], warm_up: int = 0) -> Spread:
    """One call for each input. The first `warm_up` of them do not count."""
    return spread_of([milliseconds(partial(call, each)) for each in inputs][warm_up:])


def spread_of(times: list[float]) -> Spread:
    cuts = quantiles(times, n=100, method="inclusive")
    return Spread(cuts[49], cuts[94], cuts[98], max(times))


# Whole commands, with their peak memory

# A child's peak memory starts at its parent's, so a small process stands between.
MEASURER = """import resource, subprocess, sys, time
began = time.perf_counter()
status = subprocess.run(sys.argv[1:]).returncode
print("", time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)"""
RSS_PER_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10


class Cost(NamedTuple):
    seconds: float
    megabytes: int  # The peak of the largest process.


def measure(*command: str | Path, expect: str = "") -> Cost:
    """Ends the benchmark unless the command succeeds and prints `expect`."""
    measured = [sys.executable, "-S", "-c", MEASURER, *command]
    done = subprocess.run(measured, capture_output=True, text=True, errors="replace")
    if done.returncode or expect not in done.stdout:
        sys.exit(f"{' '.join(map(str, command))} went wrong:\n{done.stdout}{done.stderr}")
    taken, peak = done.stdout.split()[-2:]
    return Cost(float(taken), int(peak) // RSS_PER_MEGABYTE)


bookhall = partial(measure, BOOKHALL)


def take_turns(jobs: Mapping[str, Callable[[], Cost]], rounds: int) -> dict[str, Cost]:
    """Each job's median time and largest memory. Turns share the machine's drift among them."""
    runs = [{name: job() for name, job in jobs.items()} for _ in range(rounds)]
    return {
        name: Cost(median(r[name].seconds for r in runs), max(r[name].megabytes for r in runs))
        for name in jobs
    }


# Results, as Markdown tables


def table(*headings: str) -> None:
    print()
    row(*headings)
    print("|---" * len(headings) + "|")


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(figure, cells))} |", flush=True)


def figure(value: object) -> str:
    """A number to at least three digits, or three decimals. None is left blank."""
    if isinstance(value, float):
        return f"{value:,.{sum(abs(value) < limit for limit in (1, 10, 100))}f}"
    return f"{value:,}" if isinstance(value, int) else str(value or "")


def target(is_met: bool, text: str) -> str:
    """A cell that says whether the target is met. A miss makes the command exit with 1."""
    if not is_met:
        _missed.append(text)
    return f"{text}: {'met' if is_met else 'MISSED'}"


def at_most(value: float, limit: float, unit: str = "") -> str:
    return target(value <= limit, f"≤ {limit:,} {unit}".rstrip())


def cost_table(title: str, costs: Mapping[str, Cost], peer: str) -> None:
    table(title, "Seconds", f"Times {peer}", "MB")
    for name, cost in costs.items():
        row(name, cost.seconds, cost.seconds / costs[peer].seconds, cost.megabytes)


# Files


def rows_of(path: Path) -> Iterator[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        yield from csv.DictReader(file)


def write_csv(path: str | Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> Path:
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)
    return Path(path)


def has_data(path: Path) -> bool:
    if not path.exists():
        print(f"Skipped: the public data is not at {path}. Name it with --data.")
    return path.exists()


# The peers' virtual environment

NEWEST = ["django-oscar", "gunicorn", "duckdb", "tantivy"]
SHARED = ["django", "mysqlclient", "redis", "hiredis"]  # Both shops have Bookhall's versions.
PRINT_VERSIONS = """import sys
from importlib.metadata import version
print(", ".join(f"{name} {version(name)}" for name in sys.argv[1:]))"""


def install_peers(cache: Path) -> str:
    """Returns the path of their Python. The installation is kept between runs."""
    folder = cache / "venv"
    python, record = str(folder / "bin" / "python"), folder / "installed"
    wanted = [*NEWEST, *(f"{name}=={version(name)}" for name in SHARED)]
    if not record.exists() or record.read_text().split() != wanted:
        print(f"Installing the peers in {folder}", flush=True)
        measure(sys.executable, "-m", "venv", "--clear", folder)
        measure(python, "-m", "pip", "install", *wanted)
        record.write_text("\n".join(wanted))
    subprocess.run([python, "-c", PRINT_VERSIONS, *NEWEST, "Django"], check=True)
    return python
