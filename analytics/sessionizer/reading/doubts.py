"""Notices on settings that a sample of the logs shows to be wrong."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import polars as pl

from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.formats.proxies import address_of
from analytics.sessionizer.options import Options
from analytics.sessionizer.reading import site_finding

_FEWEST_LINES = 10


def about_site(records: pl.DataFrame, site: str) -> Iterator[str]:
    named = site_finding.named_hosts(records)
    if site in named:
        return
    if named and named.total() >= site_finding.PLAIN_SHARE * records.height:
        [(host, _)] = named.most_common(1)
        yield (
            f"No line sampled is for --site {site}; the commonest host is {host}. Other hosts' "
            "lines are left out. If that is only the server's name, skip it with --log-format."
        )
    elif site not in site_finding.referring_hosts(records):
        with suppress(SessionizerError):
            if other := site_finding.referred_site(records):
                yield f"No line sampled names --site {site}; the referrers point to {other}."


def about_reading(records: pl.DataFrame, options: Options) -> Iterator[str]:
    if records.height < _FEWEST_LINES:
        return
    if records["host"].n_unique() > max(_FEWEST_LINES, records["client"].n_unique()):
        yield (
            "The lines sampled have more hosts than clients. "
            "If the first field is the client, give --log-format."
        )
    if 2 * records["referrer"].str.starts_with("Mozilla/").sum() > records.height:
        yield "The lines sampled have an agent in the referrer's place. Give --log-format."
    if not options.trusted_proxies and (proxy := _proxy(records, options)):
        yield (
            f"Nearly all lines sampled come from {proxy} and carry forwarded addresses. "
            f"If it is your proxy, give --trusted-proxy {proxy} to tell visitors apart."
        )


def _proxy(records: pl.DataFrame, options: Options) -> str | None:
    clients = records["client"].drop_nulls().str.replace(r"^([^:]+|\[.+\]):[0-9]+$", "${1}")
    if clients.is_empty():
        return None
    client, count = clients.value_counts(sort=True).row(0)
    address = address_of(client)
    if count < site_finding.PLAIN_SHARE * records.height or address is None or address.is_global:
        return None
    trusting = site_finding.served(replace(options, trusted_proxies=(str(address),)))
    if trusting.height != records.height:  # The log is being written to.
        return None
    forwarded = (trusting["client"] != records["client"]).sum()
    return str(address) if 2 * forwarded > records.height else None
