import csv
import gzip
from collections import Counter

import pytest


@pytest.mark.parametrize(
    ("name", "site", "lines", "rejected"),
    [
        ("blog-apache.log", "semicomplete.com", 10_000, {"cut_off": 1}),
        ("shop-nginx.log", "zanbil.ir", 1_000, {}),
    ],
)
def test_every_line_is_accounted_for(shared_data, run_files, name, site, lines, rejected):
    output = run_files(shared_data / "logs" / name, site=site)
    summary = output.summary
    assert summary["lines"] == summary["kept"] + summary["filtered"] + summary["rejected"] == lines
    assert summary["rejected_reasons"] == rejected
    assert sum(map(int, output.column("visits", "hits"))) == summary["kept"] > 0


@pytest.mark.parametrize(
    ("name", "paths", "precision", "recall"),
    [("common.log.gz", 29_428, 0.919, 0.852), ("combined.log.gz", 31_028, 0.998, 0.975)],
)
def test_wikispeedia_walks_are_rebuilt(shared_data, run_files, name, paths, precision, recall):
    folder = shared_data / "wikispeedia"
    with gzip.open(folder / "true-paths.csv.gz", "rt", encoding="utf-8") as file:
        true = Counter((row["visitor"], row["path"]) for row in csv.DictReader(file))

    output = run_files(
        folder / name, site="wiki.example", clean="minimal", topology=str(folder / "topology")
    )

    found = Counter((row["visitor"], row["path"]) for row in output.rows("paths"))
    right = (found & true).total()
    assert found.total() == paths
    assert round(right / found.total(), 3) == precision
    assert round(right / true.total(), 3) == recall
