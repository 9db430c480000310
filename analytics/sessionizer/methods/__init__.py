"""A method is a `Method` listed here, under its name in `options.METHODS`."""

from collections.abc import Callable

from analytics.sessionizer.methods.base import Method
from analytics.sessionizer.methods.reading_time import ReadingTime
from analytics.sessionizer.options import Options
from analytics.sessionizer.site_map import SiteMap

METHODS: dict[str, Callable[[Options, SiteMap], Method]] = {
    "reading-time": lambda options, site: ReadingTime(site),
}
