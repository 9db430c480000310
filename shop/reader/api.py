"""The API of chapters, places, the library and downloads."""

from datetime import datetime
from functools import partial
from typing import Any

from django.http import FileResponse, Http404, HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _
from ninja import Field, Query, Schema, Status

from accounts.auth import ScopedRouter, TokenRequest, viewer_of
from accounts.models import Member
from core.api import NO_CONTENT, Flag, Integer, Page, PageWithCount, Timestamp, Window
from core.errors import Forbidden
from shop.catalogue.queries import listed_book
from shop.chapters.models import Chapter
from shop.reader import queries, services
from shop.reader.queries import Access, LibraryItem, access_to
from shop.reader.search import search_book
from shop.storefront.queries import site_url

router = ScopedRouter("shop", tags=["reading"])

FILES = {kind: {"schema": {"format": "binary"}} for kind in services.CONTENT_TYPES.values()}


class ChapterOut(Schema):
    number: int
    title: str
    words: int
    free: bool
    published_at: datetime | None


class TextOut(ChapterOut):
    url: str
    paragraphs: int
    html: str


class PlaceIn(Schema):
    chapter: Integer
    paragraph: Integer = 1
    ended: Flag = False
    read_at: Timestamp | None = None


class ReadingPlaceOut(Schema):
    chapter: int
    paragraph: int
    percent: int
    read_at: datetime
    finished_at: datetime | None


class PassageOut(Schema):
    chapter: int = Field(alias="chapter.number")
    title: str = Field(alias="chapter.title")
    paragraph: int
    text: str


class ReachIn(Schema):
    chapter: Integer | None = Field(description="The last that is read to its end, or null.")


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


@router.get("/books/{sku}/chapters", response=Page[ChapterOut], auth=router.token_optional)
def list_chapters(request: HttpRequest, sku: str) -> dict[str, Any]:
    """Every published chapter, paid ones too, in reading order."""
    try:
        access = access_to(sku, viewer_of(request))
    except Http404:
        listed_book(sku)
        return {"items": []}
    return {"items": list(map(_chapter_out, access.listed_chapters().without_text()))}


@router.get("/books/{sku}/chapters/{int:number}", response=TextOut, auth=router.token_optional)
def get_chapter(request: HttpRequest, sku: str, number: int) -> dict[str, Any]:
    """URLs in `html` are relative to `url`. A paid chapter needs its buyer's token."""
    access = access_to(sku, viewer_of(request))
    chapter = access.chapter(number)
    if not access.may_read(chapter):
        raise Forbidden(_("This chapter is for those who have bought the e-book."))
    url = site_url(request, chapter.get_absolute_url())
    return _chapter_out(chapter) | {
        "url": url,
        "paragraphs": chapter.paragraphs,
        "html": chapter.html,
    }


@router.get("/books/{sku}/search", response=Page[PassageOut], auth=router.token_optional)
def search_in_book(request: HttpRequest, sku: str, q: str, window: Query[Window]) -> dict[str, Any]:
    """The paragraphs with this phrase, in the chapters that the caller may read."""
    access, address = access_to(sku, viewer_of(request)), request.META.get("REMOTE_ADDR", "")
    return {"items": search_book(access, q, window.rows, address)}


@router.put("/books/{sku}/furthest", response={204: None})
def put_furthest(request: TokenRequest, sku: str, body: ReachIn) -> Status[None]:
    """For someone who reads on paper. It decides which comments they see."""
    access = access_to(sku, request.auth)
    services.set_reach(access, None if body.chapter is None else access.chapter(body.chapter))
    return NO_CONTENT


@router.get("/books/{sku}/place", response=ReadingPlaceOut)
def get_place(request: TokenRequest, sku: str) -> dict[str, Any]:
    return _place_out(access_to(sku, request.auth), request.auth)


@router.put("/books/{sku}/place", response=ReadingPlaceOut)
def put_place(request: TokenRequest, sku: str, body: PlaceIn) -> dict[str, Any]:
    """409 if `read_at` is before that of the place already saved."""
    access = access_to(sku, request.auth)
    update = services.PlaceUpdate(body.paragraph, body.ended, body.read_at)
    services.save_place(access, access.chapter(body.chapter), update)
    return _place_out(access, request.auth)


@router.delete("/books/{sku}/place", response={204: None})
def delete_place(request: TokenRequest, sku: str) -> Status[None]:
    services.forget_place(request.auth, sku)
    return NO_CONTENT


@router.get("/library", response=PageWithCount[HoldingOut])
def list_library(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    rows = queries.library_rows(request.auth)
    page = queries.library_items(request.auth, rows[window.rows])
    return {"count": len(rows), "items": [_library_item_out(request, item) for item in page]}


@router.get(
    "/library/{sku}/download",
    url_name="download_ebook",
    openapi_extra={"responses": {200: {"content": FILES}, 409: {}}},
)
def download_ebook(request: TokenRequest, sku: str, original: bool = False) -> FileResponse:
    return services.download_ebook(request.auth, sku, original=original)


def _chapter_out(chapter: Chapter) -> dict[str, Any]:
    return {
        "number": chapter.number,
        "title": chapter.title,
        "words": chapter.words,
        "free": chapter.is_free,
        "published_at": chapter.publish_at,
    }


def _place_out(access: Access, member: Member) -> dict[str, Any]:
    place = queries.places_by_book(member, [access.manuscript.pk]).get(access.manuscript.pk)
    position = queries.locate_place(access, place) if place else None
    if place is None or position is None:
        raise Http404(_("You have no place in this book."))
    return {
        "chapter": position.chapter.number,
        "paragraph": position.paragraph,
        "percent": place.percent,
        "read_at": place.read_at,
        "finished_at": place.finished_at,
    }


def _library_item_out(request: TokenRequest, item: LibraryItem) -> dict[str, Any]:
    copy, book, place = item.copy, item.copy.book, item.place
    full_url = partial(site_url, request)
    download = full_url(reverse("api:download_ebook", args=[book.sku]))
    files = [(copy.kind, download), (copy.original_kind, f"{download}?original=true")]
    return {
        "sku": book.sku,
        "title": book.title,
        "byline": book.byline,
        "cover": full_url(book.cover_picture.url) if book.cover_picture else None,
        "bought": item.is_bought,
        "chapters": copy.published,
        "percent": place.percent if place else None,
        "read_at": place.read_at if place else None,
        "read_url": full_url(reverse("shop:read", args=[book.sku])) if copy.published else None,
        "downloads": [{"kind": k, "url": url} for k, url in files if k and item.is_bought],
    }
