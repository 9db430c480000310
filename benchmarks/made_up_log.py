"""A seeded log in any of several formats, in time order, with its topology.

40% of the lines are page views, there is a visitor for every 60 lines (a third of them with no
user field), and a quarter of the clicks follow a step back.
"""

import re
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from benchmarks.harness import seeded

SITE = "shop.example"
PAGES = 20_000
LINKS = 650_000
LINES_A_DAY = 1_000_000
VIEW_SHARE = 0.4
LINES_PER_VISITOR = 60
MEAN_VISIT = 6
LONGEST_VISIT = 40
FIRST_DAY = 1_767_225_600
DAY = 86_400

AGENTS = [
    template.format(version)
    for version in range(110, 130)
    for template in (
        "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) "
        "Chrome/{0}.0.0.0 Safari/537.36",
        "Mozilla/5.0 (X11; Linux x86_64; rv:{0}.0) Gecko/20100101 Firefox/{0}.0",
        "Mozilla/5.0 (Linux; Android 14) AppleWebKit/537.36 (KHTML, like Gecko) "
        "Chrome/{0}.0.0.0 Mobile Safari/537.36",
    )
]
ASSETS = [f"/static/{n}/asset.{kind}" for n in range(500) for kind in ("css", "js", "jpg", "gif")]

_COMBINED = '- <user> [<stamp>] "<method> <target> HTTP/1.1" <status> <size> "<referrer>" "<agent>"'
STYLES = {
    "combined": f"<address> {_COMBINED}",
    "virtual host": f"{SITE}:443 <address> {_COMBINED}",
    "behind a proxy": f'192.0.2.1 {_COMBINED} "<address>"',
    "--log-format": "<day>T<clock>+00:00|<status>|<address>|<user>|0.<size>|<method> <target> "
    'ua="<agent>" ref="<referrer>"',
    "W3C": "<day> <clock> <method> <path> <query> <user> <address> <agent_in_one_word> <referrer> "
    "<status> <size>",
    "nginx JSON": '{"time_iso8601":"<day>T<clock>+00:00","remote_addr":"<address>",'
    '"remote_user":"<user>","request_method":"<method>","request_uri":"<target>",'
    '"status":<status>,"bytes":<size>,"http_referer":"<referrer>","http_user_agent":"<agent>"}',
    "Caddy JSON": '{"level":"info","ts":<epoch>.<size>,"logger":"http.log.access",'
    '"msg":"handled request","request":{"remote_ip":"<address>","remote_port":"<size>",'
    f'"client_ip":"<address>","proto":"HTTP/2.0","method":"<method>","host":"{SITE}",'
    '"uri":"<target>","headers":{"User-Agent":["<agent>"],"Accept":["*/*"],'
    '"Accept-Encoding":["gzip, deflate, br"],"Referer":["<referrer>"]}},"bytes_read":0,'
    '"user_id":"<user>","duration":0.00<size>,"size":<size>,"status":<status>,'
    '"resp_headers":{"Server":["Caddy"],"Content-Type":["text/html; charset=utf-8"]}}',
}
W3C_HEADER = (
    b"#Fields: date time cs-method cs-uri-stem cs-uri-query cs-username c-ip cs(User-Agent) "
    b"cs(Referer) sc-status sc-bytes\n"
)
OPTIONS = {
    "behind a proxy": ["--trusted-proxy=192.0.2.1"],
    "--log-format": [
        "--log-format=$time_iso8601|$status|$remote_addr|$remote_user|$request_time|"
        '$request_method $request_uri ua="$http_user_agent" ref="$http_referer"'
    ],
}

Ints = NDArray[np.int64]


