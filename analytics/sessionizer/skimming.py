"""The quick way through a block of common or combined lines.

A log repeats itself, so each distinct request, client and time is read once, and the fields of a
line are gathered only if it is kept. A line that is not plainly sound is handed back as text.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from analytics.sessionizer import cleaning
from analytics.sessionizer.formats.ncsa_line import ADDRESS, STAMP
from analytics.sessionizer.hits import SECOND
from analytics.sessionizer.options import Options
from analytics.sessionizer.sources import MAX_LINE_BYTES

# What stands between a line's quotes.
_PIECES = pl.Schema(
    dict.fromkeys(("head", "request", "result", "referrer", "gap", "agent"), pl.String)
)
_STAMPED = len(" [01/Jan/2000:00:00:00 +0000] ")
_SECONDS = slice(len(" [01/Jan/2000:00:00:"), -len(" +0000] "))
_LAST_ASCII = 127
_SHORTEST_LINE = 50
_NEWLINE, _SPACE, _BACKSLASH, _RETURN = b"\n \\\r"

Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Ints = NDArray[np.intp]


class Skimmed(NamedTuple):
    lines: int
    views: pl.DataFrame  # As `cleaning.page_views` gives them.
    filtered: Counter[str]
    odd: pl.DataFrame  # `line` and `text`.


def skim(block: bytes, first_line: int, options: Options) -> Skimmed | None:
    """None for a block that has to be read line by line."""
    block = block if block.isascii() else block.decode(errors="backslashreplace").encode()
    block = block.replace(b"\r\n", b"\n") if b"\r" in block else block
    block = block if block.endswith(b"\n") else block + b"\n"
    data = np.frombuffer(block, np.uint8)
    ends = np.flatnonzero(data == _NEWLINE)
    starts = np.append(0, ends[:-1] + 1)
    if len(block) < _SHORTEST_LINE * len(ends) or (cut := _cut_at_quotes(block, len(ends))) is None:
        return None
    lengths = [piece.str.len_bytes().to_numpy() for piece in cut]
    sound, has_referrer = _shapes(cut, lengths, data, starts, ends)
    for byte in (_BACKSLASH, _RETURN):
        if byte in block:
            sound[np.searchsorted(ends, np.flatnonzero(data == byte))] = False

    times = _read_times(data, np.maximum(starts + lengths[0] - _STAMPED, 0))
    status = cut["result"].str.slice(1, 3).cast(pl.Int16, strict=False)
    requests, request_of = _distinct(cut.select("request", status=status))
    clients, client_of = _distinct(cut.select(pl.col("head").str.head(-_STAMPED)))
    requests, clients = _read_requests(requests), _read_clients(clients)
    sound &= times.is_not_null().to_numpy()
    sound &= requests["target"].is_not_null().to_numpy()[request_of]
    sound &= clients["client"].is_not_null().to_numpy()[client_of]

    counts = np.bincount(request_of[sound], minlength=requests.height)
    requests, is_wanted, filtered = cleaning.judge(requests, options, lines=pl.Series(counts))
    kept = np.flatnonzero(sound & is_wanted.to_numpy()[request_of])
    views = pl.DataFrame(
        [
            pl.Series("line", kept + first_line),
            times.gather(kept),
            *requests.select("target", "path")[request_of[kept]],
            *clients[client_of[kept]],
            *_read_tails(cut.select("referrer", "agent")[kept], pl.Series(has_referrer[kept])),
        ]
    )
    odd = np.flatnonzero(~sound)
    texts = [block[start:end].decode() for start, end in zip(starts[odd], ends[odd], strict=True)]
    odd_lines = pl.DataFrame(
        [pl.Series("line", odd + first_line), pl.Series("text", texts, pl.String)]
    )
    return Skimmed(len(ends), views, filtered, odd_lines)


def _cut_at_quotes(block: bytes, lines: int) -> pl.DataFrame | None:
    # Polars would take some other first bytes for the start of an archive, or drop them.
    if not block[:1].isalnum() or block.startswith(b"x"):
        block, lines, padding = b"-\n" + block, lines + 1, 1
    else:
        padding = 0
    cut = pl.read_csv(
        block,
        separator='"',
        quote_char=None,
        has_header=False,
        schema=_PIECES,
        empty_string_is_null=False,
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
    )
    return cut.slice(padding).fill_null("").rechunk() if cut.height == lines else None


def _shapes(
    cut: pl.DataFrame, lengths: list[Ints], data: Bytes, starts: Ints, ends: Ints
) -> tuple[Flags, Flags]:
    """Which lines have their quotes where they belong, and which of those are combined."""
    after_result = starts + sum(lengths[:3]) + 2
    after_agent = np.minimum(after_result + sum(lengths[3:]) + 4, ends + 1)
    agent_is_closed = (after_agent == ends) | (
        (after_agent < ends) & (data[np.minimum(after_agent, ends)] == _SPACE)
    )
    result = cut["result"]
    has_space = result.str.ends_with(" ").to_numpy()
    combined = agent_is_closed & has_space & (cut["gap"] == " ").to_numpy()
    common = after_result == ends
    has_result = result.str.contains(r"^ [0-9]{3} (?:[0-9]+|-) ?$").to_numpy()
    return has_result & (combined | common) & (ends - starts <= MAX_LINE_BYTES), combined


def _distinct(rows: pl.DataFrame) -> tuple[pl.DataFrame, Ints]:
    """The distinct rows, and each row's position among them."""
    hashes, positions = np.unique(rows.hash_rows().to_numpy(), return_inverse=True)
    examples = np.empty(len(hashes), np.intp)
    examples[positions] = np.arange(rows.height)
    if rows[examples[positions]].equals(rows):
        return rows[examples], positions
    return rows, np.arange(rows.height)  # Two of them share a hash.


