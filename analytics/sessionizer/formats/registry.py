"""The list of formats: detects a file's format, and turns its bytes into records.

To add a format, describe it in `_DESCRIBED`, or else write a `LogFormat` and list it in
`make_parser` and `_SIGNATURES`. A writer for it in the tests' `samples.py` brings it under the
shared format, proxy and fuzzing tests.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from io import BytesIO
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple, Self

import msgspec
import polars as pl

from analytics.sessionizer import sources
from analytics.sessionizer.errors import NotALog
from analytics.sessionizer.formats import w3c
from analytics.sessionizer.formats.base import RECORD, LogFormat, Rejection
from analytics.sessionizer.formats.custom import CustomFormat
from analytics.sessionizer.formats.json_lines import JsonLinesFormat
from analytics.sessionizer.formats.layout import Layout
from analytics.sessionizer.formats.ncsa import STAMP, NcsaFormat
from analytics.sessionizer.formats.w3c import W3cFormat
from analytics.sessionizer.options import MEBIBYTE, Options
from analytics.sessionizer.sources import MAX_LINE_BYTES, Source

NCSA = "common or combined"
JSON = "JSON lines"
JSON_WITHOUT_REFERRERS = "JSON lines without referrers"
W3C = "W3C"
CLOUDFRONT_JSON = "CloudFront's JSON lines"
CUSTOM = "as given"
TRAEFIK = "Traefik"
IN_DOCKER = ", in Docker's JSON"  # After another format's name.

# Formats in the terms of nginx's `log_format`, each with what a sample of it must hold.
_DESCRIBED = {
    TRAEFIK: (
        rb'" [0-9]+ "[^" ]+@[a-z]+" "',
        '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
        '"$http_referer" "$http_user_agent" $count "$router_name" "$server" $duration',
    ),
    "AWS load balancer": (
        rb"(?m)^[a-z0-9]+ [0-9-]{10}T[0-9:.]+Z app/",
        "$type $time_iso8601 $balancer $remote_addr $backend $took_a $took_b $took_c $status "
        '$backend_status $received $sent "$request" "$http_user_agent" $rest',
    ),
    "S3": (
        rb"\] \S+ \S+ \S+ (?:REST|WEBSITE)\.",
        '$owner $bucket [$time_local] $remote_addr $requester $id $operation $key "$request" '
        '$status $error $sent $size $took_a $took_b "$http_referer" "$http_user_agent" $rest',
    ),
    "HAProxy": (
        rb"\] \S+ \S+/\S+ [0-9+-]+(?:/[0-9+-]+){4} ",
        "$syslog$remote_addr:$remote_port [$time_local] $frontend $backend $timers $status "
        '$rest "$request"',
    ),
}

# Lines are parsed in batches, or a block of very short ones would take many times its size.
_BATCH_LINES = 100_000
_LIKE_AN_ARCHIVE = (b"\x1f", b"x", b"(")  # gzip, zlib, zstd

SAMPLE_BYTES = MEBIBYTE
QUICK_SAMPLE_BYTES = 8 * 1024

# What a sample must hold for a format to be worth trying.
_SIGNATURES = {
    **{name: re.compile(signature) for name, (signature, _format) in _DESCRIBED.items()},
    NCSA: re.compile(rf"\[{STAMP}\]".encode()),
    CLOUDFRONT_JSON: re.compile(rb'"x-edge-[a-z-]+" ?:'),
    JSON_WITHOUT_REFERRERS: re.compile(rb'\{\s*"'),
    W3C: re.compile(w3c.FIELDS_MARK.encode()),
}
_DOCKER_LINE = re.compile(rb'\{"log":')
_JSON_ARRAY = re.compile(rb"\s*\[\s*\{")
_TAR_MARK = slice(257, 262)

_client, _forwarded = pl.col("client"), pl.col("forwarded")


def make_parser(name: str, options: Options, directive: str = "") -> LogFormat:
    """A parser for the named format. Give it the lines in order, because it remembers headers.

    `directive` is the W3C #Fields line in force before the first line.
    """
    log_format: LogFormat
    if name.endswith(IN_DOCKER):
        return InDocker(make_parser(name.removesuffix(IN_DOCKER), options))
    if name in _DESCRIBED:
        log_format = CustomFormat(_DESCRIBED[name][1])
    elif name == CLOUDFRONT_JSON:
        log_format = JsonLinesFormat(logs_referrers=True, is_cloudfront=True)
    elif name == W3C:
        log_format = W3cFormat(directive)
    elif name == CUSTOM:
        log_format = CustomFormat(options.log_format or "")
    elif name == NCSA:
        log_format = NcsaFormat(finds_forwarded=bool(options.trusted_proxies))
    else:
        log_format = JsonLinesFormat(logs_referrers=name == JSON)
    if options.trusted_proxies:
        return BehindProxies(log_format, options.trusted_proxies)
    return log_format


def line_batches(
    block: bytes, first_line: int = 1, size: int = _BATCH_LINES
) -> Iterator[pl.DataFrame]:
    """Frames of `line` and `text`. A byte that is not UTF-8 becomes `\\xHH`, as servers log it."""
    # A blank line in front keeps Polars from taking the first bytes for the start of an archive.
    padding = int(block.startswith(_LIKE_AN_ARCHIVE))
    block = b"\n" * padding + block
    try:
        lines = pl.read_lines(block, name="text")
    except pl.exceptions.ComputeError:
        lines = pl.read_lines(block.decode(errors="backslashreplace").encode(), name="text")
    for batch in lines.slice(padding).rechunk().iter_slices(size):
        yield batch.with_columns(line=pl.int_range(first_line, first_line + batch.height))
        first_line += batch.height


def read_records(lines: pl.DataFrame, log_format: LogFormat) -> pl.DataFrame:
    """One RECORD for each line, in the lines' order."""
    length = pl.col("text").str.len_bytes()
    has_bad_length = (length == 0) | (length > MAX_LINE_BYTES)
    reason = pl.when(length == 0).then(pl.lit(Rejection.BLANK.value))
    refused = lines.filter(has_bad_length).select(
        "line", rejection=reason.otherwise(pl.lit(Rejection.TOO_LONG.value))
    )
    records = log_format.parse(lines.filter(~has_bad_length)).select(RECORD.names())
    if refused.height:
        records = pl.concat([records, refused], how="diagonal")
    return records if records["line"].is_sorted() else records.sort("line")


