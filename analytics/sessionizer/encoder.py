"""Turns records into hits, in which pages, visitors and origins are numbers."""

from collections.abc import Callable

import iptocc
import numpy as np
import polars as pl
from numpy.typing import NDArray

from analytics.sessionizer import agents, cleaning, origins, uris
from analytics.sessionizer.columns import (
    Interner,
    map_distinct,
    pages_of,
    raw_paths,
    site_targets,
    with_kept_query,
)
from analytics.sessionizer.hits import NO_REFERRER, REFERRER_NOT_LOGGED
from analytics.sessionizer.options import Options
from analytics.sessionizer.workspace import Tally

# A hit is put together from parts. Each depends on the fields with these roles, and on no other.
PARTS = {
    "time": frozenset({"date", "time"}),
    "request": frozenset(
        {"request", "method", "target", "query", "status", "purpose", "destination"}
    ),
    "visitor": frozenset({"host", "client", "forwarded", "user", "agent", "service"}),
    "referrer": frozenset({"referrer"}),
}
_ADDRESS_WITH_PORT = r"^(?:\[(.+)\](?::[0-9]+)?|([^:]+):[0-9]+)$"

# Gives a part of the lines at those positions, as `HitEncoder.encode` makes it.
ReadPart = Callable[[str, NDArray[np.intp]], pl.DataFrame]


class HitEncoder:
    def __init__(self, options: Options, tally: Tally, *, logs_agents: bool) -> None:
        self._options, self._tally = options, tally
        self._needs_agent = logs_agents and not options.allows_no_agent
        self.pages, self.visitors = Interner(), Interner()
        self._origin_parts = Interner()

    def encode(self, part: str, records: pl.DataFrame) -> pl.DataFrame:
        match part:
            case "request":
                return self._requests(records)
            case "visitor":
                return self._visitors(records)
            case "referrer":
                return self._referrers(records["referrer"])
        return records.select("time")

    def reader_of(self, records: pl.DataFrame) -> ReadPart:
        return lambda part, rows: self.encode(part, records[rows])

    def hits(
        self, read: ReadPart, lines: NDArray[np.intp]
    ) -> tuple[pl.DataFrame, NDArray[np.intp]]:
        """The arrays of `Hits` for the page views among these lines, and which lines those are.

        The other lines are counted in the tally.
        """
        fields = read("request", lines).hstack(read("visitor", lines))
        first = pl.min_horizontal(pl.col("reason", "host_reason").to_physical())
        fields = fields.with_columns(reason=first.cat.to(cleaning.REASON))
        is_kept, filtered = cleaning.rows_to_keep(fields, self._options)
        lines = lines[is_kept.to_numpy()]
        views = fields.filter(is_kept).hstack(read("time", lines)).hstack(read("referrer", lines))
        if views["robot"].count():
            filtered += cleaning.count_reasons(views["robot"])
            is_person = views["robot"].is_null()
            views, lines = views.filter(is_person), lines[is_person.to_numpy()]
        not_utf8 = views["bad_path"] | views["not_utf8"]
        self._tally.filtered += filtered
        self._tally.totals.update(kept=views.height, not_utf8=int(not_utf8.sum()))
        hits = views.select("visitor", "time", "page", "referrer", origin=self._origins(views))
        return hits, lines

    def _requests(self, records: pl.DataFrame) -> pl.DataFrame:
        classified = cleaning.classify_requests(
            records.with_columns(host=pl.lit(None, pl.String)), self._options
        )
        may_be_kept = pl.when(pl.col("reason").fill_null("robots_txt") == "robots_txt")
        path, target = classified.select(may_be_kept.then(pl.col("path", "target")))
        bad_path = path.str.contains("%", literal=True).fill_null(False)
        if bad_path.any():
            written = raw_paths(target.filter(bad_path))
            decodable = map_distinct(written, uris.is_decodable, pl.Boolean)
            bad_path.scatter(bad_path.arg_true(), ~decodable)
        tagged = pl.select(pl.when(target.str.contains("utm_", literal=True)).then(target))[:, 0]
        tags = tagged.str.extract_all(origins.TAG).list.join("&")  # Far fewer of these differ.
        campaign = map_distinct(tags, origins.campaign_of, pl.String)
        return classified.select(
            "reason",
            "status",
            "not_utf8",
            bad_path=bad_path,
            page=self.pages.add(with_kept_query(path, target, self._options.keep_query)),
            campaign=self._origin_parts.add(campaign.fill_null(origins.NO_CAMPAIGN)),
        )

    def _visitors(self, records: pl.DataFrame) -> pl.DataFrame:
        addresses = without_ports(records["client"])
        anonymous = pl.concat_str(addresses, "agent", "service", separator=" ", ignore_nulls=True)
        # By the registries' records, before anything masks the address.
        countries = map_distinct(addresses, iptocc.country_code, pl.String).fill_null("")
        devices = map_distinct(records["agent"], agents.device_of, pl.String).fill_null("")
        robots = pl.repeat(None, records.height, dtype=cleaning.REASON, eager=True)
        if self._options.clean == "standard":
            robots = cleaning.robot_reasons(records, needs_agent=self._needs_agent)
        return pl.DataFrame(
            {
                "visitor": self.visitors.add(records.select(pl.coalesce("user", anonymous))[:, 0]),
                "place": self._origin_parts.add(devices + origins.SEPARATOR + countries),
                "robot": robots,
                "host_reason": records.select(cleaning.host_reason(self._options))[:, 0],
            }
        )

    def _referrers(self, addresses: pl.Series) -> pl.DataFrame:
        """The page of those on the site, and the host of the others."""
        pages = pages_of(site_targets(addresses, self._options.site), self._options.keep_query)
        outside = pl.select(pl.when(pages.is_null()).then(addresses))[:, 0]
        hosts = map_distinct(outside, origins.host_of, pl.String).fill_null("")
        number = pl.when(addresses.is_not_null()).then(self.pages.add(pages).fill_null(NO_REFERRER))
        return pl.select(
            referrer=number.otherwise(REFERRER_NOT_LOGGED), source=self._origin_parts.add(hosts)
        )

    def _origins(self, views: pl.DataFrame) -> pl.Series:
        """Each distinct origin is written out once."""
        parts = views.select("campaign", "source", "place")
        distinct, names = parts.unique(), self._origin_parts.names_from(0)
        texts = distinct.select(
            pl.concat_str(map(names.gather, distinct), separator=origins.SEPARATOR)
        )
        distinct = distinct.with_columns(origin=self.pages.add(texts.to_series()))
        return parts.join(distinct, on=parts.columns, how="left", maintain_order="left")["origin"]


def without_ports(clients: pl.Series) -> pl.Series:
    """Drop the port, which changes with every connection."""
    if not clients.str.contains(":", literal=True).any():
        return clients
    return clients.str.replace(_ADDRESS_WITH_PORT, "${1}${2}")
