"""The fast parser must give exactly what reading line by line gives."""

import random

import pytest

from analytics.sessionizer import columns, mapper
from analytics.sessionizer.mapper import FastParser, HitEncoder
from analytics.sessionizer.options import Options
from analytics.tests.sessionizer.helpers import SITE, line, write_log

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
    monkeypatch.setattr(mapper, "_CACHED_BYTES", 4096)
    log = write_log(tmp_path / "access.log", [line(), *damaged_lines(random.Random(seed))])
    parsed = FastParser(HitEncoder(Options(logs=(), site=SITE, out=""))).parse(log.read_bytes(), 1)
    assert parsed.views.height > 100 and parsed.unparsed.height > 100
    settings = {"clean": ("standard", "minimal")[seed % 2], "keep_query": ("x",)}
    quick = run_files(log, **settings).files
    monkeypatch.setattr(FastParser, "parse", lambda *block: None)
    assert run_files(log, **settings).files == quick


def test_a_status_and_size_are_skimmed_only_if_sound():
    sound = ["304 12345678901", "200 -", "200 0"]
    odd = [
        "200",
        "200 ",
        "200 --",
        "200 1-",
        "200 x",
        "20 12",
        "2000 1",
        "200_1",
        "200 " + "1" * 12,
    ]
    head = '192.0.2.1 - - [01/Jan/2026:00:00:00 +0000] "GET / HTTP/1.1"'
    for tail in ("", ' "-" "Firefox/1"'):
        block = "".join(f"{head} {result}{tail}\n" for result in odd + sound).encode()
        parsed = FastParser(HitEncoder(Options(logs=(), site=SITE, out=""))).parse(
            block + block[:-1], 1
        )
        assert parsed.views["line"].to_list() == [10, 11, 12, 22, 23, 24]


def test_a_full_memo_starts_afresh(run, monkeypatch):
    lines = [line(f"/{n % 9}", n, f"/{(n - 1) % 9}", user=f"reader{n % 4}") for n in range(60)]
    whole = run(*lines).files
    monkeypatch.setattr(mapper, "BLOCK_BYTES", 700)
    monkeypatch.setattr(columns, "MAX_MEMO_BYTES", 800)
    assert run(*lines).files == whole
