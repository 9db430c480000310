"""What a block or a deactivation changes in the messenger."""

from collections.abc import Collection
from typing import Any

from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver

from accounts.models import Member
from core.db import after_commit
from messenger import unread
from messenger.clubs import leaving
from social.models import Block


@receiver([post_save, post_delete], sender=Block)
def _block_changed(instance: Block, **signal: Any) -> None:
    unread.recount_across(instance)


@receiver(post_save, sender=Member)
def _member_saved(instance: Member, update_fields: Collection[str] | None, **signal: Any) -> None:
    """After the commit, since a club is locked before its members. Beat finds what this misses."""
    if (update_fields is None or "is_active" in update_fields) and not instance.is_active:
        after_commit(leaving.replace_deactivated_moderators)
