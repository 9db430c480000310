"""A span before and after the sessionizer. Loads Polars."""

import shutil
from collections.abc import Mapping
from datetime import date
from pathlib import Path

import polars as pl

from analytics.daily import log_files, planning, shaping, snapshot, topology
from analytics.daily.log_files import DAY
from analytics.daily.models import Source
from analytics.daily.planning import Overhang, Span
from analytics.sessionizer.options import Options
from analytics.traffic import days, queries
from analytics.traffic.models import Day, Site
from core.db import atomic_write

RESULT = "result"


def prepare(site: Site, span: Span, folder: Path) -> Options | None:
    """None if there is no line to read."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    logs, requested = snapshot.take(site, span, folder)
    if not logs:
        return None
    links = topology.for_build(site, requested, folder)
    return Options(
        logs=tuple(map(str, logs)),
        site=snapshot.host_of(site),
        out=str(folder / RESULT),
        topology=str(links) if links else None,
        keep_query=() if site.is_own else queries.kept_in(logs),
        with_arrivals=True,
    )


def publish(site: Site, span: Span, folder: Path) -> None:
    written, overhangs = [], {}
    listing, found = log_files.by_day(span.files), folder / RESULT / "visits.parquet"
    if found.exists() and pl.scan_parquet(found, glob=False).select(pl.len()).collect().item():
        for day, tables in shaping.day_tables(span, folder, found):
            is_simulated = any(file.is_simulated for file in listing.get(day, ()))
            written.append(days.write(site, day, tables, is_simulated=is_simulated))
            ends = tables.visits.select("visitor", pl.col("end").dt.epoch("s"))
            overhangs[day] = dict(
                ends.filter(pl.col("end") >= log_files.start_of(day + DAY)).rows()
            )
    _record(site, span, written, _sources(site, span, overhangs))
    shutil.rmtree(folder, ignore_errors=True)


def _sources(site: Site, span: Span, overhangs: Mapping[date, Overhang]) -> list[Source]:
    listing, taken, sources = log_files.by_day(span.files), span.taken, []
    near_files = log_files.days_near(listing)
    for day in sorted(day for day in near_files | set(overhangs) if span.first <= day <= span.last):
        taken, overhang = planning.reaching(taken, day), overhangs.get(day, {})
        digest = planning.digest_of(day, listing, taken, overhang)
        sources.append(Source(site=site, day=day, digest=digest, overhang=overhang))
        taken = {**taken, **overhang}
    return sources


@atomic_write
def _record(site: Site, span: Span, written: list[Day], sources: list[Source]) -> None:
    earlier = site.sources.filter(day__range=(span.first, span.last))
    days.publish(site, written, emptied=list(earlier.values_list("day", flat=True)))
    earlier.delete()
    Source.objects.bulk_create(sources, batch_size=200)
