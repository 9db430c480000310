"""The map stage: parses and cleans one split, and partitions its hits into buckets by visitor."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import iptocc
import numpy as np
import polars as pl
from numpy.typing import NDArray

from analytics.sessionizer import agents, cleaning, origins, sources, uris
from analytics.sessionizer.allocator import reuse_freed_blocks
from analytics.sessionizer.columns import (
    Interner,
    Memo,
    map_distinct,
    pages_of,
    raw_paths,
    site_targets,
    with_kept_query,
)
from analytics.sessionizer.formats.base import (
    LogFormat,
    Rejection,
    null_if_blank,
    parse_common_times,
)
from analytics.sessionizer.formats.ncsa import ORDINARY_REQUEST, ORDINARY_WHO, STAMP
from analytics.sessionizer.formats.registry import NCSA, line_batches, make_parser, read_records
from analytics.sessionizer.hits import (
    NAMED,
    NEGATIVES,
    NO_REFERRER,
    REFERRER_NOT_LOGGED,
    SECOND,
    stable_order,
)
from analytics.sessionizer.options import MEBIBYTE, Options
from analytics.sessionizer.sources import MAX_LINE_BYTES
from analytics.sessionizer.workspace import (
    MAX_REJECTED_LISTED,
    Plan,
    Split,
    Tally,
    Workspace,
    atomic_path,
)

# Each block costs about 80 calls to Polars, so they are as large as glibc will reuse: under 32 MiB.
BLOCK_BYTES = 30 * MEBIBYTE
# An archive is one split whatever its size, so hits are written out when they take this much room.
PIECE_BYTES = 32 * MEBIBYTE
UNPARSED_BATCH_LINES = 100_000
REJECTED_TEXT_LENGTH = 500
_ADDRESS_WITH_PORT = r"^(?:\[(.+)\](?::[0-9]+)?|([^:]+):[0-9]+)$"

# For the fast parser.
_STAMP_WIDTH = len(" [01/Jan/2000:00:00:00 +0000] ")
_SECONDS_AT = len(" [01/Jan/2000:00:00:")
_CACHED_BYTES = 256 * 1024
_SPACE, _DASH, _ZERO, _LAST_ASCII = b" -0\x7f"
_NEWLINE, _BACKSLASH, _RETURN = b"\n\\\r"

Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Ints = NDArray[np.intp]

# What stands between a line's quotes.
_PIECES = pl.Schema(
    dict.fromkeys(("head", "request", "result", "referrer", "gap", "agent"), pl.String)
)
_SHORTEST_LINE = 50
_MAX_UNPARSED_LINES = 100_000  # More would take too much memory at once.


def map_split(options: Options, workspace: Workspace, number: int) -> None:
    reuse_freed_blocks()
    plan = Plan.load(workspace)
    tally = Tally()
    for piece, (hits, encoder) in enumerate(_pieces(plan.splits[number], options, tally)):
        names = encoder.visitors.names_from(0), encoder.pages.names_from(0)
        for bucket, combined in partition_hits(hits, *names, plan.buckets):
            with atomic_path(workspace.hits(bucket, number, piece)) as temporary:
                combined.write_ipc(temporary)
    tally.save(workspace.map_tally(number))


def _pieces(
    split: Split, options: Options, tally: Tally
) -> Iterator[tuple[pl.DataFrame, HitEncoder]]:
    """The split's hits in pieces of about PIECE_BYTES, each with the encoder of its numbers."""
    log_format = make_parser(split.log_format, options, split.directive)
    is_plain_ncsa = split.log_format == NCSA and not options.trusted_proxies
    blocks = sources.read_blocks(split.source, split.start, split.stop, block_bytes=BLOCK_BYTES)
    has_more = True
    while has_more:
        encoder, pending = HitEncoder(options), list[pl.DataFrame]()
        fast_parser = FastParser(encoder) if is_plain_ncsa else None
        for block in blocks:
            for views in _page_views(block, log_format, fast_parser, encoder, tally):
                pending.append(_hits(views, split, encoder, tally))
                if split.source.compressed:  # The planner has already checked a plain file.
                    counts = tally.totals["lines"], tally.rejected.total()
                    sources.check_readable(split.source, *counts)
            del block  # So that the next one is read into the same memory.
            size = sum(hits.estimated_size() for hits in pending)
            if size + encoder.pages.size + encoder.visitors.size >= PIECE_BYTES:
                break
        else:
            has_more = False
        if pending:
            yield pl.concat(pending), encoder


