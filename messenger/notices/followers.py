"""Telling a member of a new follower."""

from django.utils.translation import gettext as _

from accounts import members
from core.transactions import atomic_write
from messenger.notices.notifying import notify
from social.models import Follow

AT_A_TIME = 1000


@atomic_write
def announce(follow: Follow) -> None:
    """Once for each pair, however often one follows and unfollows the other."""
    follower, followed = follow.follower, follow.followed
    members.lock(follower, followed)
    # A block, made under the same locks, has deleted the row.
    is_due = Follow.objects.filter(pk=follow.pk, awaits_notice=True).update(awaits_notice=False)
    if is_due and follower.is_active:
        who = f"{follower.name} (@{follower.username})" if follower.name else f"@{follower}"
        notify(
            followed,
            kind="follower",
            key=str(follower.pk),
            text=_("%(who)s now follows you.") % {"who": who},
            url=follower.get_absolute_url(),
            about=follower,
        )


def announce_missed() -> None:
    missed = Follow.objects.filter(awaits_notice=True).select_related("follower", "followed")
    for follow in missed.order_by("pk")[:AT_A_TIME]:
        announce(follow)
