"""Each member's strongest follows in both directions, packed into one short Redis string.

The walk reads nothing else of the graph, and SQL finds them by an index. So neither a built key,
a missing one nor an outage makes the work grow with anyone's followers.

The string is for other people's walks, so it holds the follows that were strongest as they began.
Were it to go by messages, an old follow that turned up in a list would show whom one writes to.
Unconfirmed members are left out, or a crowd of them could push everyone else from it.
"""

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
from django.db import connection
from numpy.typing import NDArray
from redis import RedisError
from redis.client import Pipeline

from core import db
from core.batches import batched
from core.redis.client import redis
from core.redis.derived import Derived
from social import fading

STRONGEST_EDGES = 30
MEMBERS_PER_QUERY = 50

# `since` is in half-lives: the strength of a follow that no message or like has touched.
EDGE = np.dtype([("other", "<i8"), ("is_outgoing", "?"), ("strength", "<f4"), ("since", "<f4")])
Edges = NDArray[np.void]

ONE_WAY = """
    SELECT {near}, {far}, {is_outgoing} AS is_outgoing, {strength}, {since} AS began
    FROM social_follow {by_index} WHERE {near} = %s
    AND (SELECT is_confirmed FROM accounts_member WHERE accounts_member.id = {far})
    ORDER BY {strength} DESC, {far} DESC LIMIT {limit}"""
# Outgoing, then incoming.
INDEXES = {"strength": ("follows_out", "follows_in"), "first_strength": ("began_out", "began_in")}


def own(member: int) -> Edges:
    """By their present strength, for the member's own walk alone."""
    return np.frombuffer(_from_sql([member], "strength")[member], EDGE)


def _one_way(strength: str, *, is_outgoing: bool) -> str:
    near, far = ("follower_id", "followed_id") if is_outgoing else ("followed_id", "follower_id")
    select = ONE_WAY.format(
        near=near,
        far=far,
        is_outgoing=int(is_outgoing),
        strength=strength,
        since=fading.half_lives_in_sql("since"),
        by_index=db.force_index(INDEXES[strength][not is_outgoing]),
        limit=STRONGEST_EDGES,
    )
    return f"SELECT * FROM ({select})" if connection.vendor == "sqlite" else f"({select})"


def _from_sql(members: Sequence[int], strength: str = "first_strength") -> Mapping[int, bytes]:
    both_ways = [_one_way(strength, is_outgoing=way) for way in (True, False)]
    rows: dict[int, list[tuple[float, ...]]] = {member: [] for member in members}
    for batch in batched(rows, MEMBERS_PER_QUERY):
        query = " UNION ALL ".join(both_ways * len(batch))
        for row in db.fetch(query, *(member for member in batch for _way in both_ways)):
            rows[row[0]].append(row[1:])
    return {member: np.array(sorted(edges), EDGE).tobytes() for member, edges in rows.items()}


class _Nearest(Derived[int, bytes]):
    def stored(self, part: int) -> bytes | None:
        return cast(bytes | None, redis().get(self.name(part)))

    def store(self, pipe: Pipeline, part: int, value: bytes) -> None:
        pipe.set(self.name(part), value)

    def of(self, members: Sequence[int]) -> list[Edges]:
        try:
            kept = cast(list[bytes | None], redis().mget([self.name(pk) for pk in members]))
        except RedisError:
            found = dict(self.from_sql(members))
        else:
            found = {
                pk: value for pk, value in zip(members, kept, strict=True) if value is not None
            }
            if unbuilt := [pk for pk in members if pk not in found]:
                found |= self.rebuild_or_read(unbuilt)
        return [np.frombuffer(found[pk], EDGE) for pk in members]


NEAREST = _Nearest("social:nearest:{member}", part=int, from_sql=_from_sql)


def build(members: Sequence[int]) -> None:
    """Ahead of need: a walk that finds none of its keys takes twice as long."""
    for batch in batched(members, 500):
        NEAREST.rebuild(batch)