def _page_views(
    block: bytes,
    log_format: LogFormat,
    fast_parser: FastParser | None,
    encoder: HitEncoder,
    tally: Tally,
) -> Iterator[pl.DataFrame]:
    """A block's page views, in line order. Every other line is counted in the tally."""

    def read(lines: pl.DataFrame) -> pl.DataFrame:
        records = _readable(read_records(lines, log_format), lines, tally)
        views, filtered = cleaning.page_views(records, encoder.options)
        tally.filtered += filtered
        return encoder.views(views)

    first_line = tally.totals["lines"] + 1
    if fast_parser and (parsed := fast_parser.parse(block, first_line)):
        tally.totals["lines"] += parsed.lines
        tally.filtered += parsed.filtered
        unparsed = map(read, parsed.unparsed.iter_slices(UNPARSED_BATCH_LINES))
        views = pl.concat([parsed.views, *unparsed])
        yield views.sort("line") if parsed.unparsed.height else views
    else:
        for lines in line_batches(block, first_line):
            tally.totals["lines"] += lines.height
            yield read(lines)


def _hits(views: pl.DataFrame, split: Split, encoder: HitEncoder, tally: Tally) -> pl.DataFrame:
    if encoder.options.clean == "standard":
        needs_agent = split.logs_agents and not encoder.options.allows_no_agent
        views, filtered = cleaning.without_robots(views, needs_agent=needs_agent)
        tally.filtered += filtered
    tally.totals.update(kept=views.height, not_utf8=int(views["not_utf8"].sum()))
    return encoder.hits(views)


def _readable(records: pl.DataFrame, lines: pl.DataFrame, tally: Tally) -> pl.DataFrame:
    """The records that were read. The others go into the tally."""
    unread = records["rejection"].is_not_null()
    if not unread.any():
        return records
    rejected = records.select("line", "rejection", lines["text"].str.head(REJECTED_TEXT_LENGTH))
    is_directive = pl.col("rejection") == Rejection.DIRECTIVE.value
    tally.filtered.update(rejected.filter(is_directive)["rejection"])
    rejected = rejected.filter(~is_directive)
    tally.rejected.update(rejected["rejection"])
    tally.rejected_lines += rejected.head(MAX_REJECTED_LISTED - len(tally.rejected_lines)).rows()
    return records.filter(~unread)


def partition_hits(
    hits: pl.DataFrame, visitor_names: pl.Series, page_names: pl.Series, buckets: int
) -> Iterator[tuple[int, pl.DataFrame]]:
    """Group the hits by visitor, and yield one row of lists for each bucket.

    Each `visitor` has a `hash`, and the next `count` of the hits, in the order of the lines. A hit
    has a `time`, and its NAMED columns are positions in `page_names`.
    """
    visitor, time, *named = (hits[name].to_numpy() for name in ("visitor", "time", *NAMED))
    counts = np.bincount(visitor)
    seen = np.flatnonzero(counts)
    # Polars' own hash may differ between two workers' versions or processors.
    encoded = visitor_names.gather(seen).cast(pl.Binary).to_list()
    hashes = np.fromiter(map(zlib.crc32, encoded), np.int64)
    # Buckets are ranges of the hash, so the output's order does not depend on their number.
    by_hash = np.argsort(hashes)
    seen, hashes = seen[by_hash], hashes[by_hash]
    bounds = np.searchsorted(hashes * buckets >> 32, np.arange(buckets + 1))
    rank = np.empty(len(counts), np.int32)
    rank[seen] = np.arange(len(seen))
    order, starts = stable_order(rank[visitor]), np.append(0, np.cumsum(counts[seen]))
    renumbered = np.append(np.empty(len(page_names), np.int32), NEGATIVES)
    for bucket, (first, stop) in enumerate(pairwise(bounds)):
        if first == stop:
            continue
        rows = order[starts[first] : starts[stop]]
        numbers = {name: column[rows] for name, column in zip(NAMED, named, strict=True)}
        is_used = np.zeros(len(renumbered), np.bool_)
        for column in numbers.values():
            is_used[column] = True
        used = np.flatnonzero(is_used[: len(page_names)])
        renumbered[used] = np.arange(len(used))
        lists = {
            "visitor": visitor_names.gather(seen[first:stop]),
            "hash": hashes[first:stop],
            "count": counts[seen[first:stop]],
            "time": time[rows],
            **{name: renumbered[column] for name, column in numbers.items()},
            "page_names": page_names.gather(used),
        }
        yield bucket, pl.DataFrame({name: [pl.Series(values)] for name, values in lists.items()})


