from typing import Any

from ninja import Query

from accounts.auth import ScopedRouter, TokenRequest
from core.api import Window
from messenger.api import MessageList
from messenger.inbox.items import described
from messenger.search.finding import messages_matching

router = ScopedRouter("messages", tags=["messages"])


@router.get("/messages/search", response=MessageList)
def search_messages(request: TokenRequest, q: str, window: Query[Window]) -> dict[str, Any]:
    """The messages in your conversations and clubs that hold every word, latest first."""
    return {
        "items": [described(found) for found in messages_matching(request.auth, q, window.rows)]
    }
