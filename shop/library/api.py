from datetime import datetime
from functools import partial
from typing import Any

from django.http import FileResponse
from django.urls import reverse
from ninja import Field, Query, Schema

from accounts.requests import ScopedRouter, TokenRequest
from core.api import Window
from shop.library import downloads, holdings
from shop.storefront.links import site_address

router = ScopedRouter("shop", tags=["reading"])

FILES = {kind: {"schema": {"format": "binary"}} for kind in downloads.CONTENT_TYPES.values()}


class DownloadOut(Schema):
    kind: str = Field(description="EPUB or PDF.")
    url: str


class HoldingOut(Schema):
    sku: str
    title: str
    byline: str
    cover: str | None
    bought: bool
    chapters: int = Field(description="How many are published.")
    percent: int | None = Field(description="How much is read; null until the book is begun.")
    read_at: datetime | None
    read_url: str | None
    downloads: list[DownloadOut]


class Library(Schema):
    count: int
    items: list[HoldingOut]


@router.get("/library", response=Library)
def list_library(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    held = holdings.held_by(request.auth)
    page = holdings.described(request.auth, held[window.rows])
    return {"count": len(held), "items": [_item(request, holding) for holding in page]}


@router.get(
    "/library/{sku}/download",
    url_name="download_ebook",
    openapi_extra={"responses": {200: {"content": FILES}, 409: {}}},
)
def download_ebook(request: TokenRequest, sku: str, original: bool = False) -> FileResponse:
    return downloads.download(request.auth, sku, original=original)


def _item(request: TokenRequest, holding: holdings.Holding) -> dict[str, Any]:
    copy, book, place = holding.copy, holding.copy.book, holding.place
    address = partial(site_address, request)
    download = address(reverse("api:download_ebook", args=[book.sku]))
    files = [(copy.kind, download), (copy.original_kind, f"{download}?original=true")]
    return {
        "sku": book.sku,
        "title": book.title,
        "byline": book.byline,
        "cover": address(book.cover_picture.url) if book.cover_picture else None,
        "bought": holding.is_bought,
        "chapters": copy.published,
        "percent": place.percent if place else None,
        "read_at": place.read_at if place else None,
        "read_url": address(reverse("shop:read", args=[book.sku])) if copy.published else None,
        "downloads": [{"kind": k, "url": url} for k, url in files if k and holding.is_bought],
    }
