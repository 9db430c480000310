"""Prepares the sessionizer's input: a copy of a plan's lines, since the log files keep growing.

The sessionizer can tell neither sales nor a masked address's country, so those are saved
beside the copy as *events*, and `days` joins them to the visits. Importing this loads Polars.
"""

import gzip
import re
import shutil
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from analytics.counters.page_views import CHAPTER
from analytics.logs.files import ADDED, ORDERED, OUTCOME_PARAMETER, LogFile, group_by_day, own_host
from analytics.logs.privacy import CAMPAIGN
from analytics.sessionizer.columns import percent_decode
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.methods.base import MAX_PATH_PAGES
from analytics.sessionizer.options import Options
from analytics.sessionizer.uris import host_pattern
from analytics.visits.models import Site
from analytics.visits.plan import DAY, BuildPlan, start_of
from analytics.visits.tables import PAYWALL
from analytics.visits.topology import topology_for_build

BLOCK_BYTES = 16 * 1024 * 1024
RESULT_FOLDER = "result"
EVENTS_FILE = "events.parquet"
EVENTS = pl.Schema(
    {"visitor": pl.String(), "second": pl.Int64()}
    | dict.fromkeys(("action", "item", "country"), pl.String())
)
# After a longer pause, a repeated request may begin a visit, so `_BackFilter` keeps it.
PAUSE_SECONDS = 30 * 60

_QUOTED = r'(?:[^"\\]|\\.)*'
_LINE = (
    rf'^(?P<line>\S+ \S+ (?P<visitor>\S+) \[(?P<time>[^\]]+)\] "(?P<request>{_QUOTED})" '
    rf'(?P<status>[0-9]{{3}}) \S+(?: "(?P<referrer>{_QUOTED})" "{_QUOTED}")?)'
    r"(?: country=(?P<country>[A-Z]{2}))?(?: \w+=\w+)*$"
)
_OUTCOME = rf"^POST [^ ?]*\?{OUTCOME_PARAMETER}=({ADDED}|{ORDERED})[ &]"
_QUERY = re.compile(r'\] "GET [^ ?]*\?([^ ]*)')
_PATH = pl.col("request").str.extract(r"^[A-Z]+ ([^ ?]+)")


def prepare_input(site: Site, plan: BuildPlan, folder: Path) -> Options | None:
    """Fills a build's folder. None if there is no line to read."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    logs, requested = _copy_lines(site, plan, folder)
    if not logs:
        return None
    topology = topology_for_build(site, requested, folder)
    return Options(
        logs=tuple(map(str, logs)),
        site=_host_of(site),
        out=str(folder / RESULT_FOLDER),
        topology=str(topology) if topology else None,
        keep_query=() if site.is_own else _query_parameters(logs),
        with_arrivals=True,
        allows_no_agent=not site.is_own,
    )


def _query_parameters(logs: list[Path]) -> tuple[str, ...]:
    """Those that tell pages apart. They are read from the lines, as a shipper has no database."""
    names: set[str] = set()
    for log in logs:
        with log.open(encoding="utf-8") as file:
            while block := file.read(BLOCK_BYTES // 4) + file.readline():
                queries = set(_QUERY.findall(block))
                names.update(pair.split("=")[0] for query in queries for pair in query.split("&"))
    return tuple(sorted(names - CAMPAIGN))


def _host_of(site: Site) -> str:
    return own_host() if site.is_own else site.host


def _copy_lines(site: Site, plan: BuildPlan, folder: Path) -> tuple[list[Path], set[str]]:
    """Returns the copies, one for each log format, and the paths that were requested."""
    copies: dict[bool, Path] = {}
    events, requests = [pl.DataFrame(schema=EVENTS)], set[str]()
    back_filter = _BackFilter(host_pattern(_host_of(site)))
    for files in group_by_day(plan.files).values():
        for lines in _lines_of_day(site, plan, files):
            if site.is_own:  # Another site's visits stay as `sessionize` gives them.
                lines = _with_paywalls(back_filter.without_backs(lines))
            events.append(_events(site, lines))
            requests.update(lines["request"].str.extract(r"^GET ([^ ?]+)").drop_nulls().unique())
            for (is_common,), part in lines.group_by(pl.col("referrer").is_null()):
                name = folder / ("common.log" if is_common else "combined.log")
                with copies.setdefault(is_common, name).open("a", encoding="utf-8") as copy:
                    copy.write(part["line"].str.join("\n").item() + "\n")
    pl.concat(events).write_parquet(folder / EVENTS_FILE)
    return list(copies.values()), requests


def _lines_of_day(site: Site, plan: BuildPlan, files: list[LogFile]) -> Iterator[pl.DataFrame]:
    """A line that was both imported and shipped comes once."""
    earlier = Counter[int]()
    for file in files:
        own = Counter[int]()
        for block in _blocks(site.logs / file.name, file):
            lines = _parse_lines(site, plan, block)
            if len(files) > 1 and not site.is_own:
                is_new = []
                for key in lines["line"].hash():
                    own[key] += 1
                    is_new.append(own[key] > earlier[key])
                lines = lines.filter(pl.Series(is_new, dtype=pl.Boolean))
            yield lines
        earlier |= own


def _with_paywalls(lines: pl.DataFrame) -> pl.DataFrame:
    """A paid chapter's offer is a page, so the sessionizer must not take its 403 for an error."""
    is_paywall = (pl.col("status") == "403") & _PATH.str.contains(CHAPTER)
    served = pl.col("line").str.replace('" 403 ', '" 200 ', literal=True)
    return lines.with_columns(
        line=pl.when(is_paywall).then(served).otherwise("line"), is_paywall=is_paywall
    )


