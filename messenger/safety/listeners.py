"""What a block changes in the messenger."""

from typing import Any

from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver

from messenger import unread
from social.models import Block


@receiver([post_save, post_delete], sender=Block)
def _block_changed(instance: Block, **signal: Any) -> None:
    unread.recount_across(instance)
