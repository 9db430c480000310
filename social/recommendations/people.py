"""People you may know. A short weighted walk along follows proposes them, and SQL checks them.

The queries are raw SQL because each runs for every list that the people benchmark times.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from numpy.typing import NDArray

from accounts.models import Member
from core import db
from core.batches import batched
from social.graph import popularity
from social.graph.edges import NEAREST, Edges, own_edges
from social.graph.queries import can_see_follows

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
ACTIVITY_POWER = 0.4
MIN_ACTIVITY = 0.05
CHECKED_AT_A_TIME = 80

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

SUGGESTIBLE = f"""
    SELECT id, is_private FROM accounts_member person
    WHERE id IN ({{ids}}) AND id <> {{viewer}} AND is_active AND is_confirmed
    AND {NO_BLOCK} AND NOT {IS_FOLLOWED}
    AND NOT EXISTS (SELECT 1 FROM social_followrequest
        WHERE follower_id = {{viewer}} AND followed_id = person.id)
    AND NOT EXISTS (SELECT 1 FROM social_dismissedperson
        WHERE member_id = {{viewer}} AND person_id = person.id)"""

FOLLOWERS_AMONG = """
    SELECT follower_id FROM social_follow {by_pair}
    WHERE followed_id = %s AND follower_id IN ({people})"""
# For each person: how many public members that the viewer follows link to them, and one of these.
THROUGH_FOLLOWED = """
    SELECT shared.person, shared.how_many, named.name, named.username FROM (
        SELECT theirs.{person} AS person, COUNT(*) AS how_many, MIN(known.id) AS first_id
        FROM social_follow mine {by_pair}
        JOIN social_follow theirs {by_pair}
            ON theirs.{known} = mine.followed_id AND theirs.{person} IN ({people})
        JOIN accounts_member known ON known.id = mine.followed_id
        WHERE mine.follower_id = %s
        AND known.is_active AND known.is_confirmed AND NOT known.is_private
        GROUP BY theirs.{person}
    ) shared JOIN accounts_member named ON named.id = shared.first_id"""


@dataclass(frozen=True)
class SuggestedPerson:
    member: Member
    reason: str


@dataclass(frozen=True)
class Walk:
    """The members whom a walk found, best first."""

    members: Ids
    scores: Shares
    # The scores without what their own follows added. These are used for private members.
    private_scores: Shares
    was_reached: NDArray[np.bool_]


def people_for(member: Member, limit: int) -> list[SuggestedPerson]:
    walk = walk_from(member.pk, viewer=member.pk)
    near = set(walk.members[walk.was_reached].tolist())
    plain_reasons = {
        pk: _("Near your circle of readers") if pk in near else _("Among the most active here")
        for pk in _best(walk, member.pk, limit)
    }
    if len(plain_reasons) < limit:
        popular = popularity.most_followed()
        is_private = _suggestible(member.pk, popular)
        for pk in popular:
            if pk in is_private and not is_private[pk] and len(plain_reasons) < limit:
                plain_reasons.setdefault(pk, _("Among the most followed here"))
    people = _members(list(plain_reasons))
    reasons = plain_reasons | _reasons(member, people)
    return [SuggestedPerson(person, reasons[person.pk]) for person in people]


def people_near(member: Member, viewer: Member | None, limit: int) -> list[Member]:
    """Readers in the same circles as the member, whom neither of the two follows yet."""
    if member == viewer or not can_see_follows(viewer, member):
        return []
    viewer_id = viewer.pk if viewer else 0
    walk = walk_from(member.pk, viewer=viewer_id)
    return _members(_best(walk, viewer_id, limit, apart_from=member))


def _best(walk: Walk, viewer: int, limit: int, apart_from: Member | None = None) -> list[int]:
    members, scores, public = walk.members.tolist(), {}, 0
    for positions in batched(range(len(members)), CHECKED_AT_A_TIME):
        is_private = _suggestible(viewer, (members[position] for position in positions), apart_from)
        for position in positions:
            if (pk := members[position]) in is_private:
                scores[pk] = (walk.private_scores if is_private[pk] else walk.scores)[position]
                public += not is_private[pk]
        if public >= limit:  # No later member can score higher than these.
            break
    return sorted((pk for pk in scores if scores[pk]), key=lambda pk: -scores[pk])[:limit]


def _suggestible(
    viewer: int, ids: Iterable[int], apart_from: Member | None = None
) -> dict[int, bool]:
    """Those whom the viewer could follow and has not dismissed, and whether each is private."""
    if not (listed := ",".join(map(str, ids))):
        return {}
    query = SUGGESTIBLE.format(ids=listed, viewer=int(viewer))
    if apart_from:
        query += f" AND NOT {IS_FOLLOWED.format(viewer=int(apart_from.pk))}"
    return {pk: bool(is_private) for pk, is_private in db.fetch(query)}


def _members(ids: list[int]) -> list[Member]:
    found = Member.objects.in_bulk(ids)
    return [found[pk] for pk in ids if pk in found]


# The walk


def walk_from(start: int, *, viewer: int) -> Walk:
    """`viewer` is 0 for a guest. Someone else's walk finds only the people around them."""
    is_own = start == viewer
    members, shares, private = _steps(start, viewer)
    was_reached = np.ones(len(members), bool)
    active = popularity.activity() if is_own and len(members) else np.empty(0, popularity.ACTIVE)
    if len(active):
        top = active[np.argsort(-active["activity"], kind="stable")[: popularity.MOST_ACTIVE]]
        members = np.append(members, top["member"])
        shares = np.append(shares, ACTIVE_SHARE * top["activity"] / top["activity"].sum())
        private, was_reached = (np.pad(each, (0, len(top))) for each in (private, was_reached))
    members, positions = np.unique(members, return_inverse=True)
    boost = np.full(len(members), MIN_ACTIVITY)
    if len(active):
        at = np.searchsorted(active["member"], members).clip(max=len(active) - 1)
        boost += np.where(active["member"][at] == members, active["activity"][at], 0)
    boost **= ACTIVITY_POWER
    scores = np.bincount(positions, shares) * boost
    order = np.argsort(-scores, kind="stable")
    return Walk(
        members[order],
        scores[order],
        (np.bincount(positions, private) * boost)[order],
        np.bincount(positions, was_reached)[order] > 0,
    )


