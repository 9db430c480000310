"""Uses a sample of the logs to detect the site, warn of wrong options and show a dry run."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from ipaddress import ip_network
from typing import Any

import polars as pl

from analytics.sessionizer import origins, planner, sources, uris
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.formats import registry
from analytics.sessionizer.formats.base import RECORD, Rejection
from analytics.sessionizer.formats.registry import SAMPLE_BYTES, Log, parse_address
from analytics.sessionizer.options import MEBIBYTE, UNKNOWN_SITE, Options

CLEAR_MAJORITY = 0.9
TOTAL_SAMPLE_BYTES = 16 * MEBIBYTE
SAMPLE_BYTES_PER_LOG = 2 * MEBIBYTE
MAX_LOGS_SAMPLED = 256
_PLACES_IN_A_LOG = 8
_CANDIDATES_LISTED = 5
_URL = r"^(?i:https?)://(?:[^/?#@]*@)?(?P<host>[^/?#]+)(?P<path>[^?#]*)"
_MIN_HOME_REFERRALS = 2

_MIN_LINES_TO_WARN = 10

LINES_SHOWN = 3
_SHOWN = ("time", "host", "client", "user", "method", "target", "status", "referrer", "agent")
_WIDTH = 200

_rejection = pl.col("rejection")


def find_site(options: Options) -> tuple[str, str]:
    """The site that the logs are for, and a sentence that says how it was chosen."""
    return choose_site(sample_requests(options))


def choose_site(records: pl.DataFrame) -> tuple[str, str]:
    if named := named_hosts(records):
        # Lines under the server's own name may be another site's than the few that name one.
        unnamed = records.filter(pl.col("host").str.contains(f"^{uris.server_pattern()}$"))
        if (other := referred_site(unnamed)) and _is_site_name(other):
            named[other] += unnamed.height
        site = _clear_winner(named, "they name several hosts")
        how = "going by the referrers" if site == other else "the host that the lines name"
        return site, f"Site: {site}, {how}. Give --site for another."
    if referred := referred_site(records):
        return referred, f"Site: {referred}, going by the referrers. Give --site for another."
    if outer := referring_hosts(records):
        raise _ambiguous_site(outer, "too few referrers are pages that they show being served")
    return UNKNOWN_SITE, "Site: none needed, as the lines sampled name no site and no referrer."


def named_hosts(records: pl.DataFrame) -> Counter[str]:
    """The hosts that the lines name, without the server's own name or address."""
    return _site_names(_count_hosts(_hosts(records)))


def referring_hosts(records: pl.DataFrame) -> Counter[str]:
    return _count_hosts(records["referrer"].str.extract(_URL))


def referred_site(records: pl.DataFrame) -> str | None:
    """The host under which the logged pages are referred to. Raises if there are several."""
    referrals = _referrals(records)
    inner = referrals.filter("from_logged_page")
    everything, beyond_home = (
        _count_hosts(referrals["host"]),
        _count_hosts(inner.filter(~pl.col("is_home"))["host"]),
    )
    counts: Counter[str] = Counter()
    for host, count in _count_hosts(inner["host"]).items():
        # Another site's `/` is sometimes the referrer of a client who has been to our `/` too.
        is_frequent = count >= _MIN_HOME_REFERRALS and 2 * count > everything[host]
        # A search engine, say, sends visitors from pages such as `/search` that any site may have.
        if (host in beyond_home or is_frequent) and not origins.known_source(host):
            counts[host] = count
    why = "their pages are referred to under several hosts"
    return _clear_winner(_site_names(counts) or counts, why) if counts else None


