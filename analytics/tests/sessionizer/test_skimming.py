"""The quick way through a block must give exactly what reading it line by line gives."""

import random

import polars as pl
import pytest

from analytics.sessionizer import mapping, skimming
from analytics.sessionizer.options import Options
from analytics.tests.sessionizer.logs import SITE, line, write_log

TARGETS = ["/", "/a?x=1", "/%EC%B1%85", "/%FF", "/a.CSS", "/robots.txt", f"http://{SITE}/b", "*"]
DAMAGE = ['"', '""', " ", "\\", "\t", "\r", "\0", "\ufeff", "é", "9", "-", "[", "]", ' "x"', ""]


def damaged_lines(rng):
    for at in range(1500):
        text = line(
            rng.choice(TARGETS),
            at * 7,
            rng.choice(["/a", "-", "", None, "https://elsewhere.example/", f"http://www.{SITE}"]),
            client=rng.choice(["192.0.2.1", "192.0.2.1:80", "2001:db8::1"]),
            user=rng.choice(["-", "ann", "ann lee", " "]),
            agent=rng.choice(["Firefox/1", "Googlebot/2.1", "-", ""]),
            method=rng.choice(["GET"] * 5 + ["POST"]),
            status=rng.choice([200] * 5 + [304, 404]),
            zone=rng.choice([0, 0, 9]),
        )
        if rng.random() < 0.6:
            place = rng.choice([rng.randrange(len(text)), len(text)])
            rest = rng.choice([text[place:], text[place + 1 :], text[place + 1 :], ""])
            text = text[:place] + rng.choice(DAMAGE) + rest
        yield text


@pytest.mark.parametrize("seed", range(6))
def test_skimming_changes_no_result(tmp_path, run_files, monkeypatch, seed):
    log = write_log(tmp_path / "access.log", [line(), *damaged_lines(random.Random(seed))])
    skimmed = skimming.skim(log.read_bytes(), 1, Options(logs=(), site=SITE, out=""))
    assert skimmed.views.height > 100 and skimmed.odd.height > 100
    settings = {"clean": ("standard", "minimal")[seed % 2], "keep_query": ("x",)}
    quick = run_files(log, **settings).files
    monkeypatch.setattr(mapping, "skim", lambda *block: None)
    assert run_files(log, **settings).files == quick


def test_two_requests_with_one_hash_stay_two(run, monkeypatch):
    monkeypatch.setattr(pl.DataFrame, "hash_rows", lambda rows: pl.zeros(rows.height, eager=True))
    assert run(line("/a"), line("/b", 1, "/a")).paths == ["/a|/b"]