def _blocks(path: Path, file: LogFile) -> Iterator[bytes]:
    """Yields whole lines only. If the file grew since it was listed, its day is built again."""
    try:
        with (gzip.open if file.name.endswith(".gz") else open)(path, "rb") as opened:
            while block := opened.read(BLOCK_BYTES) + opened.readline():
                yield block[: block.rfind(b"\n") + 1]
    except FileNotFoundError:
        return
    except (OSError, EOFError, zlib.error) as error:
        raise SessionizerError(f"Cannot read {file.name}: {error}.") from error


def _parse_lines(site: Site, plan: BuildPlan, block: bytes) -> pl.DataFrame:
    line = pl.col("text")
    if site.is_own and own_host() != "localhost":  # Logged before BOOKHALL_URL was set.
        line = line.str.replace(r' "https?://localhost/', f' "http://{own_host()}/')
    time = pl.col("time").str.to_datetime("%d/%b/%Y:%H:%M:%S %z", strict=False, time_zone="UTC")
    overhang_end = pl.col("visitor").replace_strict(
        plan.earlier_overhang, default=None, return_dtype=pl.Int64
    )
    return (
        pl.DataFrame({"text": block.decode(errors="replace").split("\n")})
        .select(fields=line.str.extract_groups(_LINE))
        .unnest("fields")
        .with_columns(second=time.dt.epoch("s"))
        .filter(
            pl.col("second").is_between(start_of(plan.first), start_of(plan.last + 2 * DAY) - 1),
            (pl.col("second") > overhang_end).fill_null(True),
        )
    )


def _events(site: Site, lines: pl.DataFrame) -> pl.DataFrame:
    """Each visitor's countries and, on this site, what they did. See `tables.ACTIONS`."""
    located = lines.drop_nulls("country").unique(["visitor", "country"], keep="first")
    found = [pl.DataFrame(schema=EVENTS), located.select("visitor", "second", "country")]
    if site.is_own:
        request, action = pl.col("request"), pl.col("action")
        # The page that held the form is the book's, whichever edition was chosen on it.
        book = pl.coalesce(
            pl.col("referrer").str.extract(r"^https?://[^/]+(/books/[^/?]+/)"),
            "/books/" + _PATH.str.extract(r"^/cart/\w+/([^/]+/)"),
        )
        done = lines.with_columns(
            action=pl.when("is_paywall")
            .then(pl.lit(PAYWALL))
            .otherwise(request.str.extract(_OUTCOME))
        ).drop_nulls("action")
        item = (
            pl.when(action == ORDERED)
            .then(request.str.extract("&order=([0-9]+)"))
            .otherwise(pl.when(action == ADDED).then(book).otherwise(_PATH))
        )
        done = done.select("visitor", "second", "action", item=item)
        found.append(done.with_columns(percent_decode(done["item"])))
    return pl.concat(found, how="diagonal")


@dataclass(slots=True)
class _Path:
    last_second: int
    pages: list[str] = field(default_factory=list)
    referrers: list[str] = field(default_factory=list)

    def is_step_back(self, page: str, referrer: str) -> bool:
        """Also moves the path to that page."""
        if self.pages and page == self.pages[-1]:
            return False
        if self.pages and referrer != self.pages[-1]:
            for place in reversed(range(len(self.pages))):
                if self.pages[place] == page and self.referrers[place] == referrer:
                    self._keep(place + 1)
                    return True
        is_linked = referrer in self.pages and len(self.pages) < MAX_PATH_PAGES
        self._keep(len(self.pages) - self.pages[::-1].index(referrer) if is_linked else 0)
        self.pages.append(page)
        self.referrers.append(referrer)
        return False

    def _keep(self, count: int) -> None:
        del self.pages[count:], self.referrers[count:]


class _BackFilter:
    """Drops the lines that a browser leaves by asking again for a page that Back returned to.

    Such a line repeats the page's first referrer, and would read as two steps back and one forward.
    Without it, Back is inferred from the next line, as it is when the browser had kept the page.
    Give it a site's lines in time order, a block at a time.
    """

    def __init__(self, host: str) -> None:
        self._origin = rf"^https?://{host}"
        self._paths: dict[str, _Path] = {}

    def without_backs(self, lines: pl.DataFrame) -> pl.DataFrame:
        rows = lines.select(
            "visitor",
            "second",
            pl.col("request").str.extract(r"^GET (\S+)"),
            pl.col("referrer").fill_null("-").str.replace(self._origin, ""),
        )
        is_back = pl.Series([self._is_back(*row) for row in rows.iter_rows()], dtype=pl.Boolean)
        return lines.filter(~is_back)

    def _is_back(self, visitor: str, second: int, page: str | None, referrer: str) -> bool:
        if page is None:
            return False
        path = self._paths.get(visitor)
        if path is None or abs(second - path.last_second) > PAUSE_SECONDS:
            path = self._paths[visitor] = _Path(second)
        path.last_second = second
        return path.is_step_back(page, referrer)
