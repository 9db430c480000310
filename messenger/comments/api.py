"""The API of comments on a book."""

from datetime import datetime
from typing import Any

from django.http import HttpRequest
from ninja import Field, Query, Schema, Status

from accounts.auth import ScopedRouter, TokenRequest, viewer_of
from core.api import NO_CONTENT, Integer, Window
from messenger.comments import services
from messenger.comments.models import Comment
from messenger.comments.queries import BookComments
from messenger.conversations.services import Draft
from messenger.schemas import Number
from shop.reader.queries import access_to

router = ScopedRouter("messages", tags=["comments"])


class CommentIn(Schema):
    chapter: Integer
    paragraph: Integer | None = Field(None, description="Without one, it is on the whole chapter.")
    text: str
    key: str = Field(min_length=1, description="Yours. The same key again stores nothing new.")
    club: Number | None = Field(None, description="Without one, it is for everyone.")


class CommentOut(Schema):
    id: int = Field(alias="pk")
    chapter: int = Field(alias="chapter.number")
    paragraph: int | None = Field(alias="paragraph_number")
    club: int | None = Field(alias="club_id")
    sender: str | None = Field(None, alias="message.sender.username")
    text: str
    sent_at: datetime = Field(alias="message.sent_at")


class CommentsOut(Schema):
    count: int
    hidden: int = Field(description="How many more lie beyond the caller’s furthest place.")
    items: list[CommentOut]


@router.get("/books/{sku}/comments", response=CommentsOut, auth=router.token_optional)
def list_comments(
    request: HttpRequest, sku: str, window: Query[Window], chapter: int | None = None
) -> dict[str, Any]:
    """Those up to the furthest place that the caller has reached, in reading order."""
    comments = BookComments(access_to(sku, viewer_of(request)))
    only = {} if chapter is None else {"chapter__number": chapter}
    visible, hidden = comments.visible().filter(**only), comments.ahead().filter(**only)
    return {
        "count": visible.count(),
        "hidden": hidden.count(),
        "items": comments.load(visible[window.rows]),
    }


@router.post("/books/{sku}/comments", response={201: CommentOut})
def post_comment(request: TokenRequest, sku: str, body: CommentIn) -> Status[Comment]:
    access, draft = access_to(sku, request.auth), Draft(body.text, body.key)
    chapter = access.chapter(body.chapter)
    comment = services.post_comment(request.auth, access, chapter, body.paragraph, draft, body.club)
    comment.text = comment.message.text
    return Status(201, comment)


@router.delete("/comments/{int:pk}", response={204: None})
def delete_comment(request: TokenRequest, pk: Number) -> Status[None]:
    """One's own, or any in a club that one moderates."""
    services.delete_comment(request.auth, pk)
    return NO_CONTENT
