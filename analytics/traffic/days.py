"""Saving and dropping days of visits."""

import uuid
from collections.abc import Collection, Iterable
from datetime import date

from analytics.reports.summaries import summarise
from analytics.traffic.models import Day, Site
from analytics.traffic.tables import DayTables
from core.db import atomic_write


def write(site: Site, day: date, tables: DayTables, *, is_simulated: bool = False) -> Day:
    """Writes the day's files, which no report sees until the day is given to `publish`."""
    written = Day(
        site=site,
        day=day,
        version=uuid.uuid4().hex,
        visits=tables.visits.height,
        hits=int(tables.visits["hits"].sum()),
        is_simulated=is_simulated,
    )
    written.folder.mkdir(parents=True)
    for name, table in {**vars(tables), **summarise(site, day, tables)}.items():
        table.write_parquet(written.file(name))
    return written


@atomic_write
def publish(site: Site, written: Collection[Day], emptied: Iterable[date] = ()) -> None:
    """All at once, since a rebuild may move hits from one day to the next."""
    site.days.filter(day__in=[*(day.day for day in written), *emptied]).delete()
    Day.objects.bulk_create(written)
