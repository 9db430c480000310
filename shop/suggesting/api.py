from datetime import datetime
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils.cache import add_never_cache_headers
from ninja import Router, Schema, Status

from accounts.models import Member
from accounts.requests import TOKEN_OPTIONAL, TokenAuth, TokenRequest
from shop.suggesting import history
from shop.suggesting.suggestions import Source, suggest

router = Router(tags=["catalogue"], auth=TOKEN_OPTIONAL)


class SuggestionOut(Schema):
    text: str
    source: Source


class SuggestionList(Schema):
    items: list[SuggestionOut]


class SearchOut(Schema):
    text: str
    searched_at: datetime


class SearchList(Schema):
    items: list[SearchOut]


@router.get("/suggest", response=SuggestionList)
def list_suggestions(request: HttpRequest, response: HttpResponse, q: str = "") -> dict[str, Any]:
    """With a token, that member's own searches come first."""
    add_never_cache_headers(response)
    caller = getattr(request, "auth", None)
    return {"items": suggest(q, caller if isinstance(caller, Member) else None).suggestions}


@router.get("/search-history", response=SearchList, auth=TokenAuth())
def list_searches(request: TokenRequest, response: HttpResponse) -> dict[str, Any]:
    """Your latest searches that found something, newest first."""
    add_never_cache_headers(response)
    return {"items": history.of(request.auth)}


@router.delete("/search-history", response={204: None}, auth=TokenAuth())
def clear_searches(request: TokenRequest, text: str | None = None) -> Status[None]:
    """Forgets them all, or only `text`."""
    history.clear(request.auth, text)
    return Status(204, None)
