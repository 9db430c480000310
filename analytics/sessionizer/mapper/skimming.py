"""The quick way through blocks of common or combined lines.

A log repeats itself, so each distinct request, client and minute is read once, and the fields of a
line are gathered only if it is kept. A line that is not plainly sound is handed back as text.
"""

from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analytics.sessionizer.formats.base import unless_blank
from analytics.sessionizer.formats.ncsa_line import (
    ORDINARY_REQUEST,
    ORDINARY_RESULT,
    ORDINARY_WHO,
    STAMP,
)
from analytics.sessionizer.formats.times import common_instants
from analytics.sessionizer.mapper import cleaning
from analytics.sessionizer.mapper.memo import Memo
from analytics.sessionizer.options import Options
from analytics.sessionizer.reading.sources import MAX_LINE_BYTES
from analytics.sessionizer.reducer.hits import SECOND

# What stands between a line's quotes.
_PIECES = pl.Schema(
    dict.fromkeys(("head", "request", "result", "referrer", "gap", "agent"), pl.String)
)
_STAMPED = len(" [01/Jan/2000:00:00:00 +0000] ")
_SECONDS_AT = len(" [01/Jan/2000:00:00:")
_SHORTEST_LINE = 50
_CACHED_BYTES = 256 * 1024
_NEWLINE, _SPACE, _BACKSLASH, _RETURN, _ZERO, _LAST_ASCII = b"\n \\\r0\x7f"

Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Ints = NDArray[np.intp]


class Skimmed(NamedTuple):
    lines: int
    views: pl.DataFrame  # As `cleaning.page_views` gives them.
    filtered: Counter[str]
    odd: pl.DataFrame  # `line` and `text`.


class Skimmer:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._requests = Memo(partial(_read_requests, options=options))
        self._clients = Memo(_read_clients)

    def skim(self, block: bytes, first_line: int) -> Skimmed | None:
        """None for a block that has to be read line by line."""
        block = _tidied(block)
        data = np.frombuffer(block, np.uint8)
        ends = _find(_NEWLINE, data)
        if len(block) < _SHORTEST_LINE * len(ends) or (cut := _cut(block, len(ends))) is None:
            return None
        starts = np.append(0, ends[:-1] + 1)
        lengths = [piece.str.len_bytes().to_numpy() for piece in cut]
        sound, has_referrer = _shapes(cut, lengths, data, starts, ends)
        for byte in (_BACKSLASH, _RETURN):
            if byte in block:
                sound[np.searchsorted(ends, _find(byte, data))] = False

        times, has_time = _read_times(data, starts + lengths[0] - _STAMPED)
        requests, request_of = self._requests.look_up(cut["request"])
        clients, client_of = self._clients.look_up(cut["head"].str.head(-_STAMPED))
        sound &= has_time & requests["is_sound"].to_numpy()[request_of]
        sound &= clients["client"].is_not_null().to_numpy()[client_of]

        verdicts = pl.DataFrame(
            {
                "reason": requests["reason"].gather(request_of),
                "status": cut["result"].str.slice(1, 3).cast(pl.Int16, strict=False),
            }
        )
        is_wanted, filtered = cleaning.wanted(verdicts.filter(sound), self._options)
        kept = np.flatnonzero(sound)[is_wanted.to_numpy()]
        views = pl.DataFrame(
            [
                pl.Series("line", kept + first_line),
                pl.Series("time", times[kept]),
                *requests.select("target", "path")[request_of[kept]],
                *clients[client_of[kept]],
                *_read_tails(cut.select("referrer", "agent")[kept], pl.Series(has_referrer[kept])),
            ]
        )
        odd = np.flatnonzero(~sound)
        texts = [block[start:end].decode() for start, end in np.c_[starts[odd], ends[odd]].tolist()]
        odd_lines = {"line": odd + first_line, "text": pl.Series(texts, dtype=pl.String)}
        return Skimmed(len(ends), views, filtered, pl.DataFrame(odd_lines))


def _tidied(block: bytes) -> bytes:
    """Valid UTF-8, as `line_batches` makes it, with every line ended by LF alone."""
    block = block if block.isascii() else block.decode(errors="backslashreplace").encode()
    block = block.replace(b"\r\n", b"\n") if b"\r" in block else block
    return block if block.endswith(b"\n") else block + b"\n"


