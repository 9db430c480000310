"""A short weighted walk along follows, and the signals that rank the people whom it finds."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from django.conf import settings
from numpy.typing import NDArray

from social.graph import popularity
from social.graph.edges import Edges

# Chosen with `people-quality --validate`, which never reads the test split.
# What each step adds in total. The first finds followers who are not followed back.
STEP_SHARES = (6.0, 0.3, 0.09)
WALKERS = 20
# An edge counts by its decayed weight to this power, and never for less than a share of the
# member's strongest, so that one new follow does not drown out all the old ones.
WEIGHT_POWER = 0.6
MIN_EDGE_SHARE = 0.02
# Spread over the most active members, whom the walk may not reach in a sparse graph.
ACTIVE_SHARE = 0.3
MIN_ACTIVITY = 0.05
# Spread over readers with favourites in common. No public data has both, so it is not learned.
ALIKE_SHARE = 0.3
# How fast a follow of the member stops being recent, in halvings for each `HALF_LIFE`.
FADING = 4

# Each signal, with the weight that it has until the site has a history to learn from.
SIGNALS = {"log_walk": 1.0, "log_activity": 0.4, "follows_you": 0, "lately": 0, "log_lately": 0}
SIGNALS |= dict.fromkeys(popularity.TRAITS, 0)
DEFAULT_BLEND = np.array(list(SIGNALS.values()))

Ids = NDArray[np.int64]
Shares = NDArray[np.float64]


class Graph(Protocol):
    """Today's, or for learning, that of some time ago."""

    def own_edges(self, member: int) -> Edges: ...
    def edges_of(self, members: list[int]) -> list[Edges]: ...
    def passable(self, members: Collection[int]) -> Collection[int]: ...
    def activity(self) -> NDArray[np.void]: ...
    def latest(self) -> float:
        """The time of its last follow, in half-lives."""


@dataclass(frozen=True)
class Walk:
    """The members whom a walk found, best first."""

    members: Ids
    scores: Shares
    # The scores without what their own follows added. These are used for private members.
    private_scores: Shares
    was_reached: NDArray[np.bool_]


@dataclass(frozen=True)
class Candidates:
    members: Ids
    signals: Shares  # A column for each of `SIGNALS`.
    private_part: Shares  # Of their share of the walk.
    was_reached: NDArray[np.bool_]

    def ranked(self, blend: Shares) -> Walk:
        scores = np.exp(self.signals @ blend)
        private = scores * self.private_part ** abs(blend[0])
        order = np.argsort(-scores, kind="stable")
        return Walk(self.members[order], scores[order], private[order], self.was_reached[order])


def blend_file() -> Path:
    return Path(settings.MODEL_FOLDER) / "people.json"


def learned_blend() -> Shares:
    try:
        learned = json.loads(blend_file().read_text())
        return np.array([learned[name] for name in SIGNALS])
    except (OSError, ValueError, KeyError):
        return DEFAULT_BLEND


def candidates(
    graph: Graph, start: int, *, is_own: bool, alike: Mapping[int, float] = {}
) -> Candidates:
    own = graph.own_edges(start) if is_own else None
    reached, shares, private = _steps(graph, start, own)
    active = (
        graph.activity() if is_own and (len(reached) or alike) else np.empty(0, popularity.ACTIVE)
    )
    top = active[np.argsort(-active["activity"], kind="stable")[: popularity.MOST_ACTIVE]]
    in_common = np.array(list(alike.values()))
    found = np.concatenate([reached, top["member"], np.array(list(alike), np.int64)])
    shares = np.concatenate(
        [
            shares,
            ACTIVE_SHARE * top["activity"] / top["activity"].sum(),
            ALIKE_SHARE * in_common / in_common.sum(),
        ]
    )
    members, positions = np.unique(found, return_inverse=True)
    walked, of_edges = np.bincount(positions, shares, len(members)), positions[: len(reached)]

    activity, lately = np.zeros(len(members)), np.zeros(len(members))
    _both, at, theirs = np.intersect1d(members, active["member"], True, return_indices=True)
    activity[at] = active["activity"][theirs]
    traits = np.tile(popularity.NO_TRAITS, (len(members), 1))
    traits[at] = active["traits"][theirs]
    follows = np.zeros(len(members), bool)
    if own is not None and len(followers := own[~own["is_outgoing"]]):
        at = np.searchsorted(members, followers["other"])
        follows[at] = True
        lately[at] = np.exp2(FADING * np.minimum(followers["since"] - graph.latest(), 0))
    signals = [
        np.log(walked + 1e-9),
        np.log(activity + MIN_ACTIVITY),
        follows,
        lately,
        follows * np.log(lately + 1e-3),
    ]
    private_part = np.bincount(of_edges, private, len(members)) / np.maximum(walked, 1e-300)
    was_reached = np.bincount(of_edges, minlength=len(members)) > 0
    return Candidates(members, np.column_stack([*signals, traits]), private_part, was_reached)


def _steps(graph: Graph, start: int, own: Edges | None) -> tuple[Ids, Shares, Shares]:
    """Every edge crossed: whom it leads to, its share, and its share for a private member."""
    crossed = [(np.empty(0, np.int64), np.empty(0), np.empty(0))]
    walkers = {start: 1.0}
    for step, step_share in enumerate(STEP_SHARES, 1):
        is_own = step == 1 and own is not None
        found = [own] if step == 1 and own is not None else graph.edges_of(list(walkers))
        edges = np.concatenate(found)
        shares = np.concatenate(
            [
                _split(share, some, by_weight=is_own)
                for share, some in zip(walkers.values(), found, strict=True)
            ]
        )
        onward = edges["other"] != start
        if not onward.any():
            break
        edges, shares = edges[onward], shares[onward] * step_share / shares[onward].sum()
        crossed.append((edges["other"], shares, shares * (edges["is_outgoing"] | is_own)))
        if step == len(STEP_SHARES) or not (walkers := _likeliest(graph, edges["other"], shares)):
            break
    members, shares, private = (np.concatenate(column) for column in zip(*crossed, strict=True))
    return members, shares, private


def _split(share: float, edges: Edges, *, by_weight: bool) -> Shares:
    """Others' edges count by their date alone, or the order would reveal whom they write to."""
    if not len(edges):
        return np.empty(0)
    strengths = edges["strength" if by_weight else "since"].astype(float)
    weights: Shares = np.exp2((strengths - strengths.max()) * WEIGHT_POWER) + MIN_EDGE_SHARE
    return weights * (share / float(weights.sum()))


def _likeliest(graph: Graph, members: Ids, shares: Shares) -> dict[int, float]:
    """The walk goes on only through members whose follows the viewer may see."""
    members, positions = np.unique(members, return_inverse=True)
    sums = np.bincount(positions, shares)
    best = np.argsort(-sums, kind="stable")[: 2 * WALKERS]
    likeliest = dict(zip(members[best].tolist(), sums[best].tolist(), strict=True))
    passable = graph.passable(likeliest)
    return dict([pair for pair in likeliest.items() if pair[0] in passable][:WALKERS])
