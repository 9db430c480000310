"""Asks a site's topology which links it has."""

import unicodedata
from collections.abc import Collection

import polars as pl

from analytics.findings.detours import Link
from analytics.sessionizer import columns
from analytics.sessionizer.topology import find_table, open_table
from analytics.traffic.models import Site


def has_topology(site: Site) -> bool:
    return any(site.topology.glob("links.*"))


def existing(site: Site, links: Collection[Link]) -> set[Link]:
    """Raises SessionizerError if the topology cannot be read."""
    if not has_topology(site):
        return set()
    table = find_table(site.topology, "links")
    sources = list({_plain(source) for source, _target in links})
    source = pl.col("source")
    if site.is_own:
        # It names pages as the log does, and may be large.
        rows = pl.scan_parquet(table, glob=False).filter(source.is_in([a for a, _b in links]))
        found = rows.collect(engine="streaming")
    else:
        is_wanted = source.str.normalize("NFC").is_in(sources)
        with open_table(table, ("source", "target")) as rows:
            # An uploaded one may hold URLs, and encoded paths.
            found = rows.filter(is_wanted | source.str.contains("^[^/]|^//|%")).collect()
        found = _as_paths(_as_paths(found, "source", site).filter(is_wanted), "target", site)
    known = set(found.select(pl.all().str.normalize("NFC")).iter_rows())
    return {link for link in links if (_plain(link[0]), _plain(link[1])) in known}


def _as_paths(links: pl.DataFrame, end: str, site: Site) -> pl.DataFrame:
    spellings = links[end].drop_nulls().unique()
    paths = columns.percent_decode(columns.request_targets(spellings, site.host))
    return links.with_columns(pl.col(end).replace(spellings, paths))


def _plain(page: str) -> str:
    return unicodedata.normalize("NFC", page)
