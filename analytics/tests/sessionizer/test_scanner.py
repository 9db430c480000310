"""A log read by its repeats must give exactly what reading every line gives."""

import json
import random
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from analytics.sessionizer import mapper, repeats, scanner
from analytics.sessionizer.encoder import PARTS
from analytics.sessionizer.formats.layout import segment
from analytics.tests.sessionizer import samples
from analytics.tests.sessionizer.helpers import BROWSER, NOON, SITE, line, write_log
from analytics.tests.sessionizer.samples import Request, Server
from analytics.tests.sessionizer.test_fuzzing import damaged


def plain(r, tail=""):
    at = (r.time - NOON).total_seconds()
    fields = {"client": r.client, "user": r.user or "-", "method": r.method, "status": r.status}
    return line(r.target, at, r.referrer or "-", agent=r.agent, **fields) + tail


def given(log_format, write):
    return Server(write, None, log_format=log_format)


SERVERS = samples.SERVERS | {
    "plain": Server(plain, None),
    "crlf": Server(lambda r: plain(r, "\r"), None),
    "common": Server(lambda r: plain(r).rpartition(" 5 ")[0] + " -", None),
    "docker": Server(lambda r: json.dumps({"log": plain(r, "\n"), "stream": "stdout"}), None),
    "traefik_text": Server(lambda r: plain(r, f' 7 "{r.host}@docker" "http://10.0.0.9" 3ms'), None),
    "haproxy": Server(
        lambda r: (
            f"Mar  1 12:00:00 lb haproxy[9]: {r.client}:{r.time.microsecond} "
            f"[{r.time:%d/%b/%Y:%H:%M:%S.%f}] web app/a 1/0/3/6/10 {r.status} 27 - - ---- "
            f'1/1/1/1/0 0/0 "{r.line}"'
        ),
        None,
    ),
    "milliseconds": given(
        "$msec|$remote_user|$status|$remote_addr|$request_uri",
        lambda r: f"{r.time.timestamp():.3f}|{r.user}|{r.status}|{r.client}|{r.target}",
    ),
    "nanoseconds": given(
        "%{usec}t %a %U%q", lambda r: f"{round(r.time.timestamp() * 1e6)}789 {r.client} {r.target}"
    ),
    "fraction": given(
        "%{%F %T}t.%{msec_frac}t %u %>s %U",
        lambda r: f"{f'{r.time:%F %T.%f}'[:-3]} {r.user} {r.status} {r.target}",
    ),
    "bare_time": given(
        "$time_local $remote_addr $request_uri", lambda r: f"{r.stamp} {r.client} {r.target}"
    ),
}
USUAL = {
    "target": ["/", "/a?x=1", "/b?utm_source=letter", "/%EC%B1%85", "/a.CSS", "/%FF", "/a|b"],
    "referrer": [None, f"https://{SITE}/a", f"https://{SITE}/", "https://www.google.de/"],
    "client": ["192.0.2.1", "192.0.2.7", "8.8.8.8"],
    "user": [None, None, "ann", "bob"],
    "agent": [BROWSER, "Mozilla/5.0 (iPhone) Mobile Safari/604.1", "Googlebot/2.1"],
    "method": ["GET"] * 5 + ["POST"],
    "status": [200] * 5 + [304, 404],
    "host": [SITE] * 5 + ["other.example"],
    "forwarded": [None, "198.51.100.7"],
}
ODD = {
    "target": ["/robots.txt", "/책", "*", f"http://{SITE}/b", '/"x'],
    "client": ["2001:db8::1", "192.0.2.1:80"],
    "user": ["ann lee", "a|b", "a|200", "200", " "],
    "agent": ["", 'A" "b', "Firefox\\"],
    "forwarded": ["203.0.113.9, 198.51.100.7"],
}


def requests(rng, count):
    for n in range(count):
        fields = {name: rng.choice(values) for name, values in USUAL.items()}
        yield Request(time=NOON + timedelta(seconds=n * 7 + rng.random()), **fields)


def awkward_log(rng, server):
    for request in requests(rng, 1500):
        if rng.random() < 0.15:
            name = rng.choice([*ODD])
            request = replace(request, **{name: rng.choice(ODD[name])})
        text = server.write(request)
        yield damaged(rng, text).replace("#Fields", "#") if rng.random() < 0.3 else text


