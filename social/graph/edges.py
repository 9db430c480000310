"""The follow graph in Redis, copied from SQL after each commit.

Each member has three sorted sets of member ids by strength: following, followers and friends.

For suggesting people, each member's strongest follows in both directions are also packed into one
short string, so the work never grows with anyone's number of followers. Other people's suggestions
read that string, so it goes by the strength that a follow began with: otherwise it would reveal
whom the member writes to. It leaves out unconfirmed members, who could crowd out everyone else.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import log2
from typing import Any, cast

import numpy as np
from django.db import connection
from django.db.models import Q, QuerySet
from numpy.typing import NDArray
from redis import RedisError
from redis.client import Pipeline

from core import db
from core.batches import batched
from core.redis.client import redis
from core.redis.derived import Derived, DerivedScores, Scores, Writes, update_keys
from social.graph.models import Follow
from social.graph.strength import half_lives_in_sql

STRONGEST_EDGES = 30
MEMBERS_PER_QUERY = 50

# `since` is in half-lives, so it is the strength of a follow without any message or like.
EDGE = np.dtype([("other", "<i8"), ("is_outgoing", "?"), ("strength", "<f4"), ("since", "<f4")])
Edges = NDArray[np.void]

# Raw SQL, for the people benchmark: it forces the index, and one UNION serves many members.
ONE_WAY = """
    SELECT {near}, {far}, {is_outgoing} AS is_outgoing, {strength}, {since} AS began
    FROM social_follow {by_index} WHERE {near} = %s
    AND (SELECT is_confirmed FROM accounts_member WHERE accounts_member.id = {far})
    ORDER BY {strength} DESC, {far} DESC LIMIT {limit}"""
# Outgoing, then incoming.
INDEXES = {"strength": ("follows_out", "follows_in"), "first_strength": ("began_out", "began_in")}


class _Strengths(DerivedScores[int]):
    built = "strengths"  # A set with the default mark holds plain weights, and is rebuilt.


def _strengths(members: Sequence[int], rows: Iterable[tuple[int, int, float]]) -> dict[int, Scores]:
    found: dict[int, dict[str, float]] = {member: {} for member in members}
    for member, other, strength in rows:
        found[member][str(other)] = strength
    return dict(found)


def _sum(one: float, other: float) -> float:
    """The strength of two weights added up."""
    return max(one, other) + log2(1 + 2 ** -abs(one - other))


def _following_from_sql(members: Sequence[int]) -> Mapping[int, Scores]:
    follows = Follow.objects.filter(follower__in=members)
    return _strengths(members, follows.values_list("follower_id", "followed_id", "strength"))


def _followers_from_sql(members: Sequence[int]) -> Mapping[int, Scores]:
    follows = Follow.objects.filter(followed__in=members)
    return _strengths(members, follows.values_list("followed_id", "follower_id", "strength"))


def _friends_from_sql(members: Sequence[int]) -> Mapping[int, Scores]:
    following, followers = _following_from_sql(members), _followers_from_sql(members)
    return {
        member: {
            other: _sum(strength, followers[member][other])
            for other, strength in following[member].items()
            if other in followers[member]
        }
        for member in members
    }


class _Nearest(Derived[int, bytes]):
    def stored(self, part: int) -> bytes | None:
        return cast(bytes | None, redis().get(self.name(part)))

    def store(self, pipe: Pipeline, part: int, value: bytes) -> None:
        pipe.set(self.name(part), value)

    def of(self, members: Sequence[int]) -> list[Edges]:
        try:
            stored = cast(list[bytes | None], redis().mget([self.name(pk) for pk in members]))
        except RedisError:
            found = dict(self.from_sql(members))
        else:
            found = {
                pk: value for pk, value in zip(members, stored, strict=True) if value is not None
            }
            if unbuilt := [pk for pk in members if pk not in found]:
                found |= self.rebuild_or_read(unbuilt)
        return [np.frombuffer(found[pk], EDGE) for pk in members]


def _one_way(strength: str, *, is_outgoing: bool) -> str:
    near, far = ("follower_id", "followed_id") if is_outgoing else ("followed_id", "follower_id")
    select = ONE_WAY.format(
        near=near,
        far=far,
        is_outgoing=int(is_outgoing),
        strength=strength,
        since=half_lives_in_sql("since"),
        by_index=db.force_index(INDEXES[strength][not is_outgoing]),
        limit=STRONGEST_EDGES,
    )
    return f"SELECT * FROM ({select})" if connection.vendor == "sqlite" else f"({select})"


def _nearest_from_sql(
    members: Sequence[int], strength: str = "first_strength"
) -> Mapping[int, bytes]:
    both_ways = [_one_way(strength, is_outgoing=way) for way in (True, False)]
    rows: dict[int, list[tuple[float, ...]]] = {member: [] for member in members}
    for batch in batched(rows, MEMBERS_PER_QUERY):
        query = " UNION ALL ".join(both_ways * len(batch))
        for row in db.fetch(query, *(member for member in batch for _way in both_ways)):
            rows[row[0]].append(row[1:])
    return {member: np.array(sorted(edges), EDGE).tobytes() for member, edges in rows.items()}


# A sorted set of whom a member follows, by weight.
FOLLOWING = _Strengths("social:following:{member}", part=int, from_sql=_following_from_sql)
# A sorted set of who follows a member, by weight.
FOLLOWERS = _Strengths("social:followers:{member}", part=int, from_sql=_followers_from_sql)
# A sorted set of a member's friends, who follow each other. The weight is that of both follows.
FRIENDS = _Strengths("social:friends:{member}", part=int, from_sql=_friends_from_sql)
# A member's strongest follows, packed in a string, for suggesting people.
NEAREST = _Nearest("social:nearest:{member}", part=int, from_sql=_nearest_from_sql)
BY_RELATION = {"following": FOLLOWING, "followers": FOLLOWERS, "friends": FRIENDS}
KEYS: tuple[Derived[int, Any], ...] = (*BY_RELATION.values(), NEAREST)


def own_edges(member: int) -> Edges:
    """The strongest edges by their current strength. Only for the member's own suggestions."""
    return np.frombuffer(_nearest_from_sql([member], "strength")[member], EDGE)


def build_nearest(members: Sequence[int]) -> None:
    """Builds the strings in advance, since suggestions take twice as long without them."""
    for batch in batched(members, 500):
        NEAREST.rebuild(batch)


def follows_between(one: int, other: int) -> QuerySet[Follow]:
    return Follow.objects.filter(Q(follower=one, followed=other) | Q(follower=other, followed=one))


def refresh_pair(one: int, other: int) -> None:
    """Writes what SQL holds between two members into the six sets that show it."""

    def plan() -> Writes:
        strengths = dict(follows_between(one, other).values_list("follower_id", "strength"))
        friendship = _sum(*strengths.values()) if len(strengths) == 2 else None

        def write(pipe: Pipeline) -> None:
            for follower, followed in ((one, other), (other, one)):
                FOLLOWING.put(pipe, follower, followed, strengths.get(follower))
                FOLLOWERS.put(pipe, followed, follower, strengths.get(follower))
                FRIENDS.put(pipe, follower, followed, friendship)
                pipe.unlink(NEAREST.name(follower))

        return write

    update_keys([key.name(member) for key in KEYS for member in (one, other)], plan)


def forget_edges(members: Sequence[int]) -> None:
    """Drops these members' keys, for their next reader to rebuild."""
    for batch in batched(members, 1000):
        for key in KEYS:
            key.forget(batch)
