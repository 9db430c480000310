"""The same page twice running: a reload, or Back and the same link again."""

import numpy as np
from numpy.typing import NDArray

from analytics.sessionizer.reducer.hits import SECOND, Hits

QUICKEST_BACK_AND_CLICK = 3 * SECOND
FEWEST_RELOADS = 3  # Assumed even if none is seen, so that a small log proves nothing.


def find_repeats(hits: Hits, begins: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """A reload sends the same referrer again, so a hit from another page is not a repeat."""
    page, referrer, earlier = hits.page[1:], hits.referrer[1:], hits.referrer[:-1]
    from_elsewhere = (referrer >= 0) & (earlier >= 0) & (referrer != earlier) & (referrer != page)
    return np.insert((page == hits.page[:-1]) & ~from_elsewhere & ~begins[1:], 0, False)


def could_be_clicks(hits: Hits, repeats: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Leaves out double clicks, and pages that keep refreshing themselves."""
    unhurried = np.diff(hits.time, prepend=hits.time[0]) >= QUICKEST_BACK_AND_CLICK
    is_first = ~np.roll(repeats, 1)
    is_last = ~np.roll(repeats, -1)
    return repeats & unhurried & is_first & is_last & np.not_equal(hits.referrer, hits.page)


def repeats_are_clicks(hits: Hits, begins: NDArray[np.bool_]) -> bool:
    """Whether most repeats on this site are clicks.

    There is no going Back from a visit's first page, so its repeats show how often people reload.
    """
    repeats = could_be_clicks(hits, find_repeats(hits, begins))[1:]
    after_first, after_later = ~begins[1:] & begins[:-1], ~begins[1:] & ~begins[:-1]
    reload_rate = (repeats[after_first].sum() + FEWEST_RELOADS) / (after_first.sum() + 1)
    return bool(repeats[after_later].sum() > 3 * reload_rate * after_later.sum())
