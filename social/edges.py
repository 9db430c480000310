"""The follow graph in Redis: for each member, three sorted sets of member id by strength."""

from collections.abc import Iterable, Mapping, Sequence
from math import log2
from typing import Any

from django.db.models import Q, QuerySet
from redis.client import Pipeline

from core.batches import batched
from core.redis.derived import Derived, DerivedScores, Scores, Writes, update_keys
from social.models import Follow
from social.nearest import NEAREST


class _Strengths(DerivedScores[int]):
    built = "strengths"  # A set with the plain mark holds weights that never fade.


def between(one: int, other: int) -> QuerySet[Follow]:
    return Follow.objects.filter(Q(follower=one, followed=other) | Q(follower=other, followed=one))


def _strengths(members: Sequence[int], rows: Iterable[tuple[int, int, float]]) -> dict[int, Scores]:
    found: dict[int, dict[str, float]] = {member: {} for member in members}
    for member, other, strength in rows:
        found[member][str(other)] = strength
    return dict(found)


def _together(one: float, other: float) -> float:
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
            other: _together(strength, followers[member][other])
            for other, strength in following[member].items()
            if other in followers[member]
        }
        for member in members
    }


FOLLOWING = _Strengths("social:following:{member}", part=int, from_sql=_following_from_sql)
FOLLOWERS = _Strengths("social:followers:{member}", part=int, from_sql=_followers_from_sql)
# Friends follow each other. Their weight is that of both follows together.
FRIENDS = _Strengths("social:friends:{member}", part=int, from_sql=_friends_from_sql)
CIRCLES = {"following": FOLLOWING, "followers": FOLLOWERS, "friends": FRIENDS}
KEYS: tuple[Derived[int, Any], ...] = (*CIRCLES.values(), NEAREST)


def refresh_pair(one: int, other: int) -> None:
    """Writes what SQL holds between two members into the six sets that show it."""

    def plan() -> Writes:
        strengths = dict(between(one, other).values_list("follower_id", "strength"))
        friendship = _together(*strengths.values()) if len(strengths) == 2 else None

        def write(pipe: Pipeline) -> None:
            for follower, followed in ((one, other), (other, one)):
                FOLLOWING.put(pipe, follower, followed, strengths.get(follower))
                FOLLOWERS.put(pipe, followed, follower, strengths.get(follower))
                FRIENDS.put(pipe, follower, followed, friendship)
                pipe.unlink(NEAREST.name(follower))

        return write

    update_keys([key.name(member) for key in KEYS for member in (one, other)], plan)


def forget(members: Sequence[int]) -> None:
    for batch in batched(members, 1000):
        for key in KEYS:
            key.forget(batch)
