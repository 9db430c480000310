"""Prints the accuracy tables of docs/reference/methods.md.

python -m benchmarks.accuracy
"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from analytics.sessionizer.compare import Score, Standard, compare, find_paths, read_truth
from analytics.sessionizer.options import Options
from benchmarks.simulated_readers import HOST, simulate
from benchmarks.tables import SHARED_DATA, print_header, print_row

WIKISPEEDIA = SHARED_DATA / "wikispeedia"
# The adaptive method's settings were chosen on the even-numbered walks, and on other seeds.
HELD_OUT = pl.col("visitor").str.contains("[13579]$")
SEED = 1
READERS = 3000
LOGS = {"combined": "yes", "common": "no"}


def print_wikispeedia() -> None:
    print("Wikispeedia: real walks, paths only\n")
    if not WIKISPEEDIA.is_dir():
        print(f"Skipped: the data is not part of this project, and is not at {WIKISPEEDIA}.\n")
        return
    truth = read_truth(WIKISPEEDIA / "true-paths.csv.gz", "wiki.example")
    everyone, held_out = Standard(truth), Standard(truth.filter(HELD_OUT))
    site = Options(
        logs=(),
        site="wiki.example",
        out="",
        topology=str(WIKISPEEDIA / "topology"),
        clean="minimal",
    )
    print_header(
        "Referrers", "Method", "Precision", "Recall", "F1", "Held-out recall", "Held-out F1"
    )
    for log, referrers in LOGS.items():
        options = replace(site, logs=(str(WIKISPEEDIA / f"{log}.log.gz"),))
        for method in ("adaptive", "reading-time", "referrer", "timeout"):
            if (log, method) != ("common", "referrer"):
                paths = find_paths(replace(options, method=method))
                half = _figures(held_out.score(paths.filter(HELD_OUT)).paths)
                print_row(referrers, method, *_figures(everyone.score(paths).paths), *half[1:])
    print()


def print_simulated(folder: Path) -> None:
    print(f"Simulated readers: {READERS:,} of them, seed {SEED}\n")
    simulate(folder, SEED, READERS)
    measures = [f"{kind} {name}" for kind in ("Visit", "Path") for name in ("P", "R", "F1")]
    print_header("Referrers", "Topology", "Method", *measures)
    for log, referrers in LOGS.items():
        for topology in (str(folder / "topology"), None):
            logs = (str(folder / f"{log}.log"),)
            options = Options(logs=logs, site=HOST, out="", topology=topology)
            for method, (visits, paths) in compare(options, folder / "truth.csv").scores.items():
                if topology or method in ("adaptive", "reading-time"):
                    case = (referrers, "yes" if topology else "no", method)
                    print_row(*case, *_figures(visits), *_figures(paths))


def _figures(score: Score) -> list[str]:
    return [f"{value:.3f}" for value in (score.precision, score.recall, score.f1)]


if __name__ == "__main__":
    print_wikispeedia()
    with TemporaryDirectory() as scratch:
        print_simulated(Path(scratch))