class HitEncoder:
    """Turns page views into hits, in which pages and visitors are numbers."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.pages, self.visitors = Interner(), Interner()
        self._referrers = Memo(partial(_read_referrers, interner=self.pages, options=options))
        self._devices = Memo(lambda names: _each(agents.device_of, names).to_frame("device"))

    def views(self, records: pl.DataFrame) -> pl.DataFrame:
        """The input for `hits`, made from the records that `cleaning.page_views` kept."""
        requests = self.requests(records).with_columns(pl.col("not_utf8") | records["not_utf8"])
        return records.select(
            "line", "time", *requests, *self.clients(records), "referrer", "agent", "service"
        )

    def requests(self, classified: pl.DataFrame) -> pl.DataFrame:
        path, target = classified["path"], classified["target"]
        page = with_kept_query(path, target, self.options.keep_query)
        not_utf8 = path.str.contains("%", literal=True)
        if not_utf8.any():
            written = raw_paths(target.filter(not_utf8))
            decodable = map_distinct(written, uris.is_decodable, pl.Boolean)
            not_utf8.scatter(not_utf8.arg_true(), ~decodable)
        tagged = pl.select(pl.when(target.str.contains("utm_", literal=True)).then(target))[:, 0]
        tags = tagged.str.extract_all(origins.TAG).list.join("&")  # Far fewer of these differ.
        campaign = map_distinct(tags, origins.campaign_of, pl.String)
        return pl.DataFrame(
            {
                "page": self.pages.add(page),
                "campaign": campaign.fill_null(origins.NO_CAMPAIGN),
                "not_utf8": not_utf8,
            }
        )

    def clients(self, fields: pl.DataFrame) -> pl.DataFrame:
        users, addresses = self.visitors.add(fields["user"]), without_ports(fields["client"])
        return pl.DataFrame({"address": addresses, "user": users, "country": countries(addresses)})

    def hits(self, views: pl.DataFrame) -> pl.DataFrame:
        """The arrays of `Hits`, but in the order of the lines."""
        unnamed = views["user"].is_null().arg_true()
        anonymous = views.select("address", "agent", "service")[unnamed].select(
            pl.concat_str(pl.all(), separator=" ", ignore_nulls=True)
        )
        referrers, row = self._referrers.look_up(views["referrer"].fill_null(""))
        referrer = pl.when(views["referrer"].is_not_null()).then(referrers["page"].gather(row))
        devices, agent_row = self._devices.look_up(views["agent"].fill_null(""))
        parts = "campaign", referrers["host"].gather(row), devices["device"].gather(agent_row)
        origin = views.select(pl.concat_str(*parts, "country", separator=origins.SEPARATOR))
        return views.select(
            visitor=views["user"].scatter(unnamed, self.visitors.add(anonymous.to_series())),
            time="time",
            page="page",
            referrer=referrer.otherwise(REFERRER_NOT_LOGGED),
            origin=self.pages.add(origin.to_series()),
        )


def without_ports(clients: pl.Series) -> pl.Series:
    """Drop the port, which changes with every connection."""
    if not clients.str.contains(":", literal=True).any():
        return clients
    return clients.str.replace(_ADDRESS_WITH_PORT, "${1}${2}")


def countries(addresses: pl.Series) -> pl.Series:
    """Each address's ISO code, by its registry's records. It is empty where there is none."""
    return map_distinct(addresses, iptocc.country_code, pl.String).fill_null("")


def _each(function: Callable[[str], str], texts: pl.Series) -> pl.Series:
    return pl.Series([*map(function, texts)], dtype=pl.String)


def _read_referrers(addresses: pl.Series, interner: Interner, options: Options) -> pl.DataFrame:
    """The `page` of those on the site, and the `host` of the others."""
    referring = pages_of(site_targets(addresses, options.site), options.keep_query)
    outside = pl.select(pl.when(referring.is_null()).then(addresses))[:, 0]
    hosts = map_distinct(outside, origins.host_of, pl.String).fill_null("")
    return pl.DataFrame({"page": interner.add(referring).fill_null(NO_REFERRER), "host": hosts})


class ParsedBlock(NamedTuple):
    lines: int
    views: pl.DataFrame  # With the columns of `HitEncoder.views`.
    filtered: Counter[str]
    unparsed: pl.DataFrame  # The `line` and `text` of the lines left for the exact parser.


class FastParser:
    """Parses whole blocks of common or combined lines, with the same result as `formats.ncsa`.

    A log repeats itself, so each distinct request, client and minute is parsed once, and a line's
    other fields are read only if it is kept. Any unusual line is returned as text.
    """

    def __init__(self, encoder: HitEncoder) -> None:
        self._options = encoder.options
        self._requests = Memo(partial(_read_requests, encoder=encoder))
        self._clients = Memo(partial(_read_clients, encoder=encoder))

    def parse(self, block: bytes, first_line: int) -> ParsedBlock | None:
        """None for a block that has to be read line by line."""
        block, (ends, special_bytes, _is_ascii) = _normalise_block(block)
        if len(block) < _SHORTEST_LINE * len(ends):
            return None
        if (cut := _split_at_quotes(block, len(ends))) is None:
            return None
        data, starts = np.frombuffer(block, np.uint8), np.append(0, ends[:-1] + 1)
        lengths = [cut[f"{piece}_bytes"].to_numpy() for piece in _PIECES]
        valid, has_referrer = _check_quotes(
            cut["is_spaced"].to_numpy(), lengths, data, starts, ends
        )
        if len(valid) - np.count_nonzero(valid) > _MAX_UNPARSED_LINES:
            return None
        valid[np.searchsorted(ends, special_bytes)] = False

        # Parse the time, status, request and client. A line is valid only if all four are.
        times, has_time = _read_times(data, starts + lengths[0] - _STAMP_WIDTH)
        result_starts = starts + lengths[0] + lengths[1] + 2
        statuses, has_result = _read_statuses(data, result_starts, lengths[2] - has_referrer)
        requests, request_of = self._requests.look_up(cut["request"])
        clients, client_of = self._clients.look_up(cut["who"])
        valid &= has_time & has_result & requests["is_valid"].to_numpy()[request_of]
        valid &= clients["is_valid"].to_numpy()[client_of]

        # Filter the valid lines, and gather the fields of those that are kept.
        outcomes = {"reason": requests["reason"].gather(request_of), "status": statuses}
        keep, filtered = cleaning.rows_to_keep(pl.DataFrame(outcomes).filter(valid), self._options)
        is_kept = valid.copy()
        is_kept[valid] = keep.to_numpy()
        kept, tails = np.flatnonzero(is_kept), cut.select("referrer", "agent").filter(is_kept)
        views = pl.DataFrame(
            [
                pl.Series("line", kept + first_line),
                pl.Series("time", times[kept]),
                *requests.drop("is_valid", "reason")[request_of[kept]],
                *clients.drop("is_valid")[client_of[kept]],
                *tails.rechunk().select(
                    pl.when(pl.Series(has_referrer[kept])).then("referrer"),
                    null_if_blank(pl.col("agent"), may_be_quoted=False),
                    service=pl.lit(None, pl.String),
                ),
            ]
        )
        rest = np.flatnonzero(~valid)
        texts = [block[a:b].decode() for a, b in np.c_[starts[rest], ends[rest]].tolist()]
        unparsed = {"line": rest + first_line, "text": pl.Series(texts, dtype=pl.String)}
        return ParsedBlock(len(ends), views, filtered, pl.DataFrame(unparsed))


class _Scan(NamedTuple):
    ends: Ints  # The position of each line's end.
    special_bytes: Ints  # The positions of backslashes and carriage returns.
    is_ascii: bool


def _normalise_block(block: bytes) -> tuple[bytes, _Scan]:
    """Valid UTF-8, as `line_batches` makes it, with every line ended by LF alone."""
    block = block if block.endswith(b"\n") else block + b"\n"
    found = _scan(block)
    normal = block if found.is_ascii else block.decode(errors="backslashreplace").encode()
    if len(found.special_bytes) and b"\r" in normal:
        normal = normal.replace(b"\r\n", b"\n")
    return (block, found) if normal == block else (normal, _scan(normal))


def _scan(block: bytes) -> _Scan:
    """Scan a part at a time, so that each byte is loaded into the CPU cache only once."""
    data = np.frombuffer(block, np.uint8)
    newlines, special_bytes, is_ascii = [], [np.empty(0, np.intp)], True
    for start in range(0, len(block), _CACHED_BYTES):
        part = data[start : start + _CACHED_BYTES]
        newlines.append(np.packbits(part == _NEWLINE, bitorder="little"))
        is_ascii = is_ascii and bool(part.max() <= _LAST_ASCII)
        for byte in (_BACKSLASH, _RETURN):
            if block.find(byte, start, start + len(part)) >= 0:
                special_bytes.append(start + _find_byte(byte, part))
    return _Scan(_set_bits(np.concatenate(newlines)), np.concatenate(special_bytes), is_ascii)


def _find_byte(byte: int, data: Bytes) -> Ints:
    return _set_bits(np.packbits(data == byte, bitorder="little"))


def _set_bits(bits: Bytes) -> Ints:
    # Few are set, so it is quicker to look for them eight at a time.
    eights = np.flatnonzero(bits != 0)
    found = np.flatnonzero(np.unpackbits(bits[eights], bitorder="little").view(np.bool_))
    positions: Ints = eights[found >> 3] * 8 + (found & 7)
    return positions


def _split_at_quotes(block: bytes, lines: int) -> pl.DataFrame | None:
    """Split lines at their quotes. One query measures each piece while it is in the CPU cache."""
    # Polars would take some other first bytes for the start of an archive, or drop them.
    padding = int(not block[:1].isalnum() or block.startswith(b"x"))
    pieces = pl.scan_csv(
        b"-\n" + block if padding else block,
        separator='"',
        quote_char=None,
        has_header=False,
        schema=_PIECES,
        empty_string_is_null=False,
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
    )
    query = pieces.fill_null("").select(
        pl.all().str.len_bytes().name.suffix("_bytes"),
        *("request", "referrer", "agent"),
        who=pl.col("head").str.head(-_STAMP_WIDTH),
        is_spaced=pl.col("result").str.ends_with(" ") & (pl.col("gap") == " "),
    )
    cut = query.collect(engine="streaming")
    return cut.slice(padding) if cut.height - padding == lines else None


def _check_quotes(
    is_spaced: Flags, lengths: list[Ints], data: Bytes, starts: Ints, ends: Ints
) -> tuple[Flags, Flags]:
    """Which lines have their quotes where they belong, and which of those are combined."""
    after_result = starts + sum(lengths[:3]) + 2
    after_agent = np.asarray(after_result + sum(lengths[3:]) + 4, np.intp)
    agent_is_closed = after_agent == ends
    longer = np.flatnonzero(after_agent < ends)
    agent_is_closed[longer] = data[after_agent[longer]] == _SPACE
    combined = agent_is_closed & is_spaced
    return (combined | (after_result == ends)) & (ends - starts <= MAX_LINE_BYTES), combined


def _read_times(data: Bytes, positions: Ints) -> tuple[NDArray[np.int64], Flags]:
    """Each line's time, and whether it has one. Adjacent lines of one minute are parsed once."""
    # Taken 32 bytes at a time, which can be compared as four numbers.
    stamps = _windows(data, positions, 32)
    tens, units = stamps[:, _SECONDS_AT] - _ZERO, stamps[:, _SECONDS_AT + 1] - _ZERO
    stamps[:, _SECONDS_AT] = stamps[:, _SECONDS_AT + 1] = stamps[:, -2] = stamps[:, -1] = _ZERO
    words = stamps.view(np.uint64)
    is_new = np.append(True, (words[1:] != words[:-1]).view(np.uint32) != 0)
    texts = np.minimum(stamps[is_new, :_STAMP_WIDTH], _LAST_ASCII).view(f"S{_STAMP_WIDTH}").ravel()
    stamp = pl.col("stamp").cast(pl.String)
    valid = pl.when(stamp.str.contains(rf"^ \[{STAMP}\] $")).then(
        stamp.str.slice(2, _STAMP_WIDTH - 4)
    )
    minutes = pl.DataFrame({"stamp": texts}).select(parse_common_times(valid)).to_series()
    run = np.cumsum(is_new) - 1
    times = minutes.fill_null(0).to_numpy()[run] + (tens * 10 + units) * np.int64(SECOND)
    # The digits are unsigned, so any other character comes out over 9.
    return times, minutes.is_not_null().to_numpy()[run] & (tens <= 5) & (units <= 9)


