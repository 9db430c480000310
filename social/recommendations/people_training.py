"""Learns from the site's own history how much each signal counts in suggesting people.

It goes back to earlier states of the public follows, and fits the weights that best foresee the
follows that came next. Importing this loads SciPy.
"""

import json
import time
from collections.abc import Collection
from datetime import timedelta
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from core.batches import grouped
from core.files import replacing
from social.graph import popularity
from social.graph.edges import EDGE, STRONGEST_EDGES, Edges
from social.graph.models import Follow
from social.graph.strength import half_lives
from social.recommendations.fitting import fit_blend
from social.recommendations.store import Floats
from social.recommendations.walk import DEFAULT_BLEND, SIGNALS, blend_file, candidates

LATEST_FOLLOWS = 300_000
MIN_FOLLOWS = 2000
# As shares of all follows: each past that is walked ends at one, and its future at the next.
CUTS = (0.7, 0.8, 0.9, 1.0)
MEMBERS_PER_CUT = 1000
EVERY = timedelta(days=1)

FOLLOW = np.dtype([("follower", "<i8"), ("followed", "<i8"), ("strength", "<f8"), ("since", "<f8")])


class Past:
    """A `Graph` of these follows, which are in order of time."""

    def __init__(self, follows: NDArray[np.void]) -> None:
        self._latest = float(follows["since"][-1])
        recent = follows[-popularity.LATEST_FOLLOWS :]
        pairs = np.column_stack([recent["follower"], recent["followed"]])
        self._activity = popularity.activity_in(pairs, recent["since"], len(follows), slice(None))
        self._sides = []
        for near, far in ("follower", "followed"), ("followed", "follower"):
            ordered = follows[np.lexsort((-follows["strength"], follows[near]))]
            edges = np.empty(len(ordered), EDGE)
            edges["other"], edges["is_outgoing"] = ordered[far], near == "follower"
            edges["strength"], edges["since"] = ordered["strength"], ordered["since"]
            self._sides.append((ordered[near].copy(), edges))

    def _both_ways(self, member: int) -> list[Edges]:
        return [
            edges[slice(*near.searchsorted([member, member + 1]))] for near, edges in self._sides
        ]

    def followed_by(self, member: int) -> NDArray[np.int64]:
        return self._both_ways(member)[0]["other"]

    def own_edges(self, member: int) -> Edges:
        return np.concatenate([edges[:STRONGEST_EDGES] for edges in self._both_ways(member)])

    def edges_of(self, members: list[int]) -> list[Edges]:
        return [self.own_edges(member) for member in members]

    def passable(self, members: Collection[int]) -> Collection[int]:
        return members

    def activity(self) -> NDArray[np.void]:
        return self._activity

    def latest(self) -> float:
        return self._latest


def refresh_blend() -> None:
    blend_file().parent.mkdir(parents=True, exist_ok=True)
    learned = dict(zip(SIGNALS, learn_blend(read_follows()).tolist(), strict=True))
    with replacing(blend_file(), mode=0o600) as file:
        file.write(json.dumps(learned).encode())


def refresh_if_due() -> None:
    is_fresh = (
        blend_file().exists() and blend_file().stat().st_mtime > time.time() - EVERY.total_seconds()
    )
    if not is_fresh and Follow.objects.all()[MIN_FOLLOWS:].exists():
        refresh_blend()


def read_follows() -> NDArray[np.void]:
    """By the strength that they began with, which no message changes."""
    hidden = popularity.hidden_members()
    public = Follow.objects.exclude(follower__in=hidden).exclude(followed__in=hidden)
    rows = public.order_by("-since").values_list("follower", "followed", "first_strength", "since")
    follows = np.array([(*row[:3], half_lives(row[3])) for row in rows[:LATEST_FOLLOWS]], FOLLOW)
    # The order of follows that have one time, as from a file without times, says nothing.
    follows = np.random.default_rng(0).permutation(follows)
    return follows[np.argsort(follows["since"], kind="stable")]


def learn_blend(follows: NDArray[np.void]) -> Floats:
    lists: list[Floats] = []
    answers: list[Floats] = []
    ends = [int(len(follows) * cut) for cut in CUTS] if len(follows) >= MIN_FOLLOWS else []
    for cut, end in pairwise(ends):
        past, later = (
            Past(follows[:cut]),
            grouped(follows[cut:end][["follower", "followed"]].tolist()),
        )
        for member in list(later)[:MEMBERS_PER_CUT]:
            found = candidates(past, member, is_own=True)
            is_new = ~np.isin(found.members, [member, *past.followed_by(member)])
            if (is_right := np.isin(found.members[is_new], later[member])).any():
                lists.append(found.signals[is_new])
                answers.append(is_right / np.sqrt(is_right.sum()))
    return fit_blend(lists, answers, DEFAULT_BLEND)
