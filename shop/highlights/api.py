"""The API of one's own highlights."""

from datetime import datetime
from typing import Any

from ninja import Field, Query, Schema, Status

from accounts.auth import ScopedRouter, TokenRequest
from core.api import NO_CONTENT, Integer, PageWithCount, Window
from shop.highlights import queries, services
from shop.highlights.models import Highlight
from shop.reader.queries import access_to
from shop.storefront.queries import site_url

router = ScopedRouter("shop", tags=["reading"])


class NoteIn(Schema):
    note: str


class HighlightIn(Schema):
    chapter: Integer
    paragraph: Integer = Field(1, description="Where to look first for the text.")
    text: str = Field(description="The book’s own words. White space does not matter.")
    note: str = ""


class HighlightOut(Schema):
    id: int
    chapter: int | None = Field(None, alias="chapter.number")
    paragraph: int
    text: str
    note: str
    made_at: datetime


class SharedOut(Schema):
    url: str


@router.get("/books/{sku}/highlights", response=PageWithCount[HighlightOut])
def list_highlights(request: TokenRequest, sku: str, window: Query[Window]) -> dict[str, Any]:
    own = queries.highlights_in(request.auth, queries.book_for(request.auth, sku))
    return {"count": own.count(), "items": list(own[window.rows])}


@router.post("/books/{sku}/highlights", response={201: HighlightOut})
def add_highlight(request: TokenRequest, sku: str, body: HighlightIn) -> Status[Highlight]:
    """The same words again return the same highlight."""
    access, rest = access_to(sku, request.auth), body.dict(exclude={"chapter"})
    return Status(
        201, services.add_highlight(request.auth, access, access.chapter(body.chapter), **rest)
    )


@router.patch("/highlights/{int:pk}", response=HighlightOut)
def change_note(request: TokenRequest, pk: int, body: NoteIn) -> Highlight:
    return services.set_note(request.auth, pk, body.note)


@router.delete("/highlights/{int:pk}", response={204: None})
def delete_highlight(request: TokenRequest, pk: int) -> Status[None]:
    services.remove_highlight(request.auth, pk)
    return NO_CONTENT


@router.put("/highlights/{int:pk}/share", response=SharedOut)
def share_highlight(request: TokenRequest, pk: int) -> dict[str, str]:
    """Gives its words, without the note, a public page."""
    return {"url": site_url(request, services.share_highlight(request.auth, pk).get_absolute_url())}
