from datetime import datetime
from typing import Any

from ninja import Field, Query, Schema, Status

from accounts.auth import ScopedRouter, TokenRequest
from core.api import NO_CONTENT, Window
from messenger import unread
from messenger.api import UptoIn
from messenger.notices import notifying

router = ScopedRouter("messages", tags=["messages"])


class NoticeOut(Schema):
    id: int
    kind: str = Field(description="Such as `follower` or `order`.")
    text: str
    url: str
    is_read: bool
    sent_at: datetime


class NoticeList(Schema):
    unread: int
    items: list[NoticeOut]


@router.get("/notices", response=NoticeList)
def list_notices(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    """Newest first. Listing them does not mark them read."""
    notices = notifying.newest_first(request.auth)[window.rows]
    return {"unread": unread.unread_notices(request.auth), "items": list(notices)}


@router.post("/notices/read", response={204: None})
def mark_notices_read(request: TokenRequest, body: UptoIn) -> Status[None]:
    """Marks the notice with this `id`, and all before it."""
    unread.mark_notices_read(request.auth, body.upto)
    return NO_CONTENT
