"""Telling open streams what has been committed. Redis may drop any of it; SQL still has it."""

import json
from collections.abc import Mapping
from typing import Any

from core.redis.client import redis


def channel_prefix() -> str:
    # Channels, unlike keys, are shared by all of a server's databases.
    return f"messenger:live:{redis().get_connection_kwargs().get('db', 0)}:"


def to_member(member: int, event: str, data: Mapping[str, Any]) -> None:
    _publish(f"member:{member}", event, data)


def to_club(conversation: int, event: str, data: Mapping[str, Any]) -> None:
    _publish(f"club:{conversation}", event, data)


def _publish(channel: str, event: str, data: Mapping[str, Any]) -> None:
    redis().publish(channel_prefix() + channel, json.dumps([event, data], ensure_ascii=False))
