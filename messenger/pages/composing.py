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


def draft_of(form: QueryDict, place: str, book_sku: str = "") -> Draft:
    """With all of it in the key, a double click sends once; Back and a new text sends again."""
    text, key = typed(form), form.get("key") or secrets.token_urlsafe(16)
    return Draft(text, f"{key}:{place}:{digest(text)}", book_sku)


def submit(sender: Member, to: Seat | Member, form: QueryDict, book_sku: str = "") -> Message:
    if isinstance(to, Seat):
        return sending.post(to, draft_of(form, str(to.conversation_id), book_sku))
    draft = draft_of(form, f"@{to.pk}")
    return sending.send(
        sender=sender, recipient=to, text=draft.text, key=draft.key, book_sku=book_sku
    )
