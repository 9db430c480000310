"""Telling a member of a new follower, a request to follow, or its approval."""

from django.db.models import Q
from django.urls import reverse
from django.utils.translation import gettext as _

from accounts.services import lock_members
from core.db import atomic_write
from messenger.notices.notifying import named, notify
from social.models import Follow, FollowRequest

AT_A_TIME = 1000


@atomic_write
def announce(follow: Follow) -> None:
    """Once for each pair, however often one follows and unfollows the other."""
    follower, followed = follow.follower, follow.followed
    if not (follower.is_confirmed or follow.was_approved):
        return  # `announce_missed` takes it up once they are.
    lock_members(follower, followed)
    # A block, made under the same locks, has deleted the row.
    is_due = Follow.objects.filter(pk=follow.pk, awaits_notice=True).update(awaits_notice=False)
    if is_due and follow.was_approved:
        notify(
            follower,
            kind="follow-approved",
            key=str(followed.pk),
            text=_("%(who)s has approved your request to follow them.") % {"who": named(followed)},
            url=followed.get_absolute_url(),
            about=followed,
        )
    elif is_due and follower.is_active:
        notify(
            followed,
            kind="follower",
            key=str(follower.pk),
            text=_("%(who)s now follows you.") % {"who": named(follower)},
            url=follower.get_absolute_url(),
            about=follower,
        )


@atomic_write
def announce_request(asking: FollowRequest) -> None:
    """Once for each pair, so that asking again and again pesters nobody."""
    follower, followed = asking.follower, asking.followed
    lock_members(follower, followed)
    due = FollowRequest.objects.filter(pk=asking.pk, awaits_notice=True)
    if due.update(awaits_notice=False) and follower.is_active:
        notify(
            followed,
            kind="follow-request",
            key=str(follower.pk),
            text=_("%(who)s asks to follow you.") % {"who": named(follower)},
            url=reverse("social:follow_requests"),
            about=follower,
        )


def announce_missed() -> None:
    is_due = Q(follower__is_confirmed=True) | Q(was_approved=True)
    missed = Follow.objects.filter(is_due, awaits_notice=True).select_related(
        "follower", "followed"
    )
    for follow in missed.order_by("pk")[:AT_A_TIME]:
        announce(follow)
    unheard = FollowRequest.objects.filter(awaits_notice=True).order_by("pk")
    for asking in unheard.select_related("follower", "followed")[:AT_A_TIME]:
        announce_request(asking)
