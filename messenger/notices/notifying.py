from accounts import members
from accounts.models import Member
from core.text import digest
from core.transactions import atomic_write
from messenger.inbox import deliveries
from messenger.models import Notice


@atomic_write
def notify(member: Member, *, kind: str, key: str, text: str, url: str) -> None:
    """Through the same inbox and stream as a message. A member hears of each key once."""
    members.lock(member)
    notice, is_new = Notice.objects.get_or_create(
        member=member,
        key_digest=digest(f"{kind} {key}"),
        defaults={"kind": kind, "text": text[:700], "url": url},
    )
    if is_new:
        deliveries.deliver(member, notice)
