"""A method is a `Method` listed here, under its name in `options.METHODS`."""

from collections.abc import Callable

from analytics.sessionizer.methods.adaptive import Adaptive
from analytics.sessionizer.methods.base import Method
from analytics.sessionizer.methods.reading_time import ReadingTime
from analytics.sessionizer.methods.referrer import Referrer
from analytics.sessionizer.methods.timeout import Timeout
from analytics.sessionizer.options import Options
from analytics.sessionizer.site.site_map import SiteMap

METHODS: dict[str, Callable[[Options, SiteMap], Method]] = {
    "adaptive": lambda options, site: Adaptive(site),
    "reading-time": lambda options, site: ReadingTime(site),
    "referrer": lambda options, site: Referrer(),
    "timeout": lambda options, site: Timeout(options.timeout_minutes),
}
