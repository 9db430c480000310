"""A member's taste: a decaying count of views per tag, and the books that they viewed last.

A counted view waits in Redis for the next flush. Readers add what waits to what SQL holds, so a
first click shows at once.
"""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone
from redis import RedisError

from accounts.models import Member
from analytics.counters.models import Taste
from core.db import atomic_write
from core.redis.client import redis, script
from core.redis.keys import Buffered
from shop.catalogue.models import Tag, Tagging

# A sorted set of a member's latest views, as "DAY BOOK" scored by time. count.lua writes it.
UNSAVED = Buffered("analytics:taste:{member}")
# A set of the members who have unsaved views.
PENDING = Buffered("analytics:tasters")

HALF_LIFE = timedelta(days=30)
MAX_TAGS = 200
MIN_WEIGHT = 0.01
MAX_UNSAVED = 100
# It must exceed MAX_UNSAVED, because `Taste.recent` is how a view is known to be saved already.
MAX_RECENT = 2 * MAX_UNSAVED

_RELEASE = """
if #ARGV > 1 then redis.call('ZREM', KEYS[1], unpack(ARGV, 2)) end
if redis.call('EXISTS', KEYS[1]) == 0 then redis.call('SREM', KEYS[2], ARGV[1]) end
"""

Views = list[tuple[str, float]]


def tag_weights(member_id: int) -> dict[int, float]:
    """Weights by tag id, heaviest first. A view adds 1 to each tag of its book, and then decays."""
    weights, _viewed = weights_and_views(member_id, 0)
    existing = set(Tag.objects.filter(pk__in=weights).values_list("pk", flat=True))
    return {tag: weight for tag, weight in weights.items() if tag in existing}


def recently_viewed(member_id: int, limit: int = 20) -> list[int]:
    """Book ids, latest view first. Pass them to `Book.objects.in_order` for the listed books."""
    return weights_and_views(member_id, limit)[1]


def weights_and_views(member_id: int, limit: int) -> tuple[dict[int, float], list[int]]:
    """Both of the above from one read. The weights may include tags that were deleted since."""
    views: Views = []
    with suppress(RedisError):  # Redis is read first, so that a flush in between hides nothing.
        views = _unsaved(member_id)
    taste = Taste.objects.filter(pk=member_id).first() or Taste(pk=member_id)
    _apply(taste, views)
    weights = _decayed(dict(taste.weights), timezone.now().timestamp() - taste.weighed_at)
    return weights, list(dict.fromkeys(map(_book, taste.recent)))[:limit]


def flush() -> None:
    for member in {int(pk) for pk in redis().sscan_iter(PENDING.name(), count=1000)}:
        views = _unsaved(member)
        _save(member, views)
        keys = [UNSAVED.name(member), PENDING.name()]
        script(_RELEASE)(keys=keys, args=[member, *(view for view, _time in views)])


def merge_tags(target: int, others: Collection[int]) -> None:
    """Moves the weights of `others` to `target`. Call it in the transaction that merges them."""
    # The weights are stored as the JSON text [[TAG, WEIGHT], ...].
    holds_one = Q(pk__in=[])
    for tag in others:
        holds_one |= Q(weights__icontains=f"[{tag},")
    tastes = list(Taste.objects.filter(holds_one).order_by("pk").select_for_update())
    for taste in tastes:
        weights: dict[int, float] = defaultdict(float)
        for tag, weight in taste.weights:
            weights[target if tag in others else tag] += weight
        taste.weights = _heaviest_first(weights)
    Taste.objects.bulk_update(tastes, ["weights"], batch_size=500)


def forget_unsaved(member_id: int) -> None:
    redis().unlink(UNSAVED.name(member_id))


def _unsaved(member_id: int) -> Views:
    found: Any = redis().zrange(UNSAVED.name(member_id), 0, -1, withscores=True)
    return [(view.decode(), time) for view, time in found]


@atomic_write
def _save(member_id: int, views: Views) -> None:
    if Member.objects.select_for_update().filter(pk=member_id).values_list("pk"):
        saved = Taste.objects.select_for_update().filter(pk=member_id)  # Tags may be merging.
        taste = saved.first() or Taste(pk=member_id)
        _apply(taste, views)
        taste.save()


def _apply(taste: Taste, views: Views) -> None:
    """Applying a view twice changes nothing."""
    new = [(view, time) for view, time in views if view not in taste.recent]
    if not new:
        return
    tags = defaultdict(set)
    taggings = Tagging.objects.filter(book__in=[_book(view) for view, _time in new])
    for book, tag in taggings.values_list("book", "tag"):
        tags[book].add(tag)
    weights = dict(taste.weights)
    for view, time in new:
        weights = _decayed(weights, time - taste.weighed_at)
        viewed = tags[_book(view)]
        weights |= {tag: weights.get(tag, 0) + 1 for tag in viewed}
        # The newest tags always get in, or a full list could never learn a new interest.
        top = sorted(weights, key=lambda tag: (tag not in viewed, -weights[tag]))[:MAX_TAGS]
        weights = {tag: weights[tag] for tag in top}
        taste.weighed_at = time
        taste.recent = [view, *taste.recent][:MAX_RECENT]
    taste.weights = _heaviest_first(weights)


def _heaviest_first(weights: dict[int, float]) -> list[tuple[int, float]]:
    return sorted(weights.items(), key=lambda pair: (-pair[1], pair[0]))


def _decayed(weights: dict[int, float], seconds: float) -> dict[int, float]:
    left = 0.5 ** (max(seconds, 0) / HALF_LIFE.total_seconds())
    return {tag: weight * left for tag, weight in weights.items() if weight * left >= MIN_WEIGHT}


def _book(view: str) -> int:
    return int(view.split()[1])
