"""A compiled loop that cuts a block's lines as a layout says, and numbers what they repeat.

A log repeats itself: the same request, visitor, referrer and minute stand in line after line. The
scanner gives each of a line's *parts* a number, the same for the same bytes, so that the format's
parser has to read only the lines in which something is new. It knows nothing of any format.

Importing Numba takes most of a second, so this module is loaded only for a large log.
"""

import secrets
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numba import njit, types
from numpy.typing import NDArray

from analytics.sessionizer.formats.layout import MARK, NUMBER, REST, UNQUOTED, WORD, Layout
from analytics.sessionizer.options import MEBIBYTE
from analytics.sessionizer.sources import MAX_LINE_BYTES

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int32]
Words = NDArray[np.int64]

UNFIT = -1  # In place of a number, where the line does not follow the layout.

MAX_KEYS = 1 << 20
KEY_BYTES = 96 * MEBIBYTE
_MAX_PROBES = 64
_BATCH_LINES = 32
_CACHE_LINE = 8  # In words.
# A byte that is not UTF-8 counts as four towards a line's limit.
LONGEST_LINE = MAX_LINE_BYTES // 4

_KEY, _CLOCK, _NUMBER, _WORD, _UNQUOTED, _REST = range(6)
_SKIPPED = {NUMBER: _NUMBER, WORD: _WORD, UNQUOTED: _UNQUOTED, REST: _REST}
_NEWLINE, _RETURN, _SPACE, _QUOTE, _HASH, _DASH, _POINT, _ZERO, _COLON, _BACKSLASH, _DELETE = (
    b'\n\r "#-.0:\\\x7f'
)
# A segment: where its literal is in `_Plan.literals`, how long that is, and which of its bytes to
# look for.
_STEP = np.dtype([(name, np.int64) for name in ("kind", "literal", "length", "anchor", "spaces")])

_memchr = types.ExternalFunction("memchr", types.intp(types.intp, types.int32, types.intp))
_memmove = types.ExternalFunction("memmove", types.intp(types.intp, types.intp, types.intp))


def _cached(**options: bool) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def compile_lazily(function: Callable[..., Any]) -> Callable[..., Any]:
        try:
            return njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # There is no folder that Numba can write to.
            return njit(nogil=True, **options)(function)

    return compile_lazily


# These functions allocate nothing, and counting references to arrays would double their time.
_compiled = _cached(_nrt=False)
_inline = njit(forceinline=True, _nrt=False)


class Scan(NamedTuple):
    starts: Ints  # Of the lines, and then the end of the block.
    ends: Ints  # For each line, where each segment ends.
    keys: Ints  # For each part, each line's number, or UNFIT.
    is_new: NDArray[np.bool_]  # Whether a line is the first to have one of its numbers.
    microseconds: Ints  # The end of each line's time, which is left out of its key.


class _Plan(NamedTuple):
    """A layout as arrays."""

    steps: NDArray[Any]  # A _STEP for each segment.
    literals: Bytes
    keys: Words  # For part n, the segments of its key, and then ~n.


class _Table(NamedTuple):
    """A hash table of keys. A key is the bytes of a part's segments, padded to whole words."""

    slots: Ints  # Positions in `words`, or 0.
    words: Words  # For each key: its number, its length in words, and those words.
    used: Words  # How many keys there are, and how many words.
    seed: int
    mask: int  # The bits of a hash that choose its first slot.


class _Batch(NamedTuple):
    """Room for the keys of a few lines, which are looked up together."""

    words: Words
    text: Bytes  # The same memory.
    bounds: Words  # Key n is `words[bounds[n] : bounds[n + 1]]`.
    lines: Words
    slots: Words
    fetched: Words


