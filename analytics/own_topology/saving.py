"""Pages written as a topology, alone or together with a crawl's. Links pass through the disk."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from analytics.own_topology.pages import Page
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.topology import find_table, open_table
from analytics.sessionizer.workspace import keep_one_format

LINKS_AT_A_TIME = 100_000

PAGE_COLUMNS = pl.Schema({"page": pl.String, "words": pl.Int64, "is_chapter": pl.Boolean})
LINK_COLUMNS = pl.Schema({"source": pl.String, "target": pl.String})


def save(
    pages: Iterable[Page], folder: Path, output_format: str, crawl: Path | None = None
) -> tuple[int, int]:
    """Replaces the folder's tables once both are written. Gives the numbers of pages and links."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder, prefix=".topology-") as name:
            scratch = Path(name)
            if crawl:  # A mistake in it is found before the long work.
                crawled_pages, crawled_links = _crawled_pages(crawl), _crawled_links(crawl, scratch)
            counts, links = _spool(pages, scratch)
            if crawl:
                counts, links = _all_pages(counts, crawled_pages), _all_links(links, crawled_links)
            tables = {"pages": counts.select("page", "words").lazy(), "links": links}
            _replace(tables, scratch, folder, output_format)
            return counts.height, links.select(pl.len()).collect(engine="streaming").item()
    except (OSError, pl.exceptions.PolarsError) as error:
        cause = getattr(error, "strerror", None) or error
        raise SessionizerError(f"Cannot write to {folder}: {cause}.") from error


def _spool(pages: Iterable[Page], scratch: Path) -> tuple[pl.DataFrame, pl.LazyFrame]:
    counts: list[tuple[str, int, bool]] = []
    sources: list[str] = []
    targets: list[str] = []
    parts: list[Path] = []

    def flush() -> None:
        parts.append(scratch / f"part-{len(parts)}")
        pl.DataFrame([sources, targets], LINK_COLUMNS, orient="col").write_parquet(parts[-1])
        sources.clear()
        targets.clear()

    for page in pages:
        counts.append((page.name, page.words, page.is_chapter))
        linked = sorted(set(page.links) - {page.name})
        sources.extend([page.name] * len(linked))
        targets.extend(linked)
        if len(targets) >= LINKS_AT_A_TIME:
            flush()
    flush()
    return pl.DataFrame(counts, PAGE_COLUMNS, orient="row"), pl.scan_parquet(parts, glob=False)


def _crawled_pages(crawl: Path) -> pl.DataFrame:
    with open_table(find_table(crawl, "pages"), ("page", "words")) as table:
        return table.drop_nulls().with_columns(pl.col("words").cast(pl.Int64)).collect()


def _crawled_links(crawl: Path, scratch: Path) -> pl.LazyFrame:
    with open_table(find_table(crawl, "links"), ("source", "target")) as table:
        table.sink_parquet(scratch / "crawled")
    return pl.scan_parquet(scratch / "crawled", glob=False)


def _all_pages(own: pl.DataFrame, crawled: pl.DataFrame) -> pl.DataFrame:
    """The catalogue knows a chapter better, and the crawler any other page that it read."""
    by_trust = [own.filter("is_chapter"), crawled, own]
    counts = pl.concat(table.select("page", "words") for table in by_trust)
    return counts.unique("page", keep="first", maintain_order=True)


def _all_links(own: pl.LazyFrame, crawled: pl.LazyFrame) -> pl.LazyFrame:
    link = pl.struct("source", "target").hash()  # Eight bytes a link, where a join holds the names.
    known = own.select(link).collect(engine="streaming").to_series()
    return pl.concat([own, crawled.filter(~link.is_in(known.implode()))])


def _replace(
    tables: dict[str, pl.LazyFrame], scratch: Path, folder: Path, output_format: str
) -> None:
    for name, table in tables.items():
        (table.sink_csv if output_format == "csv" else table.sink_parquet)(scratch / name)
    for name in tables:
        (scratch / name).replace(folder / f"{name}.{output_format}")
    keep_one_format(folder, tables, output_format)
