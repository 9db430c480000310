import random
from urllib.parse import quote

import pytest

from analytics.tests.sessionizer import reference
from analytics.tests.sessionizer.logs import line, write_log, write_topology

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


@pytest.mark.parametrize("seed", range(8))
def test_any_sharing_of_the_work_gives_the_reference_result(tmp_path, run_files, seed):
    rng = random.Random(seed)
    words = {page: rng.choice([10, 400, 2000]) for page in rng.sample(PAGES, 5)}
    links = {(rng.choice(PAGES), rng.choice(PAGES)) for _ in range(20)}
    topology = str(write_topology(tmp_path / "topology", words, sorted(links)))
    files = {name: [] for name in ("x.log", "y.log", "z.log")}
    for hit in random_hits(rng):
        files[rng.choice(list(files))].append(hit)
    logs = [write_log(tmp_path / name, as_lines(hits, rng)) for name, hits in files.items()]

    output = run_files(*logs, topology=topology)

    found = {(v["visitor"], int(v["visit"])): (int(v["hits"]), []) for v in output.rows("visits")}
    for row in output.rows("paths"):
        found[row["visitor"], int(row["visit"])][1].append(row["path"])
    in_order = sorted(files, key=lambda name: (files[name][0].at, name))
    hits = [hit for name in in_order for hit in files[name]]
    assert found == reference.sessionize(hits, words, links)

    shared_out = run_files(
        *reversed(logs),
        topology=topology,
        split_bytes=rng.randrange(1500, 9000),
        workers=3 if seed == 0 else 1,
    )
    assert shared_out.files == output.files


def test_a_split_may_end_at_any_byte(run):
    lines = ["é", "", "\r", line(came_from=None)]
    whole = run(*lines).files
    assert all(run(*lines, split_bytes=size).files == whole for size in (2, 3, 5, 7))
