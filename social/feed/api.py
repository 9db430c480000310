"""The API for the feed."""

from datetime import datetime
from typing import Annotated, Any

from ninja import Field, Schema
from pydantic import WithJsonSchema

from accounts.auth import ScopedRouter, TokenRequest
from core.api import matching
from social.feed.queries import CURSOR, Cursor, Story, feed_of
from social.graph.api import PersonOut
from social.reviews.api import ReviewOut
from social.shelves.api import BookEntryOut

router = ScopedRouter("social", tags=["shelves"])

Before = Annotated[str, WithJsonSchema(matching(f"{CURSOR}|"))]


class FeedBookOut(Schema):
    entry: BookEntryOut
    review: ReviewOut | None


class StoryOut(Schema):
    member: PersonOut
    at: datetime = Field(alias="cursor.at")
    count: int = Field(description="How many books they changed that day.")
    books: list[FeedBookOut]

    @staticmethod
    def resolve_books(story: Story) -> list[dict[str, Any]]:
        return [item._asdict() for item in story.items]


class FeedOut(Schema):
    items: list[StoryOut]
    next: str | None = Field(description="Send it as `before` for the next page.")


@router.get("/feed", response=FeedOut)
def get_feed(request: TokenRequest, before: Before = "") -> dict[str, Any]:
    """Newest first."""
    page = feed_of(request.auth, Cursor.parse(before) if before else None)
    return {"items": page.stories, "next": str(page.next) if page.next else None}
