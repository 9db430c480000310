"""A short weighted walk along follows in both directions, as far as a viewer may see them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from core import db
from social import nearest, standing
from social.nearest import NEAREST, Edges

# Chosen with `benchmarks.people validate`, which never reads the test split.
# What each step adds in all. The first finds followers who are not followed back.
STEP_SHARES = (6.0, 0.3, 0.09)
WALKERS = 20
# An edge counts by its faded weight to this power, and never for less than a share of the
# member's strongest, so one new follow does not silence all their old ones.
WEIGHT_POWER = 0.6
FAINTEST = 0.02
# Spread over the liveliest members, whom the walk may not reach in a sparse graph.
LIVELY_SHARE = 0.3
ACTIVITY_POWER = 0.4
LEAST_ACTIVITY = 0.05

Ids = NDArray[np.int64]
Shares = NDArray[np.float64]

NO_BLOCK = """
    NOT EXISTS (SELECT 1 FROM social_block WHERE blocker_id = {viewer} AND blocked_id = person.id)
    AND NOT EXISTS (
        SELECT 1 FROM social_block WHERE blocker_id = person.id AND blocked_id = {viewer})"""
IS_FOLLOWED = """
    EXISTS (SELECT 1 FROM social_follow WHERE follower_id = {viewer} AND followed_id = person.id)"""
PASSABLE = f"""
    SELECT id FROM accounts_member person WHERE id IN ({{ids}}) AND is_active AND is_confirmed
    AND {NO_BLOCK} AND (NOT is_private OR {IS_FOLLOWED})"""


@dataclass(frozen=True)
class Arrivals:
    """Best first."""

    members: Ids
    scores: Shares
    # Without what they gained by their own follows, for those who keep these private.
    discreet_scores: Shares
    was_reached: NDArray[np.bool_]


def from_member(start: int, *, viewer: int) -> Arrivals:
    """`viewer` is 0 for a guest. Someone else's walk finds only the people around them."""
    is_own = start == viewer
    members, shares, discreet = _steps(start, viewer)
    was_reached = np.ones(len(members), bool)
    active = standing.activity() if is_own and len(members) else np.empty(0, standing.ACTIVE)
    if len(active):
        lively = active[np.argsort(-active["activity"], kind="stable")[: standing.LIVELIEST]]
        members = np.append(members, lively["member"])
        shares = np.append(shares, LIVELY_SHARE * lively["activity"] / lively["activity"].sum())
        discreet, was_reached = (np.pad(each, (0, len(lively))) for each in (discreet, was_reached))
    members, places = np.unique(members, return_inverse=True)
    boost = np.full(len(members), LEAST_ACTIVITY)
    if len(active):
        at = np.searchsorted(active["member"], members).clip(max=len(active) - 1)
        boost += np.where(active["member"][at] == members, active["activity"][at], 0)
    boost **= ACTIVITY_POWER
    scores = np.bincount(places, shares) * boost
    order = np.argsort(-scores, kind="stable")
    return Arrivals(
        members[order],
        scores[order],
        (np.bincount(places, discreet) * boost)[order],
        np.bincount(places, was_reached)[order] > 0,
    )


def _steps(start: int, viewer: int) -> tuple[Ids, Shares, Shares]:
    """Every edge crossed: whom it leads to, the share it carries, and that share if discreet."""
    crossed = [(np.empty(0, np.int64), np.empty(0), np.empty(0))]
    walkers = {start: 1.0}
    for step, step_share in enumerate(STEP_SHARES, 1):
        is_own = step == 1 and start == viewer
        found = [nearest.own(start)] if is_own else NEAREST.of(list(walkers))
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
        if step == len(STEP_SHARES) or not (walkers := _likeliest(edges["other"], shares, viewer)):
            break
    members, shares, discreet = (np.concatenate(column) for column in zip(*crossed, strict=True))
    return members, shares, discreet


def _split(share: float, edges: Edges, *, by_weight: bool) -> Shares:
    """Others' edges count by their date alone, or the order would show whom they write to."""
    if not len(edges):
        return np.empty(0)
    strengths = edges["strength" if by_weight else "since"].astype(float)
    weights: Shares = np.exp2((strengths - strengths.max()) * WEIGHT_POWER) + FAINTEST
    return weights * (share / float(weights.sum()))


def _likeliest(members: Ids, shares: Shares, viewer: int) -> dict[int, float]:
    """The walk goes on only through members whose follows the viewer may see."""
    members, places = np.unique(members, return_inverse=True)
    sums = np.bincount(places, shares)
    best = np.argsort(-sums, kind="stable")[: 2 * WALKERS]
    likeliest = dict(zip(members[best].tolist(), sums[best].tolist(), strict=True))
    query = PASSABLE.format(ids=",".join(map(str, likeliest)), viewer=int(viewer))
    passable = {pk for (pk,) in db.fetch(query)}
    return dict([pair for pair in likeliest.items() if pair[0] in passable][:WALKERS])
