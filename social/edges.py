"""The follow graph in Redis: for each member, three sorted sets of member id by weight."""

from collections.abc import Iterable, Mapping, Sequence

from django.db.models import Q, QuerySet
from redis.client import Pipeline

from core.derived import Writes, change
from core.scores import DerivedScores, Scores
from social.models import Follow


def between(one: int, other: int) -> QuerySet[Follow]:
    return Follow.objects.filter(Q(follower=one, followed=other) | Q(follower=other, followed=one))


def _weights(members: Sequence[int], rows: Iterable[tuple[int, int, float]]) -> dict[int, Scores]:
    found: dict[int, dict[str, float]] = {member: {} for member in members}
    for member, other, weight in rows:
        found[member][str(other)] = weight
    return dict(found)


def _following_from_sql(members: Sequence[int]) -> Mapping[int, Scores]:
    follows = Follow.objects.filter(follower__in=members)
    return _weights(members, follows.values_list("follower_id", "followed_id", "weight"))


def _followers_from_sql(members: Sequence[int]) -> Mapping[int, Scores]:
    follows = Follow.objects.filter(followed__in=members)
    return _weights(members, follows.values_list("followed_id", "follower_id", "weight"))


def _friends_from_sql(members: Sequence[int]) -> Mapping[int, Scores]:
    following, followers = _following_from_sql(members), _followers_from_sql(members)
    return {
        member: {
            other: weight + followers[member][other]
            for other, weight in following[member].items()
            if other in followers[member]
        }
        for member in members
    }


FOLLOWING = DerivedScores("social:following:{member}", part=int, from_sql=_following_from_sql)
FOLLOWERS = DerivedScores("social:followers:{member}", part=int, from_sql=_followers_from_sql)
# Friends follow each other. Their weight is that of both follows together.
FRIENDS = DerivedScores("social:friends:{member}", part=int, from_sql=_friends_from_sql)
CIRCLES = {"following": FOLLOWING, "followers": FOLLOWERS, "friends": FRIENDS}


def refresh_pair(one: int, other: int) -> None:
    """Writes what SQL holds between two members into the six sets that show it."""

    def plan() -> Writes:
        weights = dict(between(one, other).values_list("follower_id", "weight"))
        friendship = sum(weights.values()) if len(weights) == 2 else None

        def write(pipe: Pipeline) -> None:
            for follower, followed in ((one, other), (other, one)):
                FOLLOWING.put(pipe, follower, followed, weights.get(follower))
                FOLLOWERS.put(pipe, followed, follower, weights.get(follower))
                FRIENDS.put(pipe, follower, followed, friendship)

        return write

    change([key.name(member) for key in CIRCLES.values() for member in (one, other)], plan)


def forget(members: Sequence[int]) -> None:
    for key in CIRCLES.values():
        key.forget(members)
