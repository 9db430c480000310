"""The most followed and most active members, by public follows alone. Messages play no part."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any, cast

import numpy as np
from django.db.models import Count, Max, Min, Q, QuerySet
from numpy.typing import NDArray
from redis import RedisError

from accounts.models import Member
from core.redis.client import redis
from core.redis.keys import Expiring
from social.graph.models import Follow

# The most followed members. If it is lost, they are counted again.
MOST_FOLLOWED = Expiring("social:most-followed", ttl=timedelta(minutes=10))
# The most active members. If it is lost, they are counted again.
ACTIVITY = Expiring("social:recent-follows", ttl=timedelta(minutes=10))
# A smaller graph is not cached: it is quick to count, and one follow changes the answer.
CACHE_FROM_FOLLOWS = 200

LATEST_FOLLOWS = 10_000
# Age is counted in later follows, not days, so it suits a busy site, a quiet one and an old import.
HALF_LIFE_SHARE = 0.03
HALF_LIFE_FOLLOWS = (50, LATEST_FOLLOWS / 4)
MOST_ACTIVE = 50
# A member's traits, as logarithms: the follows that they made and received, at each of these
# half-lives as shares of all follows, and then how long ago their first was.
TRAIT_HALF_LIVES = (0.01, 0.04, 0.15, np.inf)
TRAITS = [*(f"{way}_{share}" for share in TRAIT_HALF_LIVES for way in ("made", "received")), "age"]
MIN_FOLLOWS, MIN_AGE = 0.03, 0.003
NO_TRAITS = np.log([*[MIN_FOLLOWS] * (len(TRAITS) - 1), 1 + MIN_AGE])
ACTIVE = np.dtype([("member", "<i8"), ("activity", "<f4"), ("traits", "<f2", len(TRAITS))])

# While Redis is down each process keeps its own copy: by key, its expiry time and its value.
_local_cache: dict[str, tuple[float, bytes]] = {}


def most_followed() -> list[int]:
    """Member ids, the most followed first."""
    return list(json.loads(_cached(MOST_FOLLOWED, _count_followers)))


def activity() -> NDArray[np.void]:
    """Each member's recent follows, made or received, in order of id. The most active average 1."""
    return np.frombuffer(_cached(ACTIVITY, _measure_activity), ACTIVE)


def forget_popularity() -> None:
    redis().unlink(MOST_FOLLOWED.name(), ACTIVITY.name())


def _cached(key: Expiring, measure: Callable[[], bytes]) -> bytes:
    try:
        if (cached := redis().get(key.name())) is not None:
            return cast(bytes, cached)
    except RedisError:
        until, local = _local_cache.get(key.name(), (0, b""))
        if time.monotonic() < until:
            return local
    value = measure()
    if Follow.objects.all()[CACHE_FROM_FOLLOWS:].exists():
        _local_cache[key.name()] = time.monotonic() + key.seconds, value
        with suppress(RedisError):
            redis().set(key.name(), value, ex=key.seconds)
    return value


def hidden_members() -> QuerySet[Member]:
    return Member.objects.filter(Q(is_private=True) | Q(is_active=False) | Q(is_confirmed=False))


def _count_followers() -> bytes:
    public = Follow.objects.exclude(follower__in=hidden_members()).exclude(
        followed__in=hidden_members()
    )
    counted = public.values("followed_id").annotate(followers=Count("pk"))
    best = counted.order_by("-followers", "followed_id")[:50]
    return json.dumps([row["followed_id"] for row in best]).encode()


def _measure_activity() -> bytes:
    if not (latest := _latest_follows()):
        return b""
    pairs, times = np.array([row[:2] for row in latest]), np.array([row[2] for row in latest])
    follows = len(latest)
    if follows > LATEST_FOLLOWS / 2:  # There may be more than were read.
        follows = Follow.objects.all()[: int(HALF_LIFE_FOLLOWS[1] / HALF_LIFE_SHARE)].count()
    public = ~np.isin(pairs, list(hidden_members().values_list("pk", flat=True))).any(axis=1)
    return activity_in(pairs, times, follows, public).tobytes()


def activity_in(
    pairs: NDArray[Any], times: NDArray[Any], follows: int, counted: Any
) -> NDArray[np.void]:
    """From the latest of that many follows. `counted` selects those that count."""
    later = len(times) - np.searchsorted(np.sort(times), times, "right")
    weights = 2 ** (-later / np.clip(follows * HALF_LIFE_SHARE, *HALF_LIFE_FOLLOWS))
    members, positions = np.unique(pairs[counted].ravel(), return_inverse=True)
    found = np.empty(len(members), ACTIVE)
    if len(members):
        sums = np.bincount(positions, weights[counted].repeat(2))
        found["member"], found["activity"] = members, sums / np.sort(sums)[-MOST_ACTIVE:].mean()
        later, age = later[counted], np.zeros(len(members))
        np.maximum.at(age, positions, later.repeat(2) / len(times))
        counts = (
            np.bincount(side, 2 ** (-later / max(follows * share, 10)), len(members)) + MIN_FOLLOWS
            for share in TRAIT_HALF_LIVES
            for side in positions.reshape(-1, 2).T
        )
        found["traits"] = np.log(np.column_stack([*counts, age + MIN_AGE]))
    return found


def _latest_follows() -> list[tuple[int, int, float]]:
    # Follows by unconfirmed members are left out here, so that they do not age the others.
    counted = Follow.objects.exclude(follower__in=Member.objects.filter(is_confirmed=False))
    follows = counted.values_list("follower_id", "followed_id", "since")
    latest = list(follows.order_by("-since")[:LATEST_FOLLOWS])
    if len(latest) == LATEST_FOLLOWS and latest[-1][2] == latest[LATEST_FOLLOWS // 2][2]:
        # An import without times. Its last rows are no newer than the rest, so sample it evenly.
        tied = latest[-1][2]
        ids = Follow.objects.aggregate(first=Min("pk"), last=Max("pk"))
        spread = np.linspace(ids["first"], ids["last"], LATEST_FOLLOWS, dtype=int).tolist()
        sample = [row for row in follows.filter(pk__in=spread) if row[2] == tied]
        latest = [row for row in latest if row[2] > tied] + sample
    return [(follower, followed, since.timestamp()) for follower, followed, since in latest]
