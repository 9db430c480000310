"""The API for shelves and their entries."""

from datetime import date, datetime
from decimal import Decimal
from typing import Any, Literal

from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from ninja import Field, Query, Schema, Status

from accounts.auth import ScopedRouter, TokenRequest, viewer_of
from core.api import NO_CONTENT, Flag, IsoDate, Page, PageWithCount, Window
from shop.catalogue.models import Book
from shop.catalogue.queries import books_by_sku
from social.graph.queries import visible_member
from social.shelves import queries, services
from social.shelves.models import MAX_SHELF_NAME, Audience, Entry, Shelf

router = ScopedRouter("social", tags=["shelves"])


class EntryIn(Schema):
    """What is left out stays as it is."""

    status: Literal["want-to-read", "reading", "read", ""] = ""
    is_liked: Flag = False
    rating: Decimal | None = Field(None, description="From 0.25 to 5, in quarters.")
    audience: Audience = Field(
        Audience.EVERYONE, description="It stays within that of each shelf that holds the book."
    )
    finished_on: IsoDate | None = None
    shelves: list[str] = Field([], description="Your own, by name. Missing ones are made.")


class BookEntryOut(Schema):
    sku: str = Field(alias="book.sku")
    title: str = Field(alias="book.title")
    status: str
    is_liked: bool
    rating: float | None
    finished_on: date | None
    changed_at: datetime


class EntryOut(BookEntryOut):
    audience: str
    shelves: list[str]
    review_id: int | None = Field(None, alias="review.pk")

    @staticmethod
    def resolve_shelves(entry: Entry) -> list[str]:
        return [shelf.name for shelf in entry.shelves.all()]


class Choice(Window):
    shelf: str = Field(
        "all",
        pattern=f"^{queries.SHELF_KEY}$",
        description="The `key` of one of the member's shelves.",
    )
    sort: Literal["recent", "title", "author", "rating", "finished"] = "recent"
    q: str = Field("", description="Words of the title or the authors.")


class AudienceIn(Schema):
    audience: Audience
    every_book: Flag = Field(
        True, description="With false, a book that is more private by itself stays so."
    )


class ShelfIn(Schema):
    name: str = Field(description=f"From 1 to {MAX_SHELF_NAME} characters.")


class NewShelfIn(ShelfIn):
    audience: Audience = Audience.EVERYONE


class ShelfOut(Schema):
    key: str
    name: str
    count: int
    audience: str | None = Field(description="Null on someone else's shelves.")


@router.get("/people/{username}/shelves", response=Page[ShelfOut], auth=router.token_optional)
def list_shelves(request: HttpRequest, username: str) -> dict[str, Any]:
    viewer = viewer_of(request)
    owner = visible_member(viewer, username)
    return {"items": [*queries.standard_tabs(owner, viewer), *queries.own_tabs(owner, viewer)]}


@router.get(
    "/people/{username}/books", response=PageWithCount[EntryOut], auth=router.token_optional
)
def list_entries(request: HttpRequest, username: str, choice: Query[Choice]) -> dict[str, Any]:
    viewer = viewer_of(request)
    owner = visible_member(viewer, username)
    found = queries.shelf_entries(owner, viewer, choice.shelf, choice.sort, choice.q)
    return {"count": found.count(), "items": list(found[choice.rows])}


@router.get("/books/{sku}/entry", response=EntryOut)
def get_entry(request: TokenRequest, sku: str) -> Entry:
    if entry := request.auth.entries.filter(
        book__in=books_by_sku(Book.objects.all(), [sku]).values()
    ).first():
        return entry
    raise Http404(_("This book is not on your shelves."))


@router.patch("/books/{sku}/entry", response={200: EntryOut, 204: None})
def change_entry(request: TokenRequest, sku: str, body: EntryIn) -> Status[Any]:
    """Answers 204 if that leaves nothing of the entry."""
    book = queries.book_to_shelve(request.auth, sku)
    entry = services.mark_book(request.auth, book, **body.dict(exclude_unset=True))
    return Status(200, entry) if entry else NO_CONTENT


@router.delete("/books/{sku}/entry", response={204: None})
def remove_entry(request: TokenRequest, sku: str) -> Status[None]:
    """With its rating and review."""
    services.remove_entry(request.auth, queries.book_to_shelve(request.auth, sku))
    return NO_CONTENT


@router.post("/shelves", response={201: ShelfOut})
def make_shelf(request: TokenRequest, body: NewShelfIn) -> Status[queries.Tab]:
    """Gives your shelf of that name if you have one, and never opens it wider."""
    return Status(201, _tab(services.create_shelf(request.auth, body.name, body.audience)))


@router.patch("/shelves/{int:key}", response=ShelfOut)
def rename_shelf(request: TokenRequest, key: int, body: ShelfIn) -> queries.Tab:
    shelf = get_object_or_404(request.auth.shelves, pk=key)
    services.rename_shelf(shelf, body.name)
    return _tab(shelf)


@router.delete("/shelves/{int:key}", response={204: None})
def delete_shelf(request: TokenRequest, key: int) -> Status[None]:
    """Its books stay in your library."""
    services.delete_shelf(get_object_or_404(request.auth.shelves, pk=key))
    return NO_CONTENT


@router.put("/shelves/{key}/audience", response={204: None})
def set_audience(request: TokenRequest, key: str, body: AudienceIn) -> Status[None]:
    """Of the shelf, its books and its later ones. The key `all` is your whole library.

    A book that is also on a more private shelf stays as private as that.
    """
    services.set_shelf_audience(request.auth, key, body.audience, every_book=body.every_book)
    return NO_CONTENT


def _tab(shelf: Shelf) -> queries.Tab:
    return queries.Tab(str(shelf.pk), shelf.name, shelf.entries.count(), shelf.audience)
