"""Finds the days that no longer match their log files, and so must be built.

A visit belongs to the day on which it began. The part of it after midnight is that day's
*overhang*, and later days are built without those hits. So each hit is in exactly one visit,
however the days are grouped into builds.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple, Self

from django.utils import timezone

from analytics.logs.files import FilesByDay, LogFile, group_by_day, list_log_files
from analytics.visits.models import Site, Source
from core.text import digest

DAY = timedelta(days=1)
MAX_PLAN_BYTES = 200 * 1024 * 1024  # About a million lines. A larger day is built alone.

Overhang = Mapping[str, int]  # When each visitor's visit ended, in Unix time.


@dataclass(frozen=True)
class BuildPlan:
    """Days that are built together. The day after is read too, to finish their last visits."""

    first: date
    last: date
    files: list[LogFile]
    earlier_overhang: Overhang
    zone: str

    @property
    def includes_today(self) -> bool:
        return self.last >= timezone.localdate()

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "first": str(self.first), "last": str(self.last)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        first, last = (date.fromisoformat(stored[end]) for end in ("first", "last"))
        files = [LogFile(*file) for file in stored["files"]]
        return cls(first, last, files, stored["earlier_overhang"], stored["zone"])

    def sources(self, site: Site, overhangs: Mapping[date, Overhang]) -> list[Source]:
        """The unsaved rows that record these days as built, given the overhang of each."""
        files, earlier, sources = group_by_day(self.files), self.earlier_overhang, []
        for day in sorted(_days_near(files) | set(overhangs)):
            if self.first <= day <= self.last:
                earlier, overhang = _reaching(earlier, day), overhangs.get(day, {})
                built_from = _digest(day, files, earlier, overhang)
                sources.append(Source(site=site, day=day, digest=built_from, overhang=overhang))
                earlier = {**earlier, **overhang}
        return sources


class DayState(NamedTuple):
    day: date
    earlier_overhang: Overhang
    is_stale: bool


def next_build_plan(site: Site) -> BuildPlan | None:
    """Takes the earliest stale days, since each day depends on those before."""
    files = list_log_files(site.logs)
    chosen: list[DayState] = []
    size = 0
    for state in day_states(site, files):
        size += sum(file.text_bytes for file in files.get(state.day, ())) * state.is_stale
        if chosen and (not state.is_stale or size > MAX_PLAN_BYTES):
            break
        if state.is_stale:
            chosen.append(state)
    if not chosen:
        return None
    first, last, zone = chosen[0].day, chosen[-1].day, timezone.get_default_timezone_name()
    to_read = _files_around(files, first, last + DAY)
    return BuildPlan(first, last, to_read, chosen[0].earlier_overhang, zone)


def day_states(site: Site, files: FilesByDay) -> Iterator[DayState]:
    """Every day that may hold visits, in order. A day whose visits have expired is never stale."""
    sources = {source.day: source for source in site.sources.all()}
    has_visits = dict(site.days.values_list("day", "has_visits"))
    near_files = _days_near(files)
    earlier: Overhang = {}
    for day in sorted({*near_files, *sources, *has_visits}):
        earlier, source = _reaching(earlier, day), sources.get(day)
        overhang = source.overhang if source else {}
        if source:
            is_stale = source.digest != _digest(day, files, earlier, overhang)
        else:
            is_stale = day in near_files
        yield DayState(day, earlier, is_stale and has_visits.get(day, True))
        earlier = {**earlier, **overhang}


def start_of(day: date) -> int:
    """The day's midnight in the shop's time zone, in Unix time."""
    return int(datetime.combine(day, time(), timezone.get_default_timezone()).timestamp())


def _reaching(overhang: Overhang, day: date) -> Overhang:
    start = start_of(day)
    return {visitor: end for visitor, end in overhang.items() if end >= start}


def _digest(day: date, files: FilesByDay, earlier: Overhang, overhang: Overhang) -> str:
    zone = timezone.get_default_timezone()
    last = max([day, *(datetime.fromtimestamp(end, zone).date() for end in overhang.values())])
    read = _files_around(files, day, last)
    return digest(json.dumps([timezone.get_default_timezone_name(), read, sorted(earlier.items())]))


def _files_around(files: FilesByDay, first: date, last: date) -> list[LogFile]:
    """Includes a day on either side, since a file may have been named in another time zone."""
    days = (first + DAY * later for later in range(-1, (last - first).days + 2))
    return [file for day in days for file in files.get(day, ())]


def _days_near(files: FilesByDay) -> set[date]:
    """The days whose lines these files may hold, for the same reason."""
    return {day + DAY * later for day in files for later in (-1, 0, 1)}