def sample_requests(options: Options) -> pl.DataFrame:
    """A sample of the successful requests. Failed ones mislead: scanners ask for any host."""
    logs = planner.detect_logs(options)
    logs = logs[:: len(logs) // MAX_LOGS_SAMPLED + 1]
    share = min(SAMPLE_BYTES_PER_LOG, TOTAL_SAMPLE_BYTES // max(len(logs), 1))
    samples = (records for log in logs for records in _sample_log(log, share, options))
    status = pl.col("status")
    return pl.concat([pl.DataFrame(schema=RECORD), *samples]).filter(
        pl.col("rejection").is_null(), status.is_between(200, 299) | (status == 304)
    )


def _sample_log(log: Log, size: int, options: Options) -> Iterator[pl.DataFrame]:
    """Read from several places in a plain file, since several sites' logs may have been joined."""
    wanted = size if log.source.compressed else size // _PLACES_IN_A_LOG
    for split in planner.split_log(log, max(wanted, log.source.size // _PLACES_IN_A_LOG + 1)):
        block = next(
            sources.read_blocks(log.source, split.start, split.stop, block_bytes=wanted), b""
        )
        log_format = registry.make_parser(split.log_format, options, split.directive)
        for lines in registry.line_batches(block) if block else ():
            yield registry.read_records(lines, log_format)


def _hosts(records: pl.DataFrame) -> pl.Series:
    requested = records["target"].str.extract(_URL)
    # A few whole URLs among paths are only probes for an open proxy.
    is_usual = 2 * requested.null_count() < records.height
    return records["host"].fill_null(requested) if is_usual else records["host"]


def _referrals(records: pl.DataFrame) -> pl.DataFrame:
    """Each referrer's `host`, whether it `is_home`, and whether it is `from_logged_page`.

    Any site has a `/`, so that counts only if the same client had asked for it before.
    """
    page, path = pl.col("page"), pl.col("path")
    hits = records.select(
        "client",
        pl.col("referrer").str.extract_groups(_URL).struct.unnest(),
        page=pl.col("target").str.extract("^[^?#]*", 0),
        # A page such as `/?p=12` is this site's own.
        is_queried=pl.col("referrer")
        .str.extract(r"//[^/]+(/\?.+)")
        .is_in(pl.col("target").implode()),
    )
    been_home = (page == "/").cum_max().over("client") & (page != "/")
    is_home = path.is_in(["", "/"]) & ~pl.col("is_queried").fill_null(False)
    logged = pl.when(is_home).then(been_home).otherwise(path.is_in(page.implode()))
    return hits.select("host", is_home=is_home, from_logged_page=logged).drop_nulls("host")


def _count_hosts(hosts: pl.Series) -> Counter[str]:
    counts: Counter[str] = Counter()
    for host, count in hosts.drop_nulls().value_counts().sort(hosts.name).iter_rows():
        with suppress(ValueError):
            counts[uris.bare_host(host)] += count
    return counts


def _site_names(counts: Counter[str]) -> Counter[str]:
    return Counter({host: count for host, count in counts.items() if _is_site_name(host)})


def _is_site_name(host: str) -> bool:
    return not re.fullmatch(uris.server_pattern(), host)


def _clear_winner(counts: Counter[str], otherwise: str) -> str:
    [(host, count)] = counts.most_common(1)
    if count < CLEAR_MAJORITY * counts.total():
        raise _ambiguous_site(counts, otherwise)
    return host


def _ambiguous_site(counts: Counter[str], why: str) -> SessionizerError:
    listed = ", ".join(
        f"{host} ({count:,})" for host, count in counts.most_common(_CANDIDATES_LISTED)
    )
    return SessionizerError(
        f"Give --site: the logs do not make it plain, as {why}. Hosts, with lines seen: {listed}."
    )


def site_warnings(records: pl.DataFrame, site: str) -> Iterator[str]:
    """Warnings that the sample does not match the site that was given."""
    named = named_hosts(records)
    if site in named:
        return
    if named and named.total() >= CLEAR_MAJORITY * records.height:
        [(host, _)] = named.most_common(1)
        yield (
            f"No line sampled is for --site {site}; the commonest host is {host}. Other hosts' "
            "lines are left out. If that is only the server's name, skip it with --log-format."
        )
    elif site not in referring_hosts(records):
        with suppress(SessionizerError):
            if other := referred_site(records):
                yield f"No line sampled names --site {site}; the referrers point to {other}."


def format_warnings(records: pl.DataFrame, options: Options) -> Iterator[str]:
    """Warnings that --log-format or --trusted-proxy is needed."""
    if len(services := records["service"].drop_nulls().unique().sort()) > 1:
        names = _printable(", ".join(services))
        yield f"The lines are for several services, whose visitors are kept apart: {names}."
    if records.height < _MIN_LINES_TO_WARN:
        return
    if records["host"].n_unique() > max(_MIN_LINES_TO_WARN, records["client"].n_unique()):
        yield (
            "The lines sampled have more hosts than clients. "
            "If the first field is the client, give --log-format."
        )
    if 2 * records["referrer"].str.starts_with("Mozilla/").sum() > records.height:
        yield "The lines sampled have an agent in the referrer's place. Give --log-format."
    if not options.trusted_proxies and (proxies := _likely_proxies(records, options)):
        yield (
            f"Most lines sampled come from {', '.join(proxies)} and carry forwarded addresses. "
            f"If that is your proxy or CDN, give --trusted-proxy {','.join(proxies)} "
            "to tell visitors apart."
        )


def _likely_proxies(records: pl.DataFrame, options: Options) -> list[str]:
    """The commonest networks that forward. One with a single address is given as that."""
    trusting = sample_requests(replace(options, trusted_proxies=("0.0.0.0/0", "::/0")))
    if trusting.height != records.height:  # The log is being written to.
        return []
    peers = records["client"].filter(trusting["client"] != records["client"])
    networks: dict[str, list[str]] = defaultdict(list)
    for address in filter(None, map(parse_address, peers)):
        bits = 16 if address.version == 4 else 32
        networks[str(ip_network((address, bits), strict=False))].append(str(address))
    commonest = sorted(networks.items(), key=lambda pair: -len(pair[1]))[:_CANDIDATES_LISTED]
    names = [network if len(set(each)) > 1 else each[0] for network, each in commonest]
    return names if 2 * len(peers) > records.height else []


def describe_dry_run(options: Options) -> Iterator[str]:
    """The lines that --dry-run prints."""
    for log in planner.detect_logs(options):
        yield from _describe_log(log, options)
        yield ""
    yield from (
        f"{source.name}: empty"
        for source in map(sources.inspect, options.logs)
        if not any(sources.read_blocks(source, block_bytes=1))
    )
    records = sample_requests(options)
    yield from format_warnings(records, options)
    if options.site != UNKNOWN_SITE:
        yield f"Site: {options.site}, as given."
        yield from site_warnings(records, options.site)
        return
    try:
        yield choose_site(records)[1]
    except SessionizerError as error:
        yield str(error)


def _describe_log(log: Log, options: Options) -> Iterator[str]:
    lines = pl.concat(registry.line_batches(sources.read_start(log.source, SAMPLE_BYTES)))
    records = registry.read_records(lines, registry.make_parser(log.log_format, options))
    records = records.with_columns(lines["text"]).filter(_rejection.ne_missing(Rejection.DIRECTIVE))
    read, unread = records.filter(_rejection.is_null()), records.filter(_rejection.is_not_null())
    format_name = log.log_format
    if format_name == registry.NCSA and not read.is_empty():
        format_name = "combined" if read["referrer"].is_not_null().any() else "common"
        if read["host"].is_not_null().any():
            format_name += ", with a virtual host"
    yield f"{log.source.name}: {format_name}"
    yield f"  {read.height:,} of the first {records.height:,} lines can be read."
    time = pl.from_epoch("time", "us").dt.strftime("%Y-%m-%dT%H:%M:%S%.fZ")
    for record in read.head(LINES_SHOWN).with_columns(time).iter_rows(named=True):
        yield f"  line {record['line']}"
        yield from (
            f"    {name:<9}{_printable(record[name])}"
            for name in _SHOWN
            if record[name] not in (None, "")
        )
    for line, reason, text in unread.head(LINES_SHOWN).select("line", "rejection", "text").rows():
        yield f"  line {line} is rejected ({reason.replace('_', ' ')}): {_printable(text)}"


def _printable(value: Any) -> str:
    """Escape control characters, which a client could use to attack the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(value)[:_WIDTH])
