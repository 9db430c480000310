from django.db.models import QuerySet
from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.services import lock_members
from core.db import after_commit, atomic_write
from core.text import digest
from messenger.inbox import deliveries
from messenger.live import publishing
from messenger.models import Notice


@atomic_write
def notify(
    member: Member, *, kind: str, key: str, text: str, url: str, about: Member | None = None
) -> None:
    """Through the same inbox and stream as a message. A member hears of each key once."""
    lock_members(member)
    notice, is_new = Notice.objects.get_or_create(
        member=member,
        key_digest=digest(f"{kind} {key}"),
        defaults={"kind": kind, "text": text[:700], "url": url, "about": about},
    )
    if is_new:
        deliveries.deliver(member, notice)


def named(member: Member) -> str:
    """With the username, since anyone may take any name. Neither, until they are confirmed."""
    if not member.is_confirmed:
        return _("A new member")
    return f"{member.name} (@{member.username})" if member.name else f"@{member}"


def newest_first(member: Member) -> QuerySet[Notice]:
    return member.notices.exclude(text="").order_by("-pk")


@atomic_write
def erase(notices: QuerySet[Notice]) -> None:
    """Each keeps an empty place in its inbox."""
    told = set(notices.values_list("member", flat=True))
    notices.update(text="", url="", is_read=True)
    deliveries.revise(told)
    for each in told:
        after_commit(publishing.to_member, each, "read", {"conversation": None})
