"""Drops the graph's Redis keys when a member is confirmed, deactivated or reactivated."""

from collections.abc import Collection
from typing import Any

from django.db.models import Q
from django.db.models.signals import post_save
from django.dispatch import receiver

from accounts.models import Member
from accounts.signals import member_confirmed
from core.db import after_commit
from social.graph.edges import forget_edges
from social.graph.models import Follow
from social.graph.popularity import forget_popularity


@receiver(member_confirmed)
def count_follows_of_confirmed(member: Member, **signal: Any) -> None:
    follows = Follow.objects.filter(Q(follower=member) | Q(followed=member))
    if touched := {pk for pair in follows.values_list("follower_id", "followed_id") for pk in pair}:
        after_commit(forget_edges, list(touched))
        after_commit(forget_popularity)


@receiver(post_save, sender=Member)
def recount_popularity(update_fields: Collection[str] | None, **signal: Any) -> None:
    if "is_active" in (update_fields or ()):
        after_commit(forget_popularity)