class Site:
    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.names = pl.Series(["/", *(f"/books/{n}/chapter-{n % 30}" for n in range(1, PAGES))])
        self.words = rng.integers(100, 4000, PAGES)
        self.sources = np.sort(np.append(np.arange(PAGES), rng.integers(0, PAGES, LINKS - PAGES)))
        self.targets = (PAGES * rng.random(LINKS) ** 2).astype(np.int64)  # Some pages are popular.
        self.offsets = np.searchsorted(self.sources, np.arange(PAGES + 1))

    def write_topology(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        pl.DataFrame({"page": self.names, "words": self.words}).write_parquet(
            folder / "pages.parquet"
        )
        links = {
            "source": self.names.gather(self.sources),
            "target": self.names.gather(self.targets),
        }
        pl.DataFrame(links).write_parquet(folder / "links.parquet")

    def click(self, pages: Ints, rng: np.random.Generator) -> Ints:
        return self.targets[rng.integers(self.offsets[pages], self.offsets[pages + 1])]


def write_log(
    lines: int, one_visitor: float = 0, style: str = "combined", *, is_varied: bool = False
) -> None:
    """Writes access.log and topology/. A single visitor has that share of the lines.

    A varied log repeats itself less: it has four times the visitors, and a tenth of its requests
    have a query of their own.
    """
    visitors = lines // LINES_PER_VISITOR * (4 if is_varied else 1)
    site, rng = Site(seeded(1)), np.random.default_rng(seeded(1))
    site.write_topology(Path("topology"))
    with Path("access.log").open("wb") as file:
        file.write(W3C_HEADER if style == "W3C" else b"")
        for day, done in enumerate(range(0, lines, LINES_A_DAY)):
            count = min(LINES_A_DAY, lines - done)
            views = _views(site, int(count * VIEW_SHARE), visitors, one_visitor, rng)
            rows = pl.concat([views, _others(views, count - views.height, rng)]).sort("time")
            text = _as_text(_fields(rows, FIRST_DAY + day * DAY, rng, is_varied), STYLES[style])
            text.write_csv(file, include_header=False, quote_style="never")


def _views(
    site: Site, count: int, visitors: int, one_visitor: float, rng: np.random.Generator
) -> pl.DataFrame:
    """All visits take their next step together."""
    visits = int(1.1 * count / MEAN_VISIT) + 100
    every = np.arange(visits)
    lengths = np.minimum(rng.geometric(1 / MEAN_VISIT, visits), LONGEST_VISIT)
    visitor = np.where(rng.random(visits) < one_visitor, 1, rng.integers(0, visitors, visits))
    time = rng.integers(0, DAY - 60 * LONGEST_VISIT, visits)
    path = np.zeros((visits, LONGEST_VISIT), np.int64)
    path[:, 0] = np.where(rng.random(visits) < 0.3, 0, rng.integers(0, PAGES, visits))
    depth = np.zeros(visits, np.int64)
    steps = [pl.DataFrame({"visit": every, "time": time, "page": path[:, 0], "from": depth - 1})]
    for step in range(1, LONGEST_VISIT):
        # A third of the clicks that can follow a step back do; a first click cannot.
        depth -= (rng.random(visits) < 0.33) & (depth > 0)
        came_from = path[every, depth]
        depth += 1
        path[every, depth] = site.click(came_from, rng)
        time = time + rng.integers(3, 55, visits)
        columns = {"visit": every, "time": time, "page": path[every, depth], "from": came_from}
        steps.append(pl.DataFrame(columns).filter(pl.Series(lengths > step)))
    views = pl.concat(steps).sort("visit", "time").head(count)
    came_from_url = f"https://{SITE}" + site.names.gather(views["from"].clip(0))
    return views.select(
        "time",
        visitor=visitor[views["visit"].to_numpy()],
        method=pl.lit("GET"),
        target=site.names.gather(views["page"]),
        status=pl.lit(200, pl.Int64),
        referrer=pl.when(pl.col("from") >= 0).then(came_from_url).otherwise(pl.lit("-")),
    )


def _others(views: pl.DataFrame, count: int, rng: np.random.Generator) -> pl.DataFrame:
    """Assets mostly; also posts, redirects and missing pages."""
    kind = pl.Series(
        rng.choice(["asset", "post", "moved", "missing"], count, p=[0.88, *[0.04] * 3])
    )
    asset = pl.Series(ASSETS).gather(rng.integers(0, len(ASSETS), count))
    return views[rng.integers(0, views.height, count)].select(
        "time",
        "visitor",
        method=pl.when(kind == "post").then(pl.lit("POST")).otherwise("method"),
        target=pl.when(kind == "asset").then(asset).otherwise("target"),
        status=kind.replace_strict({"moved": 301, "missing": 404}, default=200),
        referrer=pl.format(f"https://{SITE}{{}}", "target"),
    )


def _fields(
    rows: pl.DataFrame, midnight: int, rng: np.random.Generator, is_varied: bool
) -> pl.DataFrame:
    visitor, has_query = pl.col("visitor"), pl.Series(rng.random(rows.height) < 0.1)
    size = pl.Series(rng.integers(200, 90_000, rows.height))
    query = pl.format("q={}-{}", size, "time") if is_varied else pl.lit("utm_source=letter")
    time = pl.from_epoch(pl.col("time") + midnight)
    agent = pl.Series(AGENTS).gather(rows["visitor"] % len(AGENTS))
    return rows.select(
        "method",
        "status",
        "referrer",
        address=pl.format("10.{}.{}.{}", visitor // 65536, visitor // 256 % 256, visitor % 256),
        user=pl.when(visitor % 3 == 0).then(pl.lit("-")).otherwise(pl.format("reader{}", visitor)),
        stamp=time.dt.strftime("%d/%b/%Y:%H:%M:%S +0000"),
        day=time.dt.date(),
        clock=time.dt.time(),
        epoch=pl.col("time") + midnight,
        path="target",
        query=pl.when(has_query).then(query).otherwise(pl.lit("-")),
        target=pl.when(has_query).then(pl.format("{}?{}", "target", query)).otherwise("target"),
        size=size,
        agent=agent,
        agent_in_one_word=agent.str.replace_all(" ", "+", literal=True),
    )


def _as_text(fields: pl.DataFrame, style: str) -> pl.DataFrame:
    pieces = re.split(r"<(\w+)>", style)
    columns = (pl.col(piece) if n % 2 else pl.lit(piece) for n, piece in enumerate(pieces))
    return fields.select(pl.concat_str(columns))
