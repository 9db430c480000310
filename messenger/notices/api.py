"""The API routes for notices."""

from datetime import datetime
from typing import Any

from ninja import Field, Query, Schema, Status

from accounts.auth import ScopedRouter, TokenRequest
from core.api import NO_CONTENT, Window
from messenger.notices import services
from messenger.notices.models import Notice
from messenger.schemas import UptoIn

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
    return {
        "unread": Notice.objects.unread_by(request.auth).count(),
        "items": list(Notice.objects.listed_for(request.auth)[window.rows]),
    }


@router.post("/notices/read", response={204: None})
def mark_notices_read(request: TokenRequest, body: UptoIn) -> Status[None]:
    """Marks the notice with this `id`, and all before it."""
    services.mark_notices_read(request.auth, body.upto)
    return NO_CONTENT