def _steps(start: int, viewer: int) -> tuple[Ids, Shares, Shares]:
    """Every edge crossed: whom it leads to, its share, and its share for a private member."""
    crossed = [(np.empty(0, np.int64), np.empty(0), np.empty(0))]
    walkers = {start: 1.0}
    for step, step_share in enumerate(STEP_SHARES, 1):
        is_own = step == 1 and start == viewer
        found = [own_edges(start)] if is_own else NEAREST.of(list(walkers))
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
    members, shares, private = (np.concatenate(column) for column in zip(*crossed, strict=True))
    return members, shares, private


def _split(share: float, edges: Edges, *, by_weight: bool) -> Shares:
    """Others' edges count by their date alone, or the order would reveal whom they write to."""
    if not len(edges):
        return np.empty(0)
    strengths = edges["strength" if by_weight else "since"].astype(float)
    weights: Shares = np.exp2((strengths - strengths.max()) * WEIGHT_POWER) + MIN_EDGE_SHARE
    return weights * (share / float(weights.sum()))


def _likeliest(members: Ids, shares: Shares, viewer: int) -> dict[int, float]:
    """The walk goes on only through members whose follows the viewer may see."""
    members, positions = np.unique(members, return_inverse=True)
    sums = np.bincount(positions, shares)
    best = np.argsort(-sums, kind="stable")[: 2 * WALKERS]
    likeliest = dict(zip(members[best].tolist(), sums[best].tolist(), strict=True))
    query = PASSABLE.format(ids=",".join(map(str, likeliest)), viewer=int(viewer))
    passable = {pk for (pk,) in db.fetch(query)}
    return dict([pair for pair in likeliest.items() if pair[0] in passable][:WALKERS])


# Reasons. They name only follows that anyone may see, and never weights or messages.


def _reasons(member: Member, people: Collection[Member]) -> dict[int, str]:
    """By id, for those who are linked to the member or to someone the member follows."""
    if not people:
        return {}
    ids = [person.pk for person in people]
    reasons = {pk: _("Follows you") for (pk,) in _fetch(FOLLOWERS_AMONG, member, ids)}
    ids = [pk for pk in ids if pk not in reasons]
    reasons |= _through(member, ids, _followed_by, person="followed_id", known="follower_id")
    ids = [person.pk for person in people if person.pk not in reasons and not person.is_private]
    return reasons | _through(member, ids, _also_follows, person="follower_id", known="followed_id")


def _through(
    member: Member, ids: list[int], wording: Callable[[int], str], **columns: str
) -> dict[int, str]:
    if not ids:
        return {}
    return {
        pk: wording(count - 1) % {"name": name or username, "count": count - 1}
        for pk, count, name, username in _fetch(THROUGH_FOLLOWED, member, ids, **columns)
    }


def _fetch(query: str, member: Member, ids: list[int], **columns: str) -> list[tuple[Any, ...]]:
    people, by_pair = ",".join(map(str, ids)), db.force_index("one_follow_per_pair")
    return db.fetch(query.format(people=people, by_pair=by_pair, **columns), member.pk)


def _followed_by(others: int) -> str:
    if not others:
        return _("Followed by %(name)s")
    return ngettext(
        "Followed by %(name)s and %(count)d other",
        "Followed by %(name)s and %(count)d others",
        others,
    )


def _also_follows(others: int) -> str:
    if not others:
        return _("Follows %(name)s, as you do")
    return ngettext(
        "Follows %(name)s and %(count)d other, as you do",
        "Follows %(name)s and %(count)d others, as you do",
        others,
    )