def _find(byte: int, data: Bytes) -> Ints:
    starts = range(0, len(data), _CACHED_BYTES)
    return np.concatenate([np.flatnonzero(data[n : n + _CACHED_BYTES] == byte) + n for n in starts])


def _cut(block: bytes, lines: int) -> pl.DataFrame | None:
    # Polars would take some other first bytes for the start of an archive, or drop them.
    padding = int(not block[:1].isalnum() or block.startswith(b"x"))
    cut = pl.read_csv(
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
    return cut.slice(padding).fill_null("").rechunk() if cut.height - padding == lines else None


def _shapes(
    cut: pl.DataFrame, lengths: list[Ints], data: Bytes, starts: Ints, ends: Ints
) -> tuple[Flags, Flags]:
    """Which lines have their quotes where they belong, and which of those are combined."""
    after_result = starts + sum(lengths[:3]) + 2
    after_agent = np.asarray(after_result + sum(lengths[3:]) + 4, np.intp)
    agent_is_closed = after_agent == ends
    longer = np.flatnonzero(after_agent < ends)
    agent_is_closed[longer] = data[after_agent[longer]] == _SPACE
    result = cut["result"]
    combined = agent_is_closed & (result.str.ends_with(" ") & (cut["gap"] == " ")).to_numpy()
    common = after_result == ends
    has_result = result.str.contains(f"{ORDINARY_RESULT} ?$").to_numpy()
    return has_result & (combined | common) & (ends - starts <= MAX_LINE_BYTES), combined


def _read_requests(requests: pl.Series, options: Options) -> pl.DataFrame:
    is_sound = requests.str.contains(ORDINARY_REQUEST)
    method, target, _version = requests.str.splitn(" ", 3).struct.unnest()
    fields = pl.DataFrame({"is_sound": is_sound, "method": method, "target": target})
    return cleaning.judge(fields.with_columns(host=pl.lit(None, pl.String)), options)


def _read_clients(heads: pl.Series) -> pl.DataFrame:
    is_sound = heads.str.contains(f"^{ORDINARY_WHO}$")
    client, _dash, user = heads.str.splitn(" ", 3).struct.unnest()
    fields = pl.DataFrame({"client": client, "user": user.str.strip_chars(" ")})
    return fields.select(pl.when(is_sound).then("client"), unless_blank(pl.col("user")))


def _read_times(data: Bytes, positions: Ints) -> tuple[NDArray[np.int64], Flags]:
    """Each line's time, and whether it has one. A date is parsed once for each run of a minute."""
    # Taken 32 bytes at a time, which can be compared as four numbers.
    windows = np.ndarray(len(data) - 31, "V32", data, strides=(1,))
    stamps = windows[positions.clip(0, len(windows) - 1)].view(np.uint8).reshape(-1, 32)
    tens, units = stamps[:, _SECONDS_AT] - _ZERO, stamps[:, _SECONDS_AT + 1] - _ZERO
    stamps[:, _SECONDS_AT] = stamps[:, _SECONDS_AT + 1] = stamps[:, -2] = stamps[:, -1] = _ZERO
    words = stamps.view(np.uint64)
    is_new = np.append(True, (words[1:] != words[:-1]).view(np.uint32) != 0)
    texts = np.minimum(stamps[is_new, :_STAMPED], _LAST_ASCII).view(f"S{_STAMPED}").ravel()
    stamp = pl.col("stamp").cast(pl.String)
    sound = pl.when(stamp.str.contains(rf"^ \[{STAMP}\] $")).then(stamp.str.slice(2, _STAMPED - 4))
    minutes = pl.DataFrame({"stamp": texts}).select(common_instants(sound)).to_series()
    run = np.cumsum(is_new) - 1
    times = minutes.fill_null(0).to_numpy()[run] + (tens * 10 + units) * np.int64(SECOND)
    # The digits are unsigned, so any other character comes out over 9.
    return times, minutes.is_not_null().to_numpy()[run] & (tens <= 5) & (units <= 9)


def _read_tails(tails: pl.DataFrame, has_referrer: pl.Series) -> pl.DataFrame:
    referrer = pl.when(has_referrer).then("referrer")
    agent = unless_blank(pl.col("agent"), may_be_quoted=False)
    return tails.select(referrer, agent, not_utf8=pl.lit(False))