def _read_statuses(data: Bytes, positions: Ints, lengths: Ints) -> tuple[NDArray[np.int16], Flags]:
    """Each line's status, and whether its result is like ` 200 1234` or ` 304 -`."""
    results = _windows(data, positions, 16)
    values = results - _ZERO
    # Bit n is set if character n of the result is not a digit.
    others = np.packbits(values > 9, bitorder="little").view("<u2") & (1 << lengths.clip(0, 16)) - 1
    has_size = (others == 0b10001) & (lengths > 5) & (lengths <= 16)
    has_dash = (others == 0b110001) & (lengths == 6) & (results[:, 5] == _DASH)
    is_spaced = (results[:, 0] == _SPACE) & (results[:, 4] == _SPACE)
    hundreds, tens, units = (values[:, n].astype(np.int16) for n in (1, 2, 3))
    return hundreds * 100 + tens * 10 + units, (has_size | has_dash) & is_spaced


def _windows(data: Bytes, positions: Ints, width: int) -> Bytes:
    """A row of the bytes at each position."""
    every = np.ndarray(len(data) - width + 1, f"V{width}", data, strides=(1,))
    last = len(every) - 1
    rows: Bytes = every[positions.clip(0, last)].view(np.uint8).reshape(-1, width)
    for row in np.flatnonzero(positions > last):
        rows[row] = np.roll(rows[row], last - positions[row])
    return rows


def _read_requests(requests: pl.Series, encoder: HitEncoder) -> pl.DataFrame:
    is_valid = requests.str.contains(ORDINARY_REQUEST)
    method, target, _version = requests.str.splitn(" ", 3).struct.unnest()
    fields = pl.DataFrame({"method": method, "target": target})
    fields = fields.with_columns(host=pl.lit(None, pl.String), unseen=pl.lit(None, pl.String))
    classified = cleaning.classify_requests(fields, encoder.options)
    return encoder.requests(classified).with_columns(classified["reason"], is_valid=is_valid)


def _read_clients(heads: pl.Series, encoder: HitEncoder) -> pl.DataFrame:
    is_valid = heads.str.contains(f"^{ORDINARY_WHO}$")
    client, _dash, user = heads.str.splitn(" ", 3).struct.unnest()
    fields = pl.DataFrame({"client": client, "user": user.str.strip_chars(" ")})
    fields = fields.with_columns(null_if_blank(pl.col("user")))
    return encoder.clients(fields).with_columns(is_valid=is_valid)
