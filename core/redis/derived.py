"""Redis keys that copy what SQL holds, and are rebuilt by their next reader when missing."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from math import inf
from typing import Any, Generic, TypeVar

from django.db import connection
from redis import RedisError, ResponseError, WatchError
from redis.client import Pipeline
from redis.exceptions import OutOfMemoryError

from core.batches import batched
from core.redis.client import redis
from core.redis.keys import Expiring, Key

Part = TypeVar("Part")
Value = TypeVar("Value")
Writes = Callable[[Pipeline], object]

# A writer watches this before reading SQL, and sets it when writing the derived key. So of two
# overlapping writers one starts over, and an older reading of SQL never replaces a newer one.
GUARD = Expiring("core:guard:{key}", ttl=timedelta(minutes=1))
ATTEMPTS = 5


def update_keys(names: Sequence[str], plan: Callable[[], Writes]) -> None:
    """Run `plan`, which reads SQL, then make the writes it returns to these keys in one MULTI."""
    for _attempt in range(ATTEMPTS):
        with suppress(WatchError), _transaction_on(names) as pipe:
            pipe.watch(*map(GUARD.name, names))
            writes = plan()
            pipe.multi()
            writes(pipe)
            _set_guards(pipe, names)
            pipe.execute()
            return
    _drop(names)


@contextmanager
def _transaction_on(names: Sequence[str]) -> Iterator[Pipeline]:
    try:
        with redis().pipeline() as pipe:
            yield pipe
    except OutOfMemoryError:
        # A full Redis refuses every MULTI, yet answers reads: it must not keep the old values.
        redis().unlink(*names)
        raise


def _drop(names: Sequence[str]) -> None:
    with _transaction_on(names) as pipe:
        for name in names:
            pipe.unlink(name)
        _set_guards(pipe, names)
        pipe.execute()


def _set_guards(pipe: Pipeline, names: Sequence[str]) -> None:
    for name in names:
        pipe.set(GUARD.name(name), 1, ex=GUARD.seconds)


class Derived(Key, ABC, Generic[Part, Value]):
    """A family of keys. A part is what fills the placeholder in the name, such as a member's id.

    `from_sql` gives the value of each part asked for, and `part` parses one from a key's name.
    """

    def __init__(
        self,
        pattern: str,
        *,
        part: Callable[[str], Part],
        from_sql: Callable[[Sequence[Part]], Mapping[Part, Value]],
    ) -> None:
        super().__init__(pattern)
        self.part = part
        self.from_sql = from_sql

    @abstractmethod
    def stored(self, part: Part) -> Value | None:
        """What Redis holds, or None if the key is not built."""

    @abstractmethod
    def store(self, pipe: Pipeline, part: Part, value: Value) -> None:
        """Queue the commands that fill a key which does not exist."""

    def forget(self, parts: Iterable[Part]) -> None:
        """Drop these keys, for their next reader to rebuild."""
        _drop([self.name(part) for part in parts])

    def rebuild(self, parts: Sequence[Part]) -> Mapping[Part, Value]:
        """Replace these keys with what SQL holds, and return that."""
        values: dict[Part, Value] = {}

        def replace(pipe: Pipeline) -> None:
            for part, value in values.items():
                pipe.unlink(self.name(part))
                self.store(pipe, part, value)

        def plan() -> Writes:
            values.update(self.from_sql(parts))
            return replace

        # What an open transaction reads may yet be rolled back, so it is not published.
        if parts and not connection.in_atomic_block:
            update_keys([self.name(part) for part in parts], plan)
        return values or self.from_sql(parts)

    def rebuild_or_read(self, parts: Sequence[Part]) -> Mapping[Part, Value]:
        """As `rebuild`, for a reader that must be answered even if Redis takes no writes."""
        try:
            return self.rebuild(parts)
        except RedisError:
            return self.from_sql(parts)

    def is_valid_suffix(self, suffix: str) -> bool:
        """Whether the prefix followed by `suffix` is a name that a reader could ask for."""
        if self.prefix == self.pattern:
            return not suffix
        try:
            suffix.encode()
            part = self.part(suffix)
        except ValueError:
            return False
        return str(part) == suffix and not (isinstance(part, int) and part.bit_length() > 63)

    def drifted(self, parts: Sequence[Part]) -> dict[Part, set[int]]:
        """Those of these keys that exist and disagree with SQL, with a hash of each difference."""
        expected = self.from_sql(parts)
        return {part: found for part in parts if (found := self._differences(part, expected[part]))}

    def _differences(self, part: Part, expected: Value) -> set[int]:
        try:
            stored = self.stored(part)
        except (ResponseError, ValueError):  # The key holds another type, or what cannot be read.
            return {0}
        if stored in (None, expected):
            return set()
        if isinstance(stored, Mapping) and isinstance(expected, Mapping):
            # Item by item, so that one that stays wrong shows while the others keep changing.
            pairs = ((item, stored.get(item), expected.get(item)) for item in {*stored, *expected})
            return {hash(repr(pair)) for pair in pairs if pair[1] != pair[2]}
        return {hash(repr((stored, expected)))}


Scores = Mapping[str, float]

# Redis has no empty sorted set, so this lowest-scored item tells "empty" from "not built".
BUILT = ""


class DerivedScores(Derived[Part, Scores]):
    """A derived sorted set."""

    # If the scores change their meaning, choose a new marker so that old keys are rebuilt.
    built = BUILT

    def stored(self, part: Part) -> Scores | None:
        found = redis().zscan_iter(self.name(part), count=1000)
        scores = {item.decode(): score for item, score in found}
        return None if scores.pop(self.built, None) is None else scores

    def store(self, pipe: Pipeline, part: Part, value: Scores) -> None:
        for items in batched([(self.built, -inf), *value.items()], 1000):
            pipe.zadd(self.name(part), dict(items))

    def put(self, pipe: Pipeline, part: Part, item: object, score: float | None) -> None:
        """Queue setting one item's score; None removes the item."""
        if score is None:
            pipe.zrem(self.name(part), str(item))
        else:
            pipe.zadd(self.name(part), {str(item): score})

    def top(self, parts: Sequence[Part], limit: int, offset: int = 0) -> dict[Part, Scores]:
        """Each set's highest items, best first. Falls back to SQL for a missing key."""
        found: dict[Part, Scores] = {}
        try:
            with redis().pipeline() as pipe:
                for part in parts:
                    pipe.zscore(self.name(part), self.built)
                    pipe.zrevrange(self.name(part), offset, offset + limit - 1, withscores=True)
                replies = pipe.execute()
        except RedisError:
            missing = self.from_sql(parts)
        else:
            for part, built, items in zip(parts, replies[::2], replies[1::2], strict=True):
                if built is not None:
                    found[part] = {item.decode(): score for item, score in items if score > -inf}
            unbuilt = [part for part in parts if part not in found]
            missing = self.rebuild_or_read(unbuilt) if unbuilt else {}
        for part, scores in missing.items():
            # Ties are ordered as ZREVRANGE orders them.
            best = sorted(scores.items(), key=lambda pair: (pair[1], pair[0]), reverse=True)
            found[part] = dict(best[offset : offset + limit])
        return {part: found[part] for part in parts}


class DerivedDocument(Derived[Part, Any]):
    """One JSON document. `from_sql` must not give an empty one, which stands for damage."""

    def stored(self, part: Part) -> Any:
        text = redis().get(self.name(part))
        try:
            return json.loads(text) if isinstance(text, bytes) else None
        except ValueError:
            return {}

    def store(self, pipe: Pipeline, part: Part, value: Any) -> None:
        pipe.set(self.name(part), json.dumps(value))

    def read(self, part: Part) -> Any:
        """Falls back to SQL if the key is missing or Redis is down."""
        try:
            stored = self.stored(part)
        except RedisError:
            return self.from_sql([part])[part]
        return stored or self.rebuild_or_read([part])[part]
