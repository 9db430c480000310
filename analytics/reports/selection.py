"""The site, days and visits that a report is about, from `?site=&from=&to=` and any filters."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Self
from urllib.parse import urlencode

from django.db.models import Max, Min
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.dateparse import parse_date
from django.utils.formats import date_format
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from analytics.logs.files import SIMULATED
from analytics.visits.filters import filtered_day
from analytics.visits.models import Day, Site

DEFAULT_DAYS = 30
MAX_DAYS = 3660
EARLIEST, LATEST = date(1970, 1, 1), date(2999, 12, 31)
FILTERS = {
    "channel": gettext_lazy("Channel"),
    "source": gettext_lazy("Source"),
    "campaign": gettext_lazy("Campaign"),
    "referrer": gettext_lazy("Site"),
    "device": gettext_lazy("Device"),
    "country": gettext_lazy("Country"),
    "entry": gettext_lazy("Entry page"),
    "exit": gettext_lazy("Exit page"),
    "opened": gettext_lazy("Page"),
}


@dataclass(frozen=True)
class Selection:
    site: Site
    first: date
    last: date
    filters: tuple[tuple[str, str], ...] = ()  # In the order of FILTERS.
    # Why the dates asked for were refused; `first` and `last` are then the usual ones.
    problem: str = field(default="", compare=False)

    @classmethod
    def from_request(cls, request: HttpRequest) -> Self:
        host = request.GET.get("site", "")
        site = get_object_or_404(Site, host=host) if host else Site.own()
        filters = tuple((name, request.GET[name]) for name in FILTERS if name in request.GET)
        try:
            first, last = (_parse_day(request.GET.get(name, "").strip()) for name in ("from", "to"))
            last = last or max(newest_day(site), first or EARLIEST)
            first = first or _default_first(site, last)
            _check(first, last)
        except ValueError as problem:
            last = newest_day(site)
            return cls(site, _usual_first(last), last, filters, str(problem))
        return cls(site, first, last, filters)

    @cached_property
    def whole_days(self) -> list[Day]:
        return list(self.site.days.filter(day__range=(self.first, self.last)).order_by("day"))

    @cached_property
    def days(self) -> list[Day]:
        return self.narrowed(self.whole_days)

    def narrowed(self, days: Iterable[Day]) -> list[Day]:
        """Those of these days that have visits which pass the filters, with those visits alone."""
        if not self.filters:
            return list(days)
        return [left for day in days if (left := filtered_day(day, self.filters))]

    def with_filter(self, name: str, value: str) -> "Selection":
        chosen = dict(self.filters) | {name: value}
        return replace(self, filters=tuple((n, chosen[n]) for n in FILTERS if n in chosen))

    @cached_property
    def before(self) -> "Selection":
        """As many days again, ending where these begin."""
        first = self.first - timedelta(self.length)
        return replace(self, first=first, last=self.first - timedelta(1))

    @property
    def length(self) -> int:
        return (self.last - self.first).days + 1

    @property
    def is_simulated(self) -> bool:
        if self.whole_days:
            return any(day.is_simulated for day in self.whole_days)
        # The demo's views and searches are there before its visits are built.
        logs = self.site.logs.glob(f"*.{SIMULATED}.log*")
        return any(str(self.first) <= log.name[:10] <= str(self.last) for log in logs)

    @cached_property
    def oldest(self) -> date | None:
        """The site's first day with visits."""
        oldest: date | None = self.site.days.aggregate(oldest=Min("day"))["oldest"]
        return oldest

    @property
    def has_no_past(self) -> bool:
        """Never true of this site, whose views and searches may be older than its visits."""
        return not self.site.is_own and (self.oldest is None or self.oldest >= self.first)

    @property
    def caveat(self) -> str:
        """Why the comparison with the period before is not like for like."""
        if self.filters and not all(d.has_visits for d in self.whole_days + self.before.whole_days):
            return _("A filter leaves out the days whose single visits have expired.")
        if self.oldest and self.before.first < self.oldest <= self.before.last:
            return _("Visits are known only from %s.") % date_format(self.oldest, "j M Y")
        return _("Today is not over.") if self.first <= timezone.localdate() <= self.last else ""

    @cached_property
    def query(self) -> str:
        """For a link to another report on the same visits."""
        site = {} if self.site.is_own else {"site": self.site.host}
        return urlencode({**site, "from": self.first, "to": self.last, **dict(self.filters)})

    def sites(self) -> list[Site]:
        return list(Site.objects.order_by("host"))

    def presets(self) -> list[tuple[str, "Selection"]]:
        """Ranges that end on the newest day, which for old logs is not today."""
        last = newest_day(self.site)
        oldest = self.oldest or last
        lengths = {
            _("Today") if last == timezone.localdate() else _("Last day"): 1,
            _("7 days"): 7,
            _("30 days"): DEFAULT_DAYS,
            _("90 days"): 90,
            _("A year"): 365,
        }
        if (whole := min((last - oldest).days + 1, MAX_DAYS)) not in lengths.values():
            lengths[_("All")] = max(whole, 1)
        return [
            (name, replace(self, first=last - timedelta(length - 1), last=last))
            for name, length in lengths.items()
        ]


def newest_day(site: Site) -> date:
    """Today, or the last day with visits if the usual range would hold none."""
    today = timezone.localdate()
    newest: date | None = site.days.aggregate(newest=Max("day"))["newest"]
    is_live = newest is None or (site.is_own and newest >= _usual_first(today))
    return today if is_live or newest is None else newest


def _default_first(site: Site, last: date) -> date:
    """For another site it is not before the logs begin, or charts would show empty days."""
    oldest = None if site.is_own else Selection(site, last, last).oldest
    return max(_usual_first(last), oldest) if oldest and oldest <= last else _usual_first(last)


def _usual_first(last: date) -> date:
    return last - timedelta(DEFAULT_DAYS - 1)


def _parse_day(text: str) -> date | None:
    if not text:
        return None
    try:
        day = parse_date(text)
    except ValueError:
        day = None
    if day is None:
        raise ValueError(_("“%s” is not a date. Write it like 2025-03-31.") % text[:40])
    if not EARLIEST <= day <= LATEST:
        raise ValueError(_("Choose dates between the years 1970 and 2999."))
    return day


def _check(first: date, last: date) -> None:
    if first > last:
        raise ValueError(_("The first day is after the last. Swap them."))
    if (last - first).days >= MAX_DAYS:
        raise ValueError(_("Choose ten years at most."))
