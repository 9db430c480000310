"""The quick way through blocks of common or combined lines.

A log repeats itself, so each distinct request, client and minute is read once, and the fields of a
line are gathered only if it is kept. A line that is not plainly sound is handed back as text.
"""

from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from analytics.sessionizer.formats.base import unless_blank
from analytics.sessionizer.formats.ncsa_line import ORDINARY_REQUEST, ORDINARY_WHO
from analytics.sessionizer.mapper import cleaning, scanning
from analytics.sessionizer.mapper.coding import Coder
from analytics.sessionizer.mapper.memo import Memo
from analytics.sessionizer.mapper.scanning import STAMPED, Bytes, Flags, Glance, Ints
from analytics.sessionizer.reading.sources import MAX_LINE_BYTES

# What stands between a line's quotes.
_PIECES = pl.Schema(
    dict.fromkeys(("head", "request", "result", "referrer", "gap", "agent"), pl.String)
)
_SHORTEST_LINE = 50
_MOST_ODD_LINES = 100_000  # More would take too much memory at once.
_SPACE = ord(" ")


class Skimmed(NamedTuple):
    lines: int
    views: pl.DataFrame  # As `Coder.views` gives them.
    filtered: Counter[str]
    odd: pl.DataFrame  # `line` and `text`.


class Skimmer:
    def __init__(self, coder: Coder) -> None:
        self._options = coder.options
        self._requests = Memo(partial(_read_requests, coder=coder))
        self._clients = Memo(partial(_read_clients, coder=coder))

    def skim(self, block: bytes, first_line: int) -> Skimmed | None:
        """None for a block that has to be read line by line."""
        block, (ends, oddities, _is_ascii) = _tidied(block)
        if len(block) < _SHORTEST_LINE * len(ends) or (cut := _cut(block, len(ends))) is None:
            return None
        data, starts = np.frombuffer(block, np.uint8), np.append(0, ends[:-1] + 1)
        lengths = [cut[f"{piece}_bytes"].to_numpy() for piece in _PIECES]
        sound, has_referrer = _shapes(cut["is_spaced"].to_numpy(), lengths, data, starts, ends)
        if len(sound) - np.count_nonzero(sound) > _MOST_ODD_LINES:
            return None
        sound[np.searchsorted(ends, oddities)] = False

        times, has_time = scanning.read_times(data, starts + lengths[0] - STAMPED)
        result_starts = starts + lengths[0] + lengths[1] + 2
        statuses, has_result = scanning.read_results(data, result_starts, lengths[2] - has_referrer)
        requests, request_of = self._requests.look_up(cut["request"])
        clients, client_of = self._clients.look_up(cut["who"])
        sound &= has_time & has_result & requests["is_sound"].to_numpy()[request_of]
        sound &= clients["is_sound"].to_numpy()[client_of]

        verdicts = {"reason": requests["reason"].gather(request_of), "status": statuses}
        is_wanted, filtered = cleaning.wanted(pl.DataFrame(verdicts).filter(sound), self._options)
        is_kept = sound.copy()
        is_kept[sound] = is_wanted.to_numpy()
        kept, tails = np.flatnonzero(is_kept), cut.select("referrer", "agent").filter(is_kept)
        views = pl.DataFrame(
            [
                pl.Series("line", kept + first_line),
                pl.Series("time", times[kept]),
                *requests.drop("is_sound", "reason")[request_of[kept]],
                *clients.drop("is_sound")[client_of[kept]],
                *_read_tails(tails.rechunk(), pl.Series(has_referrer[kept])),
            ]
        )
        odd = np.flatnonzero(~sound)
        texts = [block[start:end].decode() for start, end in np.c_[starts[odd], ends[odd]].tolist()]
        odd_lines = {"line": odd + first_line, "text": pl.Series(texts, dtype=pl.String)}
        return Skimmed(len(ends), views, filtered, pl.DataFrame(odd_lines))


def _tidied(block: bytes) -> tuple[bytes, Glance]:
    """Valid UTF-8, as `line_batches` makes it, with every line ended by LF alone."""
    block = block if block.endswith(b"\n") else block + b"\n"
    found = scanning.glance(block)
    tidy = block if found.is_ascii else block.decode(errors="backslashreplace").encode()
    if len(found.oddities) and b"\r" in tidy:
        tidy = tidy.replace(b"\r\n", b"\n")
    return (block, found) if tidy == block else (tidy, scanning.glance(tidy))


def _cut(block: bytes, lines: int) -> pl.DataFrame | None:
    """One query, so that each piece is measured while it is still in the cache."""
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
        who=pl.col("head").str.head(-STAMPED),
        is_spaced=pl.col("result").str.ends_with(" ") & (pl.col("gap") == " "),
    )
    cut = query.collect(engine="streaming")
    return cut.slice(padding) if cut.height - padding == lines else None


def _shapes(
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


def _read_requests(requests: pl.Series, coder: Coder) -> pl.DataFrame:
    is_sound = requests.str.contains(ORDINARY_REQUEST)
    method, target, _version = requests.str.splitn(" ", 3).struct.unnest()
    fields = pl.DataFrame({"method": method, "target": target})
    judged = cleaning.judge(fields.with_columns(host=pl.lit(None, pl.String)), coder.options)
    return coder.requests(judged).with_columns(judged["reason"], is_sound=is_sound)


def _read_clients(heads: pl.Series, coder: Coder) -> pl.DataFrame:
    is_sound = heads.str.contains(f"^{ORDINARY_WHO}$")
    client, _dash, user = heads.str.splitn(" ", 3).struct.unnest()
    fields = pl.DataFrame({"client": client, "user": user.str.strip_chars(" ")})
    fields = fields.with_columns(unless_blank(pl.col("user")))
    return coder.clients(fields).with_columns(is_sound=is_sound)


def _read_tails(tails: pl.DataFrame, has_referrer: pl.Series) -> pl.DataFrame:
    referrer = pl.when(has_referrer).then("referrer")
    agent = unless_blank(pl.col("agent"), may_be_quoted=False)
    return tails.select(referrer, agent)