@pytest.fixture
def both_ways(tmp_path, run_files, monkeypatch):
    """Checks that the results agree, and gives the share of the lines that the scanner served."""
    served, scan = [], repeats.RepeatReader.scan

    def counted(reader, block):
        scanned = scan(reader, block)
        served.append(len(scanned.known) if scanned else 0)
        return scanned

    def run(lines, **settings):
        log = write_log(tmp_path / "access.log", lines)
        parsed = run_files(log, **settings)
        with monkeypatch.context() as patch:
            patch.setattr(mapper, "SCAN_FROM_BYTES", 0)
            patch.setattr(mapper, "BLOCK_BYTES", log.stat().st_size // 3)
            patch.setattr(repeats.RepeatReader, "scan", counted)
            scanned = run_files(log, **settings)
        assert scanned.summary == parsed.summary and parsed.summary["kept"]
        assert scanned.files == parsed.files
        return sum(served) / len(lines)

    return run


@pytest.mark.parametrize("name", SERVERS)
def test_the_scanner_serves_the_ordinary_lines_of_every_format(both_ways, name):
    server = SERVERS[name]
    usual = [r for r in requests(random.Random(0), 600) if "|" not in r.target]
    assert both_ways(server.log(usual), log_format=server.log_format) > 0.95


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", SERVERS)
def test_odd_and_damaged_lines_change_no_result(both_ways, name, seed):
    rng, server = random.Random(seed), SERVERS[name]
    lines = [*server.log(requests(rng, 60)), *awkward_log(rng, server)]
    settings = {"clean": "minimal", "trusted_proxies": ("192.0.2.7",)} if seed % 2 else {}
    assert both_ways(lines, log_format=server.log_format, keep_query=("x",), **settings) > 0.05


def test_a_key_that_first_comes_late_in_a_json_log_is_read(both_ways):
    entries = [
        {"ts": 1_700_000_000 + n, "ip": "192.0.2.1", "uri": "/", "status": 200} for n in range(300)
    ]
    entries[150]["userId"] = "ann"
    assert both_ways([*map(json.dumps, entries)], clean="minimal") > 0.9


@pytest.mark.parametrize(
    ("early", "late"),
    [
        ({"headers": None}, {"headers": {"User-Agent": BROWSER}}),
        ({"http": None}, {"http": {"method": "POST"}}),
        ({"headers": {}}, {"headers": {"User-agent": [BROWSER]}}),
        ({"headers": {}}, {"referrer": "https://www.google.de/", "headers": {}}),
        ({"headers": {}}, {"user_agent": BROWSER, "headers": {"User-Agent": None}}),
    ],
)
def test_a_json_object_may_change_its_shape(both_ways, early, late):
    lines = (
        {"ts": 1_700_000_000 + 900 * n, "ip": "192.0.2.1", "uri": "/", "status": 200}
        | (early if n < 40 else late)
        for n in range(300)
    )
    assert both_ways([*map(json.dumps, lines)], clean="minimal") > 0.5


def test_a_w3c_log_may_change_its_fields(both_ways):
    usual = [*requests(random.Random(0), 900)]
    lines = [*SERVERS["iis"].log(usual[:450]), *SERVERS["cloudfront"].log(usual[450:])]
    assert 0.5 < both_ways(lines) < 0.8


def test_a_first_line_that_is_rejected_does_not_slow_the_rest(both_ways):
    garbled = line().replace("GET /a HTTP/1.1", "-")
    assert both_ways([garbled, *(line(at=n) for n in range(100))]) > 0.95


def test_a_full_table_starts_afresh(both_ways, monkeypatch):
    monkeypatch.setattr(scanner, "KEY_BYTES", 4096)
    assert 0.1 < both_ways([line(f"/{n // 3}", n * 9, user=f"r{n // 7}") for n in range(900)]) < 0.9


def test_keys_with_the_same_hash_stay_apart():
    made = scanner.Scanner((segment(".*", "", "user"),), {"visitor": PARTS["visitor"]})
    # With one slot to start from, every key collides.
    made._table = made._table._replace(mask=0)
    names = [f"reader{n % 20}" for n in range(60)]
    keys = made.scan("\n".join(names).encode()).keys[0]
    assert np.array_equal(keys, np.arange(60) % 20)
