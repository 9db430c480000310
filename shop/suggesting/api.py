from datetime import datetime
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.cache import add_never_cache_headers
from ninja import Schema, Status

from accounts.requests import ScopedRouter, TokenRequest, viewer_of
from core.api import NO_CONTENT
from shop.suggesting import history
from shop.suggesting.suggestions import Source, suggest

router = ScopedRouter("shop", tags=["catalogue"], is_public=True)


class CompletionOut(Schema):
    text: str
    source: Source


class CompletionList(Schema):
    items: list[CompletionOut]


class SearchOut(Schema):
    text: str
    searched_at: datetime


class SearchList(Schema):
    items: list[SearchOut]


@router.get("/suggest", response=CompletionList)
def list_suggestions(request: HttpRequest, q: str = "") -> HttpResponse:
    """With a token, that member's own searches come first."""
    offer = suggest(q, viewer_of(request))
    # Written directly, since checking each item against the schema would slow every keystroke.
    items = [suggestion._asdict() for suggestion in offer.suggestions]
    return JsonResponse({"items": items}, headers={"Cache-Control": "private, no-store"})


@router.get("/search-history", response=SearchList, auth=router.token_required)
def list_searches(request: TokenRequest, response: HttpResponse) -> dict[str, Any]:
    """Your latest searches that found something, newest first."""
    add_never_cache_headers(response)
    return {"items": history.of(request.auth)}


@router.delete("/search-history", response={204: None}, auth=router.token_required)
def clear_searches(request: TokenRequest, text: str | None = None) -> Status[None]:
    """Forgets them all, or only `text`."""
    history.clear(request.auth, text)
    return NO_CONTENT
