"""Updates the graph when a member is confirmed, deactivated or reactivated."""

from collections.abc import Collection
from typing import Any

from django.db.models import Q

from accounts.models import Member
from core.db import after_commit
from social.graph.edges import forget_edges
from social.graph.models import Follow
from social.graph.popularity import forget_popularity
from social.graph.signals import follow_began


def count_follows_of_confirmed(member: Member, **signal: Any) -> None:
    follows = Follow.objects.filter(Q(follower=member) | Q(followed=member))
    if touched := {pk for pair in follows.values_list("follower_id", "followed_id") for pk in pair}:
        after_commit(forget_edges, list(touched))
        after_commit(forget_popularity)
    follow_began.send_later(member.follows_made.values_list("pk", flat=True))


def recount_popularity(update_fields: Collection[str] | None, **signal: Any) -> None:
    if "is_active" in (update_fields or ()):
        after_commit(forget_popularity)
