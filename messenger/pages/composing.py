"""What the forms that send a message have in common."""

import secrets

from django.http import QueryDict

from accounts.models import Member
from core.text import digest
from messenger import sending
from messenger.drafts import Draft
from messenger.models import Message, Seat


def typed(form: QueryDict) -> str:
    return form.get("text", "").replace("\r\n", "\n")


def composer(form: QueryDict) -> dict[str, object]:
    return {"draft": typed(form), "key": secrets.token_urlsafe(16)}


def submit(sender: Member, to: Seat | Member, form: QueryDict, book_sku: str = "") -> Message:
    # With all of it in the key, a double click sends once; Back and a new text sends again.
    text, key = typed(form), form.get("key") or secrets.token_urlsafe(16)
    if isinstance(to, Seat):
        key = f"{key}:{to.conversation_id}:{digest(text)}"
        return sending.post(to, Draft(text, key, book_sku))
    key = f"{key}:@{to.pk}:{digest(text)}"
    return sending.send(sender=sender, recipient=to, text=text, key=key, book_sku=book_sku)