def _read_requests(requests: pl.DataFrame) -> pl.DataFrame:
    request = pl.col("request")
    sound = pl.when(request.str.contains(r"^[A-Z]+ [^ ]+ HTTP/[0-9.]+$")).then(request)
    return requests.select("status", words=sound.str.splitn(" ", 3)).select(
        "status",
        method=pl.col("words").struct[0],
        target=pl.col("words").struct[1],
        host=pl.lit(None, pl.String),
    )


def _read_clients(heads: pl.DataFrame) -> pl.DataFrame:
    head = pl.col("head")
    sound = pl.when(head.str.contains(rf"^{ADDRESS} - [^\[]+$")).then(head)
    user = pl.col("words").struct[2].str.strip_chars(" ")
    return heads.select(words=sound.str.splitn(" ", 3)).select(
        client=pl.col("words").struct[0], user=_unless_blank(user)
    )


def _read_times(data: Bytes, positions: Ints) -> pl.Series:
    """Parsing a date is slow, so it is done once for each run of lines in the same minute."""
    stamps = sliding_window_view(data, _STAMPED)[np.minimum(positions, len(data) - _STAMPED)]
    tens, units = (stamps[:, _SECONDS] - ord("0")).T  # Unsigned, so all else comes out over 9.
    stamps[:, _SECONDS] = ord("0")
    minutes = np.minimum(stamps, _LAST_ASCII).view(f"S{_STAMPED}").ravel()
    is_new = np.append(True, minutes[1:] != minutes[:-1])
    stamp = pl.col("stamp").cast(pl.String)
    sound = pl.when(stamp.str.contains(rf"^ \[{STAMP}\] $")).then(stamp.str.slice(2, _STAMPED - 4))
    minute = sound.str.to_datetime("%d/%b/%Y:%H:%M:%S %z", time_unit="us", strict=False)
    began = pl.DataFrame({"stamp": minutes[is_new]}).select(time=minute.dt.epoch("us"))["time"]
    times = began.gather(np.cumsum(is_new) - 1) + pl.Series((tens * 10 + units) * np.int64(SECOND))
    return times.scatter(np.flatnonzero((tens > 5) | (units > 9)), None)


def _read_tails(tails: pl.DataFrame, has_referrer: pl.Series) -> pl.DataFrame:
    return tails.select(
        pl.when(has_referrer).then("referrer"),
        _unless_blank(pl.col("agent")),
        not_utf8=pl.lit(False),
    )


def _unless_blank(field: pl.Expr) -> pl.Expr:
    return pl.when((field != "-") & (field != "")).then(field)
