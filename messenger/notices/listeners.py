"""What lower apps say. `tasks.send_missed_notices` finds whatever is not heard after a commit."""

from typing import Any

from django.db.models.signals import pre_delete
from django.dispatch import receiver

from accounts.models import Member
from messenger.models import Notice
from messenger.notices import followers, notifying, orders, review_likes
from shop.orders.history import order_changed
from shop.orders.models import OrderEvent
from social.graph import follow_began, follow_requested
from social.models import Follow, FollowRequest
from social.reviews.liking import review_liked
from social.shelves.models import ReviewLike


@receiver(follow_began)
def _follow_began(follow: Follow, **signal: Any) -> None:
    followers.announce(follow)


@receiver(follow_requested)
def _follow_requested(asking: FollowRequest, **signal: Any) -> None:
    followers.announce_request(asking)


@receiver(review_liked)
def _review_liked(like: ReviewLike, **signal: Any) -> None:
    review_likes.announce(like)


@receiver(order_changed)
def _order_changed(event: OrderEvent, **signal: Any) -> None:
    orders.announce(event)


@receiver(pre_delete, sender=Member)
def _member_is_going(instance: Member, **signal: Any) -> None:
    notifying.erase(Notice.objects.filter(about=instance))
