"""Which lines are worth keeping, and an account of the others."""

import time
from collections import Counter
from dataclasses import dataclass, field

import polars as pl

from analytics.intake.reasons import FUTURE
from analytics.sessionizer import cleaning
from analytics.sessionizer.formats.base import Rejection
from analytics.sessionizer.hits import SECOND
from analytics.sessionizer.options import Options

REJECTED_LISTED = 20
# A server may write its local time and call it UTC.
_CLOCK_SLACK_SECONDS = 24 * 3600

_rejection = pl.col("rejection")


@dataclass
class Account:
    lines: int = 0
    filtered: Counter[str] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    first_rejected: list[tuple[str, int, str]] = field(default_factory=list)


def page_views(
    records: pl.DataFrame, options: Options, account: Account, file: str
) -> pl.DataFrame:
    """People's page views, cleaned as the sessionizer cleans them, with all their columns."""
    account.lines += records.height
    latest = int(time.time() + _CLOCK_SLACK_SECONDS) * SECOND
    too_late = pl.when(pl.col("time") > latest).then(pl.lit(FUTURE))
    records = records.with_columns(_rejection.fill_null(too_late))

    unread = records.select("line", "rejection").drop_nulls()
    rejected = unread.filter(_rejection != Rejection.DIRECTIVE.value)
    account.filtered += Counter({Rejection.DIRECTIVE.value: unread.height - rejected.height})
    account.rejected.update(rejected["rejection"])
    room = REJECTED_LISTED - len(account.first_rejected)
    account.first_rejected += [(file, line, why) for line, why in rejected.head(room).rows()]

    judged = cleaning.classify_requests(records.filter(_rejection.is_null()), options)
    is_wanted, filtered = cleaning.rows_to_keep(judged, options)
    views = judged.filter(is_wanted).with_columns(robots_txt=pl.col("path") == "/robots.txt")
    people = cleaning.without_robots(views)
    account.filtered += filtered + Counter(robot=views.height - people.height)
    return people
