"""For each prefix, a sorted set of the weightiest shared phrases that begin with it."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta

from django.db.models import QuerySet
from redis import RedisError

from core.batches import batched
from core.connection import redis, script
from core.keys import Buffered, Expiring
from shop.suggesting import searchers, spelling
from shop.suggesting.models import Phrase

MAX_PREFIX = 20
MAX_SET = 20

PHRASES = Buffered("shop:suggest:prefix:{prefix}")
# Says that the sets hold what SQL does. They outlive it, and each review renews them.
FILLED = Expiring("shop:suggest:filled", ttl=timedelta(days=1))

PUT = """
for _, key in ipairs(KEYS) do
  redis.call('ZADD', key, 'GT', ARGV[2], ARGV[1])
  redis.call('ZREMRANGEBYRANK', key, 0, -1 - ARGV[3])
  redis.call('EXPIRE', key, ARGV[4])
end
"""


def shared() -> QuerySet[Phrase]:
    return Phrase.objects.filter(key__gt="").defer("searchers")


def beginning_with(typed: str) -> list[str]:
    """The phrases that continue this key, weightiest first. From SQL while Redis lacks them."""
    floor = searchers.faded_weight()
    is_filled, weights = False, {}
    with suppress(RedisError), redis().pipeline(transaction=False) as pipe:
        pipe.exists(FILLED.name())
        pipe.zrangebyscore(PHRASES.name(typed[:MAX_PREFIX]), floor, "+inf", withscores=True)
        is_filled, found = pipe.execute()
        weights = {text.decode(): weight for text, weight in found}
    if not is_filled:
        saved = shared().filter(key__gte=typed, key__lt=f"{typed}\U0010ffff", weight__gte=floor)
        weights = dict(saved.order_by("-weight").values_list("text", "weight")[:MAX_SET]) | weights
    best = sorted(weights, key=lambda text: (-weights[text], text))
    return [text for text in best if spelling.key(text).startswith(typed)]


def publish(weights: Iterable[tuple[str, float]]) -> None:
    for batch in batched(weights, 20):
        with redis().pipeline(transaction=False) as pipe:
            for text, weight in batch:
                script(PUT)(_sets_of(text), [text, weight, MAX_SET, 2 * FILLED.seconds], pipe)
            pipe.execute()


def withdraw(text: str) -> None:
    with redis().pipeline(transaction=False) as pipe:
        for name in _sets_of(text):
            pipe.zrem(name, text)
        pipe.execute()


def fill_if_lost() -> None:
    if not redis().exists(FILLED.name()):
        publish(shared().values_list("text", "weight"))
        redis().set(FILLED.name(), 1, ex=FILLED.seconds)


def _sets_of(text: str) -> list[str]:
    key = spelling.key(text)[:MAX_PREFIX]
    return [PHRASES.name(key[: end + 1]) for end, letter in enumerate(key) if letter != " "]