class Scanner:
    def __init__(self, layout: Layout, parts: Mapping[str, frozenset[str]]) -> None:
        """`parts` gives the roles that each depends on. The first takes segments with no role."""
        self.layout, self._parts = layout, len(parts)
        self._plan = _plan(layout, [*parts.values()])
        self._table = _Table(
            slots=np.zeros(2 * MAX_KEYS, np.int32),
            words=np.zeros(KEY_BYTES // 8, np.int64),
            used=np.array([0, 1]),
            seed=secrets.randbits(63),
            mask=2 * MAX_KEYS - 1,
        )

        most = _BATCH_LINES * len(parts)
        words = np.empty(most * (LONGEST_LINE + len(layout) + 8) // 8, np.int64)
        self._batch = _Batch(words, words.view(np.uint8), *np.zeros((4, most + 1), np.int64))

    @property
    def is_half_full(self) -> bool:
        keys, words = self._table.used
        return bool(2 * keys > MAX_KEYS or 2 * words > len(self._table.words))

    def scan(self, block: bytes) -> Scan:
        starts = line_starts(block)
        lines = len(starts) - 1
        scan = Scan(
            starts,
            np.empty((lines, len(self.layout)), np.int32),
            np.full((self._parts, lines), UNFIT, np.int32),
            np.zeros(lines, np.bool_),
            np.zeros(lines, np.int32),
        )
        _scan(_bytes(block), self._plan, self._table, self._batch, scan)
        return scan

    def marked(self, block: bytes, scan: Scan, lines: NDArray[np.intp]) -> bytes:
        """Those lines, with a MARK wherever the scanner ended a segment."""
        text = _copy_lines(_bytes(block), scan.starts, lines)
        lengths = scan.starts[lines + 1] - scan.starts[lines]
        moved_by = np.cumsum(lengths) - lengths - scan.starts[lines]
        text[scan.ends[lines][:, self._plan.steps["length"] > 0] + moved_by[:, None]] = ord(MARK)
        return text.tobytes()


def _plan(layout: Layout, parts: list[frozenset[str]]) -> _Plan:
    steps, literals, keys = np.zeros(len(layout), _STEP), b"", [list[int]() for _ in parts]
    has_one_clock = sum("time" in each.roles for each in layout) == 1
    for number, (shape, literal, roles, spaces) in enumerate(layout):
        kind = _KEY if roles else _SKIPPED.get(shape, _KEY)
        if kind == _KEY:
            for part in [n for n, needed in enumerate(parts) if roles & needed] or [0]:
                keys[part].append(number)
        if has_one_clock and "time" in roles and roles <= {"date", "time"}:
            kind = _CLOCK
        # Spaces are common, so a quote or bracket after one is quicker to look for.
        anchor = literal.startswith((' "', " ["))
        steps[number] = kind, len(literals), len(literal.encode()), anchor, spaces
        literals += literal.encode()
    listed = [number for part, numbers in enumerate(keys) for number in (*numbers, ~part)]
    return _Plan(steps, _bytes(literals), np.array(listed))


def line_starts(block: bytes) -> Ints:
    starts: Ints = _line_starts(_bytes(block))
    return starts


def copy_lines(block: bytes, starts: Ints, lines: NDArray[np.intp]) -> bytes:
    return _copy_lines(_bytes(block), starts, lines).tobytes()


def _bytes(block: bytes) -> Bytes:
    return np.frombuffer(block, np.uint8)


@_cached()
def _line_starts(data: Bytes) -> Ints:
    starts = [np.int32(0)]
    while starts[-1] < len(data):
        starts.append(np.int32(min(_find(data, _NEWLINE, starts[-1], len(data)) + 1, len(data))))
    return np.array(starts)


@_cached()
def _copy_lines(data: Bytes, starts: Ints, lines: NDArray[np.intp]) -> Bytes:
    size = 0
    for line in lines:
        size += starts[line + 1] - starts[line]
    text, size = np.empty(size, np.uint8), 0
    for line in lines:
        size = _append(text, size, data, starts[line], starts[line + 1])
    return text


@_compiled
def _scan(data: Bytes, plan: _Plan, table: _Table, batch: _Batch, scan: Scan) -> None:
    """Fill in the `scan`."""
    parts = len(scan.keys)
    for first in range(0, len(scan.ends), _BATCH_LINES):
        count = 0
        for line in range(first, min(first + _BATCH_LINES, len(scan.ends))):
            if _cut(data, plan, scan, line):
                count = _write_keys(data, plan, scan, line, batch, count)
        for n in range(count):
            batch.slots[n] = _hash(batch, n, table.seed) & table.mask
        # Memory is slow. These loops fetch what the look-ups need, and wait for it all at once.
        for n in range(count):
            batch.fetched[n] = table.slots[batch.slots[n]]
        for n in range(count):
            at = min(batch.fetched[n], len(table.words) - 3 * _CACHE_LINE)
            for word in range(at, at + 3 * _CACHE_LINE, _CACHE_LINE):
                batch.fetched[n] += table.words[word]
        for n in range(count):
            line, new = batch.lines[n], table.used[0]
            scan.keys[n % parts, line] = key = _look_up(table, batch, n)
            scan.is_new[line] |= key == new


@_inline
def _write_keys(data: Bytes, plan: _Plan, scan: Scan, line: int, batch: _Batch, n: int) -> int:
    """Add the line's keys to the batch, which has `n`. Return how many it has then."""
    size, steps = 8 * batch.bounds[n], plan.steps
    for number in plan.keys:
        if number < 0:
            for pad in range(8):
                batch.text[size + pad] = ~number
            size = (size | 7) + 1
            batch.bounds[n + 1], batch.lines[n] = size // 8, line
            n += 1
            continue
        start = (
            scan.ends[line, number - 1] + steps[number - 1].length if number else scan.starts[line]
        )
        begun, size = size, _append(batch.text, size, data, start, scan.ends[line, number]) + 1
        batch.text[size - 1] = _NEWLINE
        if steps[number].kind == _CLOCK:
            scan.microseconds[line] = _take_seconds(batch.text, begun, size - 1)
    return n


@_inline
def _cut(data: Bytes, plan: _Plan, scan: Scan, line: int) -> bool:
    """Find where the line's segments end. False if it is anything but ordinary."""
    start, stop = scan.starts[line], scan.starts[line + 1]
    if data[stop - 1] == _NEWLINE:
        stop -= 2 if stop - start > 1 and data[stop - 2] == _RETURN else 1
    if stop - start > LONGEST_LINE or not _SPACE < data[start] < _DELETE or data[start] == _HASH:
        return False
    if _find(data, _RETURN, start, stop) < stop or _find(data, 0, start, stop) < stop:
        return False
    for number in range(len(plan.steps)):
        step, end = plan.steps[number], start
        for _ in range(step.spaces):
            end = min(_find(data, _SPACE, end, stop) + 1, stop)
        end = _find_literal(data, end, stop, plan.literals, step) if step.length else stop
        if end < 0 or not _has_shape(data, start, end, step.kind):
            return False
        scan.ends[line, number], start = end, end + step.length
    return start == stop


@_inline
def _find_literal(data: Bytes, start: int, stop: int, literals: Bytes, step: Any) -> int:
    anchor, last = literals[step.literal + step.anchor], stop - step.length
    while start <= last:
        start, same = _find(data, anchor, start + step.anchor, stop) - step.anchor, 0
        while start <= last and same < step.length:
            if data[start + same] != literals[step.literal + same]:
                break
            same += 1
        if same == step.length:
            return start
        start += 1
    return -1


@_inline
def _has_shape(data: Bytes, start: int, end: int, kind: int) -> bool:
    if kind == _NUMBER:
        is_dash = end == start + 1 and data[start] == _DASH
        return is_dash or start < end == _after_digits(data, start, end)
    if kind == _WORD:
        for at in range(start, end):
            if not _SPACE < data[at] < _DELETE or data[at] == _QUOTE:
                return False
        return start < end
    if kind == _UNQUOTED and start < end:
        return bool(_find(data, _QUOTE, start, end) == end and data[end - 1] != _BACKSLASH)
    return True


@_inline
def _take_seconds(text: Bytes, start: int, stop: int) -> int:
    """Zero the seconds of a time and their fraction, and return them as microseconds.

    12:30:45.5 becomes 12:30:00.0, and 1767225645.5 becomes 1767225600.0, as does such a count in
    milliseconds or less. Anything else is left alone.
    """
    start += text[start] == _QUOTE
    digits = _after_digits(text, start, stop)
    if digits - start == 10 and digits < stop and text[digits] == _POINT:
        digits = _after_digits(text, digits + 1, stop)
    elif digits - start not in (10, 13, 16, 19):
        digits = -1
    at = start + 8
    if digits < 0 or (digits < stop and text[digits] != _QUOTE):
        at = stop - 2
        while at >= start + 4 and not (text[at - 1] == _COLON and text[at - 4] == _COLON):
            at -= 1
        if at < start + 4 or _after_digits(text, at, stop) != at + 2 or text[at] > _ZERO + 5:
            return 0
    taken, worth = 0, 10_000_000
    first = at
    while at < stop and (_is_digit(text[at]) or (at == first + 2 and text[at] == _POINT)):
        if text[at] != _POINT:
            taken += (text[at] - _ZERO) * worth
            text[at], worth = _ZERO, worth // 10
        at += 1
    return taken


@_inline
def _hash(batch: _Batch, n: int, hashed: int) -> int:
    for at in range(batch.bounds[n], batch.bounds[n + 1]):
        hashed = (hashed ^ batch.words[at]) * 0x1E3779B97F4A7C15
        hashed ^= hashed >> 32
    return hashed


@_inline
def _look_up(table: _Table, batch: _Batch, n: int) -> int:
    """The key's number, which is the next one if it is new. UNFIT if there is no room."""
    slots, words, used = table.slots, table.words, table.used
    start, length = batch.bounds[n], batch.bounds[n + 1] - batch.bounds[n]
    for probe in range(_MAX_PROBES):
        slot = (batch.slots[n] + probe) % (2 * MAX_KEYS)
        at = slots[slot] or used[1]
        if not slots[slot]:
            key = used[0]
            if key == MAX_KEYS or at + length + 2 > len(words):
                break
            slots[slot], words[at], words[at + 1] = at, key, length
            for word in range(length):
                words[at + 2 + word] = batch.words[start + word]
            used[0], used[1] = key + 1, at + length + 2
            return key
        # The hash only says where to look. Every byte is compared.
        if words[at + 1] == length:
            same = 0
            while same < length and words[at + 2 + same] == batch.words[start + same]:
                same += 1
            if same == length:
                return words[at]
    return UNFIT


@_inline
def _find(data: Bytes, byte: int, start: int, stop: int) -> int:
    """The byte's first position, or `stop`."""
    found: int = _memchr(data.ctypes.data + start, byte, stop - start)
    address: int = np.intp(data.ctypes.data)  # type: ignore[assignment]
    return found - address if found else stop


@_inline
def _append(text: Bytes, size: int, data: Bytes, start: int, stop: int) -> int:
    _memmove(text.ctypes.data + size, data.ctypes.data + start, stop - start)
    return size + stop - start


@_inline
def _after_digits(data: Bytes, at: int, stop: int) -> int:
    while at < stop and _is_digit(data[at]):
        at += 1
    return at


@_inline
def _is_digit(byte: int) -> bool:
    return _ZERO <= byte <= _ZERO + 9
