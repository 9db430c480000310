"""People you may know: where a short weighted walk from a member most often arrives."""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Count
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from redis import RedisError

from accounts.models import Member
from core.connection import redis
from core.keys import Expiring
from social import circles, edges
from social.models import Follow

# These bound the work, however many followers anyone has.
STEPS = 3
WALKERS = 30
STRONGEST_EDGES = 25
CANDIDATES = 300
# The share of the walk that goes on after each step, so that nearer people rank higher.
CARRIES_ON = 0.7

MOST_FOLLOWED = Expiring("social:most-followed", ttl=timedelta(minutes=10))


@dataclass(frozen=True)
class Suggestion:
    member: Member
    reason: str


def people_for(member: Member, limit: int) -> list[Suggestion]:
    arrived = list(_largest(_walk(member.pk), CANDIDATES))
    chosen = _strangers(member, arrived)[:limit]
    reasons = _reasons(member, chosen)
    found = [Suggestion(person, reasons[person.pk]) for person in chosen]
    if len(found) < limit:
        popular = [person for person in _strangers(member, most_followed()) if person not in chosen]
        found += (Suggestion(person, _("Among the most followed here")) for person in popular)
    return found[:limit]


def _walk(start: int) -> dict[int, float]:
    """Spreads one unit along follows in both directions, leaving the start by their weights."""
    arrived: defaultdict[int, float] = defaultdict(float)
    walkers = {start: 1.0}
    for _step in range(STEPS):
        reached: defaultdict[int, float] = defaultdict(float)
        for member, weights in _neighbours(list(walkers)).items():
            if member != start:  # The order of the results would show whom others write to.
                weights = dict.fromkeys(weights, 1.0)
            whole = sum(weights.values())
            for other, weight in weights.items():
                reached[other] += CARRIES_ON * walkers[member] * weight / whole
        for member, share in reached.items():
            arrived[member] += share
        reached.pop(start, None)
        walkers = _largest(reached, WALKERS)
    return arrived


def _largest(shares: dict[int, float], limit: int) -> dict[int, float]:
    return dict(sorted(shares.items(), key=lambda pair: (-pair[1], pair[0]))[:limit])


def _neighbours(members: Sequence[int]) -> dict[int, dict[int, float]]:
    weights: dict[int, dict[int, float]] = {member: defaultdict(float) for member in members}
    for key in (edges.FOLLOWING, edges.FOLLOWERS):
        for member, strongest in key.top(members, STRONGEST_EDGES).items():
            for other, weight in strongest.items():
                weights[member][int(other)] += weight
    return weights


def _strangers(member: Member, ids: list[int]) -> list[Member]:
    """Those of these whom the member could follow and does not, in the same order."""
    people = circles.visible_to(member).exclude(pk=member.pk)
    found = people.exclude(follows_received__follower=member).in_bulk(ids)
    return [found[pk] for pk in ids if pk in found]


def _reasons(member: Member, people: list[Member]) -> dict[int, str]:
    """From follows alone, which are public; never from weights, which messages shape."""
    reasons = {person.pk: _("Near your circle of readers") for person in people}
    known = circles.newest(member, "following", member).order_by().values("pk")
    shared: dict[int, list[str]] = defaultdict(list)
    follows = Follow.objects.filter(followed__in=people, follower__in=known).order_by("pk")
    for follow in follows.select_related("follower"):
        shared[follow.followed_id].append(str(follow.follower))
    for pk, (first, *others) in shared.items():
        facts = {"name": first, "count": len(others)}
        wording = ngettext(
            "Followed by %(name)s and %(count)d other",
            "Followed by %(name)s and %(count)d others",
            len(others),
        )
        reasons[pk] = (wording if others else _("Followed by %(name)s")) % facts
    fans = Follow.objects.filter(follower__in=people, followed=member)
    return reasons | dict.fromkeys(fans.values_list("follower_id", flat=True), _("Follows you"))


def most_followed() -> list[int]:
    """Where a newcomer starts. It counts the whole graph, so it is kept for a while."""
    with suppress(RedisError):
        if kept := redis().get(MOST_FOLLOWED.name()):
            return list(json.loads(kept))
    followed = Follow.objects.values("followed_id").annotate(followers=Count("pk"))
    ids = [row["followed_id"] for row in followed.order_by("-followers", "followed_id")[:50]]
    if ids:
        with suppress(RedisError):
            redis().set(MOST_FOLLOWED.name(), json.dumps(ids), ex=MOST_FOLLOWED.seconds)
    return ids
