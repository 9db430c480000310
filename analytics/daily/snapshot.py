"""Copies a span's lines for the sessionizer, and keeps aside what it will not report."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from analytics.access_log import own_host
from analytics.daily.log_files import DAY, LogFile, start_of
from analytics.daily.planning import Span
from analytics.daily.retracing import Retracing
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.uris import host_pattern
from analytics.traffic import outcomes
from analytics.traffic.models import Site

BLOCK_BYTES = 16 * 1024 * 1024
MARKS_FILE = "marks.parquet"
# A request that achieved something, or that came from another site.
MARKS = pl.Schema(
    {"visitor": pl.String(), "second": pl.Int64(), "action": pl.String(), "referrer": pl.String()}
)

_QUOTED = r'(?:[^"\\]|\\.)*'
_LINE = (
    rf'^\S+ \S+ (?P<visitor>\S+) \[(?P<time>[^\]]+)\] "(?P<request>{_QUOTED})" [0-9]{{3}} \S+'
    rf'(?: "(?P<referrer>{_QUOTED})" "{_QUOTED}")?$'
)
_OUTCOME = rf"^POST [^ ?]*\?{outcomes.PARAMETER}=({outcomes.ADDED}|{outcomes.ORDERED}) "


def host_of(site: Site) -> str:
    return own_host() if site.is_own else site.host


def take(site: Site, span: Span, folder: Path) -> tuple[list[Path], set[str]]:
    """Returns the copies, and the requests in them. Lines with no referrer field stay apart."""
    copies: dict[bool, Path] = {}
    marks, requests = [pl.DataFrame(schema=MARKS)], set[str]()
    retracing = Retracing(host_pattern(host_of(site)))
    for file in span.files:
        for block in _blocks(site.logs / file.name, file):
            lines = _wanted(site, span, block)
            if site.is_own:  # Another site's visits stay as `sessionize` gives them.
                lines = retracing.without_backs(lines)
            marks.append(_marks(site, lines))
            requests.update(lines["request"].str.extract(r"^GET ([^ ?]+)").drop_nulls().unique())
            for (is_common,), part in lines.group_by(pl.col("referrer").is_null()):
                name = folder / ("common.log" if is_common else "combined.log")
                with copies.setdefault(is_common, name).open("a", encoding="utf-8") as copy:
                    copy.write(part["line"].str.join("\n").item() + "\n")
    pl.concat(marks).write_parquet(folder / MARKS_FILE)
    return list(copies.values()), requests


def _blocks(path: Path, file: LogFile) -> Iterator[bytes]:
    """Whole lines only. What a file has gained since it was listed makes it stale once more."""
    try:
        with (gzip.open if file.name.endswith(".gz") else open)(path, "rb") as opened:
            while block := opened.read(BLOCK_BYTES) + opened.readline():
                yield block[: block.rfind(b"\n") + 1]
    except FileNotFoundError:
        return
    except (OSError, EOFError, zlib.error) as error:
        raise SessionizerError(f"Cannot read {file.name}: {error}.") from error


def _wanted(site: Site, span: Span, block: bytes) -> pl.DataFrame:
    line = pl.col("line")
    if site.is_own and own_host() != "localhost":  # Logged before BOOKHALL_URL was set.
        line = line.str.replace(r' "https?://localhost/', f' "http://{own_host()}/')
    time = pl.col("time").str.to_datetime("%d/%b/%Y:%H:%M:%S %z", strict=False, time_zone="UTC")
    taken_until = pl.col("visitor").replace_strict(span.taken, default=None, return_dtype=pl.Int64)
    return (
        pl.DataFrame({"line": block.decode(errors="replace").split("\n")})
        .select(line)
        .with_columns(fields=pl.col("line").str.extract_groups(_LINE))
        .unnest("fields")
        .with_columns(second=time.dt.epoch("s"))
        .filter(
            pl.col("second").is_between(start_of(span.first), start_of(span.last + 2 * DAY) - 1),
            (pl.col("second") > taken_until).fill_null(True),
        )
    )


def _marks(site: Site, lines: pl.DataFrame) -> pl.DataFrame:
    host = pl.col("referrer").str.extract(r"^[A-Za-z][\w+.-]*://(?:[^/@]*@)?([^/?#]+)")
    outside = pl.when(~host.str.contains(f"^{host_pattern(host_of(site))}$")).then(host)
    return lines.select(
        "visitor",
        "second",
        action=pl.when(site.is_own).then(pl.col("request").str.extract(_OUTCOME)),
        referrer=outside.str.to_lowercase().str.replace_all(r"^www\.|:[0-9]*$", ""),
    ).filter(pl.col("action").is_not_null() | pl.col("referrer").is_not_null())
