"""Notifies authors of a member's likes once that member is confirmed."""

from typing import Any

from django.dispatch import receiver

from accounts.models import Member
from accounts.signals import member_confirmed


@receiver(member_confirmed)
def notify_of_earlier_likes(member: Member, **signal: Any) -> None:
    """The authors could not see these until now."""
    member.review_likes.filter(is_withdrawn=False).update(awaits_notice=True)
