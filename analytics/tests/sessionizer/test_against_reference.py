import random
from itertools import pairwise
from urllib.parse import quote

import pytest

from analytics.sessionizer import planner
from analytics.sessionizer.options import METHODS
from analytics.tests.sessionizer import reference
from analytics.tests.sessionizer.helpers import line, write_log, write_topology

PAGES = ["/", "/a", "/b", "/c", "/d", "/e f", "/書", "/g,h"]
GAPS = [0, 0, 1, 2, 5, 10, 11, 59, 60, 120, 600]


def random_hits(rng):
    at = 0
    for _ in range(400):
        at += rng.choice(GAPS) if rng.random() < 0.3 else 0
        referrer = rng.choice([*PAGES, "-", "-", None, None])
        yield reference.Hit(f"reader {rng.randrange(5)}", at, rng.choice(PAGES), referrer)


def as_lines(hits, rng):
    for visitor, at, page, referrer in hits:
        yield line(
            quote(page),
            at,
            referrer and quote(referrer),
            user=visitor,
            zone=rng.choice([0, 9, -3.5]),
            agent=rng.choice(["Firefox/1", r"Firefox/1 \"odd\""]),
        )
        if rng.random() < 0.1:
            yield rng.choice(["", "noise \udcff", line("/a.css", at), line(at=at)[:-3]])


class Case:
    """Random hits, spread over three files, and a random topology."""

    def __init__(self, folder, seed):
        self.rng = rng = random.Random(seed)
        self.words = {page: rng.choice([10, 400, 2000]) for page in rng.sample(PAGES, 5)}
        self.links = {(rng.choice(PAGES), rng.choice(PAGES)) for _ in range(20)}
        self.settings = {
            "topology": str(write_topology(folder / "topology", self.words, sorted(self.links))),
            "timeout_minutes": rng.choice([0.5, 1, 10]),
        }
        files = {name: [] for name in ("x.log", "y.log", "z.log")}
        for hit in random_hits(rng):
            files[rng.choice(list(files))].append(hit)
        self.logs = [write_log(folder / name, as_lines(hits, rng)) for name, hits in files.items()]
        in_order = sorted(files, key=lambda name: (files[name][0].at, name))
        self.hits = [hit for name in in_order for hit in files[name]]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("method", ["reading-time", "referrer", "timeout"])
def test_a_method_gives_the_reference_result(tmp_path, run_files, method, seed):
    case = Case(tmp_path, seed)

    output = run_files(*case.logs, method=method, **case.settings)

    found = {(v["visitor"], int(v["visit"])): (int(v["hits"]), []) for v in output.rows("visits")}
    for row in output.rows("paths"):
        found[row["visitor"], int(row["visit"])][1].append(row["path"])
    minutes = case.settings["timeout_minutes"]
    assert found == reference.sessionize(case.hits, method, case.words, case.links, minutes)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("method", METHODS)
def test_any_sharing_of_the_work_gives_the_same_files(
    tmp_path, run_files, monkeypatch, method, seed
):
    case = Case(tmp_path, seed)

    whole = run_files(*case.logs, method=method, **case.settings)
    monkeypatch.setattr(planner, "LOG_BYTES_PER_BUCKET", 20_000)
    shared_out = run_files(
        *reversed(case.logs),
        method=method,
        split_bytes=case.rng.randrange(1500, 9000),
        workers=2 if (method, seed) == ("adaptive", 0) else 1,  # Processes are slow to start.
        **case.settings,
    )

    assert shared_out.files == whole.files


@pytest.mark.parametrize("seed", range(5))
def test_adaptive_paths_take_only_steps_that_were_possible(tmp_path, run_files, seed):
    case = Case(tmp_path, seed)
    mapped = {*case.words, *(page for link in case.links for page in link)}
    possible = case.links | {(hit.referrer, hit.page) for hit in case.hits if hit.referrer}

    output = run_files(*case.logs, method="adaptive", **case.settings)

    assert sum(map(int, output.column("visits", "hits"))) == len(case.hits)
    steps = {step for path in output.paths for step in pairwise(path.split("|"))}
    assert {step for step in steps if set(step) <= mapped} <= possible
    for trail in output.column("visits", "trail"):
        # A step back may also lead to a branch that was left.
        steps = trail.split("|")
        assert all(step[1:] in steps[:at] for at, step in enumerate(steps) if step[0] == "<")


def test_a_split_may_end_at_any_byte(run):
    lines = ["é", "", "\r", line(came_from=None)]
    whole = run(*lines).files
    assert all(run(*lines, split_bytes=size).files == whole for size in (2, 3, 5, 7))
