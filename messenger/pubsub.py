"""Publishes committed changes on Redis channels, for the open streams in `messenger.live`.

Redis may drop any event. Streams then find the change in SQL.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from core.redis.client import redis


def channel_prefix() -> str:
    # Channels, unlike keys, are shared by all of a Redis server's databases.
    return f"messenger:live:{redis().get_connection_kwargs().get('db', 0)}:"


def publish_to_member(member: int, event: str, data: Mapping[str, Any]) -> None:
    _publish(f"member:{member}", event, data)


def publish_to_members(members: Iterable[int], event: str, data: Mapping[str, Any]) -> None:
    prefix, payload = channel_prefix(), json.dumps([event, data])
    with redis().pipeline(transaction=False) as pipe:
        for member in members:
            pipe.publish(f"{prefix}member:{member}", payload)
        pipe.execute()


def publish_to_club(club: int, event: str, data: Mapping[str, Any]) -> None:
    _publish(f"club:{club}", event, data)


def publish_left(participants: Iterable[tuple[int, int]]) -> None:
    """Tells members that they are out of a conversation. Takes (member, conversation) ids."""
    for member, conversation in participants:
        publish_to_member(member, "left", {"conversation": conversation})


def _publish(channel: str, event: str, data: Mapping[str, Any]) -> None:
    redis().publish(channel_prefix() + channel, json.dumps([event, data], ensure_ascii=False))
