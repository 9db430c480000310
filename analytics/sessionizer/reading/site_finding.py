"""Which site was logged, where nobody has said."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import polars as pl

from analytics.sessionizer import formats, urls
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.formats.base import RECORD
from analytics.sessionizer.options import MEBIBYTE, UNKNOWN_SITE, Options
from analytics.sessionizer.reading import sources, survey
from analytics.sessionizer.reading.recognition import Log

PLAIN_SHARE = 0.9
SAMPLE_BYTES = 16 * MEBIBYTE
SAMPLE_BYTES_PER_LOG = 2 * MEBIBYTE
MAX_LOGS_SAMPLED = 256
_PLACES_IN_A_LOG = 8
_CANDIDATES_LISTED = 5
_URL = r"^(?i:https?)://(?:[^/?#@]*@)?(?P<host>[^/?#]+)(?P<path>[^?#]*)"
_FEWEST_FROM_HOME = 2
# These send visitors to every site, from pages such as `/` and `/search` that any site may have.
_PORTALS = re.compile(
    r"(?:.+\.)?(?:google|bing|yahoo|duckduckgo|baidu|yandex|naver|daum|ecosia|facebook|instagram"
    r"|reddit|linkedin|youtube|twitter|chatgpt)\.(?:com?\.)?[a-z]{2,3}|t\.co|x\.com"
)


def find_site(options: Options) -> tuple[str, str]:
    """The site, and a sentence on how it was chosen."""
    return site_of(served(options))


def site_of(records: pl.DataFrame) -> tuple[str, str]:
    if named := named_hosts(records):
        # Lines under the server's own name may be another site's than the few that name one.
        unnamed = records.filter(pl.col("host").str.contains(f"^{urls.server_pattern()}$"))
        if (other := referred_site(unnamed)) and _is_name(other):
            named[other] += unnamed.height
        site = _clear_winner(named, "they name several hosts")
        how = "going by the referrers" if site == other else "the host that the lines name"
        return site, f"Site: {site}, {how}. Give --site for another."
    if referred := referred_site(records):
        return referred, f"Site: {referred}, going by the referrers. Give --site for another."
    if outer := referring_hosts(records):
        raise _not_plain(outer, "too few referrers are pages that they show being served")
    return UNKNOWN_SITE, "Site: none needed, as the lines sampled name no site and no referrer."


def named_hosts(records: pl.DataFrame) -> Counter[str]:
    """Less the server's own name or address."""
    return _names(_counted(_hosts(records)))


def referring_hosts(records: pl.DataFrame) -> Counter[str]:
    return _counted(records["referrer"].str.extract(_URL))


def referred_site(records: pl.DataFrame) -> str | None:
    """The host under which the logged pages are referred to. Raises if there are several."""
    referrals = _referrals(records)
    inner = referrals.filter("from_logged_page")
    everything, beyond_home = (
        _counted(referrals["host"]),
        _counted(inner.filter(~pl.col("is_home"))["host"]),
    )
    counts: Counter[str] = Counter()
    for host, count in _counted(inner["host"]).items():
        # Other sites are named by their `/` too, now and then by a client who has been to ours.
        is_habit = count >= _FEWEST_FROM_HOME and 2 * count > everything[host]
        if (host in beyond_home or is_habit) and not _PORTALS.fullmatch(host):
            counts[host] = count
    why = "their pages are referred to under several hosts"
    return _clear_winner(_names(counts) or counts, why) if counts else None


def served(options: Options) -> pl.DataFrame:
    """A sample of the requests that were answered. Scanners ask for any host at all."""
    logs = survey.logs_of(options)
    logs = logs[:: len(logs) // MAX_LOGS_SAMPLED + 1]
    share = min(SAMPLE_BYTES_PER_LOG, SAMPLE_BYTES // max(len(logs), 1))
    samples = (records for log in logs for records in _sample(log, share, options))
    status = pl.col("status")
    return pl.concat([pl.DataFrame(schema=RECORD), *samples]).filter(
        pl.col("rejection").is_null(), status.is_between(200, 299) | (status == 304)
    )


def _sample(log: Log, size: int, options: Options) -> Iterator[pl.DataFrame]:
    """From places throughout a plain file, since several sites' logs may have been joined."""
    wanted = size if log.source.compressed else size // _PLACES_IN_A_LOG
    for split in survey.splits_of(log, max(wanted, log.source.size // _PLACES_IN_A_LOG + 1)):
        block = next(sources.blocks(log.source, split.start, split.stop, block_bytes=wanted), b"")
        log_format = formats.format_of(split, options)
        for lines in formats.line_batches(block) if block else ():
            yield formats.read_records(lines, log_format)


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
    )
    been_home = (page == "/").cum_max().over("client") & (page != "/")
    is_home = path.is_in(["", "/"])
    logged = pl.when(is_home).then(been_home).otherwise(path.is_in(page.implode()))
    return hits.select("host", is_home=is_home, from_logged_page=logged).drop_nulls("host")


def _counted(hosts: pl.Series) -> Counter[str]:
    counts: Counter[str] = Counter()
    for host, count in hosts.drop_nulls().value_counts().sort(hosts.name).iter_rows():
        with suppress(ValueError):
            counts[urls.bare_host(host)] += count
    return counts


def _names(counts: Counter[str]) -> Counter[str]:
    return Counter({host: count for host, count in counts.items() if _is_name(host)})


def _is_name(host: str) -> bool:
    return not re.fullmatch(urls.server_pattern(), host)


def _clear_winner(counts: Counter[str], otherwise: str) -> str:
    [(host, count)] = counts.most_common(1)
    if count < PLAIN_SHARE * counts.total():
        raise _not_plain(counts, otherwise)
    return host


def _not_plain(counts: Counter[str], why: str) -> SessionizerError:
    listed = ", ".join(
        f"{host} ({count:,})" for host, count in counts.most_common(_CANDIDATES_LISTED)
    )
    return SessionizerError(
        f"Give --site: the logs do not make it plain, as {why}. Hosts, with lines seen: {listed}."
    )
