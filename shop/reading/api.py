from datetime import datetime
from typing import Any

from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from ninja import Schema, Status

from accounts.models import Member
from accounts.requests import ScopedRouter, TokenRequest, viewer_of
from core.api import NO_CONTENT, Flag, Integer, Timestamp
from core.errors import Forbidden
from shop.catalogue.models import Book
from shop.publishing.models import Chapter
from shop.reading import marking, places
from shop.reading.access import Access, access_to
from shop.storefront.links import site_address

router = ScopedRouter("shop", tags=["reading"])


class ChapterOut(Schema):
    number: int
    title: str
    words: int
    free: bool
    published_at: datetime | None


class ChaptersOut(Schema):
    items: list[ChapterOut]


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


def _described(chapter: Chapter) -> dict[str, Any]:
    return {
        "number": chapter.number,
        "title": chapter.title,
        "words": chapter.words,
        "free": chapter.is_free,
        "published_at": chapter.publish_at,
    }


@router.get("/books/{sku}/chapters", response=ChaptersOut, auth=router.token_optional)
def list_chapters(request: HttpRequest, sku: str) -> dict[str, Any]:
    """Every published chapter, paid ones too, in reading order."""
    try:
        access = access_to(sku, viewer_of(request))
    except Http404:
        get_object_or_404(Book.objects.listed(), sku=sku)
        return {"items": []}
    return {"items": list(map(_described, access.listed_chapters().without_text()))}


@router.get("/books/{sku}/chapters/{int:number}", response=TextOut, auth=router.token_optional)
def get_chapter(request: HttpRequest, sku: str, number: int) -> dict[str, Any]:
    """Addresses in `html` are relative to `url`. A paid chapter needs its buyer's token."""
    access = access_to(sku, viewer_of(request))
    chapter = access.chapter(number)
    if not access.may_read(chapter):
        raise Forbidden(_("This chapter is for those who have bought the e-book."))
    url = site_address(request, chapter.get_absolute_url())
    return _described(chapter) | {
        "url": url,
        "paragraphs": chapter.paragraphs,
        "html": chapter.html,
    }


@router.get("/books/{sku}/place", response=ReadingPlaceOut)
def get_place(request: TokenRequest, sku: str) -> dict[str, Any]:
    return _place(access_to(sku, request.auth), request.auth)


@router.put("/books/{sku}/place", response=ReadingPlaceOut)
def put_place(request: TokenRequest, sku: str, body: PlaceIn) -> dict[str, Any]:
    """409 if `read_at` is before that of the place already kept."""
    access = access_to(sku, request.auth)
    report = marking.Report(body.paragraph, body.ended, body.read_at)
    marking.keep_place(access, access.chapter(body.chapter), report)
    return _place(access, request.auth)


@router.delete("/books/{sku}/place", response={204: None})
def delete_place(request: TokenRequest, sku: str) -> Status[None]:
    marking.forget_place(request.auth, sku)
    return NO_CONTENT


def _place(access: Access, member: Member) -> dict[str, Any]:
    place = places.of(member, [access.edition.pk]).get(access.edition.pk)
    spot = places.locate(access, place) if place else None
    if place is None or spot is None:
        raise Http404(_("You have no place in this book."))
    return {
        "chapter": spot.chapter.number,
        "paragraph": spot.paragraph,
        "percent": place.percent,
        "read_at": place.read_at,
        "finished_at": place.finished_at,
    }