class Log(NamedTuple):
    source: Source
    log_format: str
    first_time: int
    logs_agents: bool = False  # Traefik, for one, has a field for them that it leaves blank.

    @classmethod
    def of(cls, source: Source, log_format: str, records: pl.DataFrame) -> Self:
        has_agents = records["agent"].is_not_null().any()
        return cls(source, log_format, next(iter(_times(records)), 0), has_agents)


def detect_format(source: Source, options: Options) -> Log | None:
    """Choose the format that reads most of the first lines. None if empty. Raises NotALog."""
    start = sources.read_start(source, QUICK_SAMPLE_BYTES)
    if not start:
        return None
    if start[_TAR_MARK] == b"ustar" and b"\0" in start[:100]:
        raise NotALog(f"{source.name} is a tar archive; unpack it first.")
    is_ncsa = _SIGNATURES[NCSA].search(start) and not _SIGNATURES[TRAEFIK].search(start)
    if options.log_format is None and is_ncsa:
        records = _records(start, NCSA, options)
        if 2 * len(_times(records)) > records.height:
            return Log.of(source, NCSA, records)
    sample = sources.read_start(source, SAMPLE_BYTES)
    if sample.removeprefix(b"\xef\xbb\xbf").strip() == b"":
        return Log(source, NCSA, 0)
    if b"\r" in sample.strip() and b"\n" not in sample.strip():
        raise NotALog(f"{source.name} ends its lines with CR alone; use LF or CRLF.")
    candidates = dict(_candidates(sample, options))
    best = max(candidates, key=lambda name: _score(candidates[name]), default=None)
    if best is None or not _is_log(candidates[best]):
        raise NotALog(f"{source.name} {_why_not_a_log(sample, candidates, options)}")
    records = candidates[best]
    if records["referrer"].is_not_null().any():
        best = best.replace(JSON_WITHOUT_REFERRERS, JSON)
    return Log.of(source, best, records)


def _candidates(sample: bytes, options: Options) -> Iterator[tuple[str, pl.DataFrame]]:
    """Of those that read as many lines, the first is chosen."""
    wrapper = IN_DOCKER if _DOCKER_LINE.match(sample) else ""
    if options.log_format is not None:
        records = _records(sample, CUSTOM + wrapper, options)
        yield CUSTOM + wrapper, records
        if len(_times(records)):
            return
    inside = sample.replace(b'"', b'"') if wrapper else sample
    for name, signature in _SIGNATURES.items():
        if signature.search(inside):
            yield name + wrapper, _records(sample, name + wrapper, options)


