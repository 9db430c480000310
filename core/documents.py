"""A derived key that holds one JSON document."""

import json
from typing import Any

from redis import RedisError
from redis.client import Pipeline

from core.connection import redis
from core.derived import Derived, Part


class DerivedDocument(Derived[Part, Any]):
    """`from_sql` gives plain JSON, never empty: an empty document stands for a damaged one."""

    def stored(self, part: Part) -> Any:
        text = redis().get(self.name(part))
        try:
            return json.loads(text) if isinstance(text, bytes) else None
        except ValueError:
            return {}

    def store(self, pipe: Pipeline, part: Part, value: Any) -> None:
        pipe.set(self.name(part), json.dumps(value))

    def read(self, part: Part) -> Any:
        """From SQL where Redis cannot tell."""
        try:
            stored = self.stored(part)
        except RedisError:
            return self.from_sql([part])[part]
        return stored or self.rebuild_or_read([part])[part]
