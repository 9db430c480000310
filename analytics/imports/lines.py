"""Picks the page views out of a log, and rewrites them as the lines that the site stores."""

import re
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from hashlib import blake2b

import polars as pl
from django.conf import settings
from django.utils import timezone
from django.utils.crypto import salted_hmac

from analytics.imports.models import FUTURE
from analytics.logs.files import MONTHS, own_host
from analytics.logs.privacy import country_field, mask_address, scrub_url, split_url
from analytics.sessionizer import cleaning
from analytics.sessionizer.columns import Memo
from analytics.sessionizer.encoder import without_ports
from analytics.sessionizer.formats.base import Rejection
from analytics.sessionizer.formats.registry import Log
from analytics.sessionizer.hits import SECOND
from analytics.sessionizer.options import Options
from analytics.sessionizer.uris import host_pattern

REJECTED_LISTED = 20
# A server may write its local time and call it UTC.
_CLOCK_SLACK_SECONDS = 24 * 3600
_VISITOR_SALT = "analytics.intake.visitor"  # Changing it would give every visitor a new id.
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), 127)}
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"'}) | _CONTROLS

_rejection = pl.col("rejection")


@dataclass
class LineCounts:
    lines: int = 0
    filtered: Counter[str] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    first_rejected: list[tuple[str, int, str]] = field(default_factory=list)


def filter_page_views(
    records: pl.DataFrame, options: Options, counts: LineCounts, log: Log
) -> pl.DataFrame:
    """People's page views, cleaned as the sessionizer cleans them, with all their columns."""
    counts.lines += records.height
    latest = int(time.time() + _CLOCK_SLACK_SECONDS) * SECOND
    too_late = pl.when(pl.col("time") > latest).then(pl.lit(FUTURE))
    records = records.with_columns(_rejection.fill_null(too_late))

    unread = records.select("line", "rejection").drop_nulls()
    rejected = unread.filter(_rejection != Rejection.DIRECTIVE.value)
    counts.filtered += Counter({Rejection.DIRECTIVE.value: unread.height - rejected.height})
    counts.rejected.update(rejected["rejection"])
    room = REJECTED_LISTED - len(counts.first_rejected)
    counts.first_rejected += [
        (log.source.path, line, why) for line, why in rejected.head(room).rows()
    ]

    classified = cleaning.classify_requests(records.filter(_rejection.is_null()), options)
    is_wanted, filtered = cleaning.rows_to_keep(classified, options)
    views = classified.filter(is_wanted)
    robots = cleaning.robot_reasons(views, needs_agent=log.logs_agents)
    counts.filtered += filtered + cleaning.count_reasons(robots)
    return views.filter(robots.is_null())


class LineFormatter:
    """Writes page views as combined log lines, with addresses masked and queries scrubbed."""

    def __init__(self, options: Options, *, own: bool = False) -> None:
        """With `own`, `options.site` is the name that this site has in the log."""
        host = options.site
        self._own, self._keep_query = own, options.keep_query
        self._name = re.compile(host_pattern(host))
        key = salted_hmac(_VISITOR_SALT, "" if own else host, algorithm="sha256")
        self._clients = _memoized(partial(mask_address, mask_bytes=settings.MASK_BYTES))
        self._countries = _memoized(country_field)
        self._visitors = _memoized(partial(_visitor_id, key.digest()))
        self._targets = _memoized(self._target)
        self._referrers = _memoized(self._referrer)
        self._agents = _memoized(_escaped)

    def format(self, views: pl.DataFrame) -> pl.DataFrame:
        """Each page view's `day` in the shop's time zone, as an ordinal, and its `text`."""
        views = views.with_columns(
            without_ports(views["client"].fill_null("")),
            pl.col("agent").fill_null("-"),
        )
        # The whole address goes into the id, so that masking merges nobody.
        who = pl.coalesce("user " + pl.col("user"), pl.format("client {} {}", "client", "agent"))
        who = pl.concat_str(who, "service", separator=" ", ignore_nulls=True)
        minutes = views["time"] // (60 * SECOND)
        fields = views.select(
            "status",
            second=(pl.col("time") // SECOND % 60).cast(pl.String).str.zfill(2),
            minute=_by_minute(minutes, _timestamp, pl.String),
            day=_by_minute(minutes, _shop_day, pl.Int32),
            client=self._clients(views["client"]),
            visitor=self._visitors(views.select(who).to_series()),
            target=self._targets(views["target"]),
            referrer=self._referrers(views["referrer"].fill_null("")),
            agent=self._agents(views["agent"]),
        )
        common = pl.format(
            '{} - {} [{}:{} +0000] "GET {} HTTP/1.1" {} -',
            *("client", "visitor", "minute", "second", "target", "status"),
        )
        combined = common + pl.format(' "{}" "{}"', "referrer", "agent")
        has_referrer = views["referrer"].is_not_null()
        text = pl.when(has_referrer).then(combined).otherwise(common)
        return fields.select("day", text=text + self._countries(views["client"]))

    def _target(self, target: str) -> str:
        return _as_field(scrub_url(target, own=self._own, keep_query=self._keep_query))

    def _referrer(self, referrer: str) -> str:
        scheme, host, path, query = split_url(referrer)
        if not self._name.fullmatch(host):
            return _as_field(scrub_url(referrer))
        if self._own:
            referrer = f"{scheme}{own_host()}{path or '/'}?{query}"
        return self._target(referrer)


def _memoized(work: Callable[[str], str]) -> Callable[[pl.Series], pl.Series]:
    """`work` for a whole column. A log repeats itself, so each text is worked out once."""
    memo = Memo(lambda texts: pl.Series([work(text) for text in texts], dtype=pl.String).to_frame())

    def look_up(texts: pl.Series) -> pl.Series:
        results, rows = memo.look_up(texts)
        return results.to_series().gather(rows)

    return look_up


def _by_minute(
    minutes: pl.Series, work: Callable[[datetime], object], returns: type[pl.DataType]
) -> pl.Series:
    distinct = minutes.unique()
    results = [work(datetime.fromtimestamp(60 * minute, UTC)) for minute in distinct]
    return minutes.replace_strict(distinct, pl.Series(results, dtype=returns), return_dtype=returns)


def _timestamp(at: datetime) -> str:
    return f"{at.day:02}/{MONTHS[at.month - 1]}/{at.year}:{at.hour:02}:{at.minute:02}"


def _shop_day(at: datetime) -> int:
    return at.astimezone(timezone.get_default_timezone()).toordinal()


def _visitor_id(key: bytes, who: str) -> str:
    return blake2b(who.encode(), key=key, digest_size=8).hexdigest()


def _escaped(text: str) -> str:
    is_plain = text.isprintable() and '"' not in text and "\\" not in text
    return text if is_plain else text.translate(_ESCAPES)


def _as_field(url: str) -> str:
    return _escaped(url.replace(" ", "%20")) or "-"
