"""The sessionizer's time and memory beside its peers, and the accuracy of each method."""

import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl
from django.conf import settings
from isal import igzip

from analytics.sessionizer.compare import Score, Standard, compare, find_paths, read_truth
from analytics.sessionizer.options import Options
from benchmarks.harness import (
    BOOKHALL,
    PEERS,
    PUBLIC_DATA,
    Cost,
    at_most,
    benchmark,
    cost_table,
    has_data,
    install_peers,
    measure,
    row,
    seeded,
    table,
    take_turns,
)
from benchmarks.made_up_log import OPTIONS, SITE, STYLES, write_log
from benchmarks.simulated_readers import HOST, simulate
from benchmarks.sites import running_site

# The adaptive method's settings were chosen on the even-numbered walks, and on other seeds.
HELD_OUT = pl.col("visitor").str.contains("[13579]$")
HAS_REFERRERS = {"combined": "yes", "common": "no"}

# Minimal cleaning and a fixed time-out: no robots, no reading time and no path completion.
DUCKDB_QUERY = r"""
copy (with h as ({}),
  f as (select *, coalesce(t - lag(t) over (partition by v order by t) >= 600, true)::int n from h
    where not regexp_matches(p, '(?i)\.(gif|jpe?g|wav|rm|css|cgi|js)$')),
  s as (select *, sum(n) over (partition by v order by t) visit from f)
  select v, visit, string_agg(p, '|' order by t) path from s group by v, visit) to 'duckdb.parquet'
"""
DUCKDB_HITS = {
    "combined": r"""
    select if(c2 <> '-', c2, c0 || c9) v, epoch(strptime(c3 || c4, '[%d/%b/%Y:%H:%M:%S%z]')) t,
        split_part(split_part(c5, ' ', 2), '?', 1) p
    from read_csv('access.log', delim=' ', quote='"', escape='\', header=false, auto_detect=false,
        columns={c0: varchar, c1: varchar, c2: varchar, c3: varchar, c4: varchar, c5: varchar,
            c6: int, c7: varchar, c8: varchar, c9: varchar})
    where c5 like 'GET %' and c6 between 200 and 299""",
    "nginx JSON": """
    select if(remote_user <> '-', remote_user, remote_addr || http_user_agent) v,
        epoch(time_iso8601::timestamptz) t, split_part(request_uri, '?', 1) p
    from read_json('access.log') where request_method = 'GET' and status between 200 and 299""",
    "Caddy JSON": """
    select if(user_id <> '-', user_id, request.client_ip || request.headers."User-Agent"[1]) v,
        ts t, split_part(request.uri, '?', 1) p
    from read_json('access.log') where request.method = 'GET' and status between 200 and 299""",
}


def job(*command: str) -> Callable[[], Cost]:
    def run() -> Cost:
        shutil.rmtree("out", ignore_errors=True)
        os.sync()  # So that no run pays for writing out what an earlier one left.
        return measure(*command)

    return run


def sessionize(
    *options: str, method: str = "adaptive", log: str = "access.log"
) -> Callable[[], Cost]:
    topology = [] if method == "timeout" else ["--topology=topology"]
    common = [log, f"--site={SITE}", "--out=out", *topology]
    return job(BOOKHALL, "sessionize", *common, f"--method={method}", *options)


def duckdb(style: str, peers: Path) -> Callable[[], Cost]:
    run_query = "import duckdb, sys; duckdb.sql(sys.argv[1])"
    return job(install_peers(peers), "-c", run_query, DUCKDB_QUERY.format(DUCKDB_HITS[style]))


@benchmark(lines=5000, rounds=1)
def speed(
    lines: int = 4_000_000, rounds: int = 5, no_goaccess: bool = False, peers: Path = PEERS
) -> None:
    """Times the whole command beside DuckDB, which it installs, and GoAccess, if that is there."""
    jobs = {
        "DuckDB": duckdb("combined", peers),
        "adaptive": sessionize(),
        "reading-time": sessionize(method="reading-time"),
        "timeout, minimal": sessionize("--clean=minimal", method="timeout"),
    }
    for is_varied in (False, True):
        write_log(lines, is_varied=is_varied)
        costs = take_turns(jobs, rounds)
        if not (no_goaccess or is_varied) and shutil.which("goaccess"):
            costs["GoAccess"] = job("goaccess", "access.log", "--log-format=COMBINED", "-or.json")()
        cost_table(f"{lines:,} lines{', varied' * is_varied}", costs, "DuckDB")
        for name, target in (("adaptive", 1), ("timeout, minimal", 0.5)):
            ratio = costs[name].seconds / costs["DuckDB"].seconds
            print(f"\n{name} {at_most(ratio, target, 'times DuckDB')}")