def _records(sample: bytes, name: str, options: Options) -> pl.DataFrame:
    lines = pl.concat(line_batches(sample))
    return read_records(lines, make_parser(name, options))


def _times(records: pl.DataFrame) -> pl.Series:
    return records.filter(pl.col("rejection").is_null())["time"]


def _score(records: pl.DataFrame) -> tuple[int, bool]:
    return len(_times(records)), _is_log(records)


def _is_log(records: pl.DataFrame) -> bool:
    """A log of a quiet day may hold only headers, or a scanner's garbled requests."""
    harmless = [Rejection.DIRECTIVE.value, Rejection.BAD_REQUEST.value, Rejection.BLANK.value]
    return records["rejection"].has_nulls() or records["rejection"].is_in(harmless).all()


def _why_not_a_log(sample: bytes, candidates: dict[str, pl.DataFrame], options: Options) -> str:
    if _JSON_ARRAY.match(sample):
        return "is a JSON array; a log has one object on each line, as `jq -c '.[]'` writes."
    directives = w3c.directives_in(sample)
    if directives and (need := w3c.missing_from_directive(directives[0])):
        return f"is a W3C log whose #Fields line has no field for the {need}."
    beginning = f"It begins: {sample.strip().splitlines()[0][:120].decode(errors='replace')!r}"
    if any((records["rejection"] == Rejection.BAD_TIME).any() for records in candidates.values()):
        return f"has times that cannot be read. {beginning}"
    if options.log_format is not None:
        return f"is not a log in the given format, or in a known one. {beginning}"
    return (
        "is not a log in a known format (combined, JSON lines, W3C and others); "
        f"for another, give --log-format. {beginning}"
    )


class InDocker:
    """Wraps a format, for a file in which Docker has put each line inside an object."""

    def __init__(self, log_format: LogFormat) -> None:
        self._log_format = log_format

    def parse(self, lines: pl.DataFrame) -> pl.DataFrame:
        inner = pl.col("text").str.json_path_match("$.log").str.strip_chars_end("\n")
        return self._log_format.parse(lines.with_columns(inner.fill_null("?")))

    def layouts(self, block: bytes) -> tuple[bytes, list[Layout]]:
        return self._log_format.layouts(b"".join(map(_docker_line, BytesIO(block))))


class _DockerEntry(msgspec.Struct):
    log: str


_decode_docker = msgspec.json.Decoder(_DockerEntry).decode


def _docker_line(text: bytes) -> bytes:
    """The line inside, or a blank one unless that is certainly how `InDocker` would parse it."""
    try:
        inner = _decode_docker(text).log
    except (ValueError, RecursionError):
        return b"\n"
    return inner.encode() if inner.find("\n") == len(inner) - 1 > 0 else b"\n"


class BehindProxies:
    """Wraps a format, replacing a trusted proxy's address with the client that it forwarded."""

    def __init__(self, log_format: LogFormat, trusted: Iterable[str]) -> None:
        self._log_format = log_format
        self._trusted = [ip_network(network, strict=False) for network in trusted]
        self._is_trusted = lru_cache(maxsize=1000)(self._is_in_networks)

    def parse(self, lines: pl.DataFrame) -> pl.DataFrame:
        records = self._log_format.parse(lines).with_columns(chain=_forwarded + "," + _client)
        chains = records["chain"].drop_nulls().unique()
        origins = pl.Series([self._origin(chain) for chain in chains], dtype=pl.String)
        origin = pl.col("chain").replace_strict(chains, origins, default=_client)
        return records.with_columns(client=origin) if len(chains) else records

    def layouts(self, block: bytes) -> tuple[bytes, list[Layout]]:
        return self._log_format.layouts(block)

    def _origin(self, chain: str) -> str:
        """Read from the right, because an untrusted client can forge the hops before it."""
        *earlier, client = (hop.strip() for hop in chain.split(","))
        while earlier and self._is_trusted(client) and parse_address(earlier[-1]):
            client = earlier.pop()
        return client

    def _is_in_networks(self, hop: str) -> bool:
        address = parse_address(hop)
        return address is not None and any(address in network for network in self._trusted)


def parse_address(hop: str) -> IPv4Address | IPv6Address | None:
    if hop.startswith("["):
        hop = hop[1:].partition("]")[0]
    elif hop.count(":") == 1:
        hop = hop.partition(":")[0]
    try:
        address = ip_address(hop)
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
