"""A seeded combined log, in time order, with its topology.

40% of the lines are page views, there is a visitor for every 60 lines (a third of them with no
user field), and a quarter of the clicks follow a step back.
"""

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


def write_log(lines: int, one_visitor: float = 0) -> None:
    """Writes access.log and topology/. A single visitor has that share of the lines."""
    site, rng = Site(seeded(1)), np.random.default_rng(seeded(1))
    site.write_topology(Path("topology"))
    with Path("access.log").open("wb") as file:
        for day, done in enumerate(range(0, lines, LINES_A_DAY)):
            count = min(LINES_A_DAY, lines - done)
            views = _views(
                site, int(count * VIEW_SHARE), lines // LINES_PER_VISITOR, one_visitor, rng
            )
            rows = pl.concat([views, _others(views, count - views.height, rng)]).sort("time")
            text = _as_text(rows, FIRST_DAY + day * DAY, rng)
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


def _as_text(rows: pl.DataFrame, midnight: int, rng: np.random.Generator) -> pl.DataFrame:
    visitor = pl.col("visitor")
    query = pl.Series(["", "?utm_source=letter"]).gather(
        (rng.random(rows.height) < 0.1).astype(int)
    )
    return rows.select(
        pl.format(
            '10.{}.{}.{} - {} [{} +0000] "{} {}{} HTTP/1.1" {} {} "{}" "{}"',
            visitor // 65536,
            visitor // 256 % 256,
            visitor % 256,
            pl.when(visitor % 3 == 0).then(pl.lit("-")).otherwise(pl.format("reader{}", visitor)),
            pl.from_epoch(pl.col("time") + midnight).dt.strftime("%d/%b/%Y:%H:%M:%S"),
            "method",
            "target",
            query,
            "status",
            pl.Series(rng.integers(200, 90_000, rows.height)),
            "referrer",
            pl.Series(AGENTS).gather(rows["visitor"] % len(AGENTS)),
        )
    )