@benchmark(lines=2000, rounds=1)
def formats(lines: int = 4_000_000, rounds: int = 3, peers: Path = PEERS) -> None:
    """Times the same requests in each format: text beside combined lines, JSON beside DuckDB."""
    write_log(lines)
    combined = Path("access.log").rename("combined.log")
    with combined.open("rb") as plain, igzip.open("combined.log.gz", "wb") as packed:
        shutil.copyfileobj(plain, packed)
    table(f"{lines:,} lines", "Seconds", "MB", "Beside", "Times that")
    for style in [*list(STYLES)[1:], "gzip"]:
        if style in STYLES:
            write_log(lines, style=style)
        log = "access.log" if style in STYLES else "combined.log.gz"
        beside = "DuckDB" if style in DUCKDB_HITS else "combined"
        other = duckdb(style, peers) if style in DUCKDB_HITS else sessionize(log=combined.name)
        costs = take_turns(
            {style: sessionize(*OPTIONS.get(style, ()), log=log), beside: other}, rounds
        )
        row(style, *costs[style], beside, costs[style].seconds / costs[beside].seconds)


@benchmark(lines=2000, rounds=1)
def scale(lines: int = 4_000_000, rounds: int = 3) -> None:
    """Compares that many lines with ten times as many. By default it writes 10 GB."""
    methods = {name: sessionize(method=name) for name in ("reading-time", "adaptive")}
    write_log(lines)
    tenth = take_turns(methods, rounds)
    table(f"{10 * lines:,} lines", "Method", "Seconds", f"Times {lines:,} lines", "MB")
    for title, share in (("ordinary visitors", 0), ("one visitor has a third", 1 / 3)):
        write_log(10 * lines, one_visitor=share)
        for name, (taken, megabytes) in take_turns(methods, rounds=1).items():
            row(title, name, taken, taken / tenth[name].seconds, megabytes)


@benchmark(lines=[2000], rounds=1)
@running_site()
def celery(
    lines: Sequence[int] = (10_000, 250_000, 1_000_000, 2_000_000, 4_000_000), rounds: int = 3
) -> None:
    """Finds the size at which a run on the site's workers draws level with a local one."""
    jobs = {
        "1 worker": sessionize("--workers=1"),
        "every core": sessionize(),
        "Celery, every core": sessionize("--celery"),
    }
    for size in lines:
        write_log(size)
        cost_table(f"{size:,} lines", take_turns(jobs, rounds), "1 worker")


@benchmark(readers=30, no_walks=True)
def accuracy(
    data: Path = PUBLIC_DATA / "wikispeedia", readers: int = 3000, no_walks: bool = False
) -> None:
    """Scores each method on Wikispeedia's real walks, and on simulated readers."""
    if not no_walks and has_data(data):
        score_real_walks(data)
    simulate(Path(), seeded(1), readers)
    measures = [f"{kind} {name}" for kind in ("Visit", "Path") for name in ("P", "R", "F1")]
    table(f"{readers:,} simulated readers: referrers", "Topology", "Method", *measures)
    for log, referrers in HAS_REFERRERS.items():
        for topology in ("topology", None):
            options = Options(logs=(f"{log}.log",), site=HOST, out="", topology=topology)
            for method, (visits, paths) in compare(options, Path("truth.csv")).scores.items():
                if topology or method in ("adaptive", "reading-time"):
                    case = (referrers, "yes" if topology else "no", method)
                    row(*case, *figures(visits), *figures(paths))


def score_real_walks(data: Path) -> None:
    truth = read_truth(data / "true-paths.csv.gz", "wiki.example")
    everyone, held_out = Standard(truth), Standard(truth.filter(HELD_OUT))
    topology = str(data / "topology")
    site = Options(logs=(), site="wiki.example", out="", topology=topology, clean="minimal")
    table("Real walks: referrers", "Method", "P", "R", "F1", "Held-out R", "Held-out F1")
    for log, referrers in HAS_REFERRERS.items():
        for method in ("adaptive", "reading-time", "referrer", "timeout"):
            if (log, method) != ("common", "referrer"):
                paths = find_paths(
                    replace(site, logs=(str(data / f"{log}.log.gz"),), method=method)
                )
                half = figures(held_out.score(paths.filter(HELD_OUT)).paths)
                row(referrers, method, *figures(everyone.score(paths).paths), *half[1:])


def figures(score: Score) -> list[float]:
    return [score.precision, score.recall, score.f1]


@benchmark(readers=30, folder=settings.HOME.path)
def write_simulation(folder: Path = Path("simulated"), readers: int = 3000) -> None:
    """Writes combined.log, common.log, truth.csv and topology/, for `bookhall compare_methods`."""
    simulate(folder, seeded(1), readers)
    print(f"Wrote {readers:,} readers' logs to {folder}")
