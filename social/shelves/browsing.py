"""One member's shelves, as much of them as a viewer may see."""

import re
from dataclasses import dataclass

from django.db.models import Count, F, Prefetch, Q, QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from accounts.queries import active_member
from core.text import tidy
from shop.catalogue.models import Book
from social import graph
from social.shelves import audiences, visibility
from social.shelves.models import STANDARD, Entry, Shelf

SORTS = {
    "recent": (_("Recent"), F("changed_at").desc()),
    "title": (_("Title"), F("book__title").asc()),
    "author": (_("Author"), F("book__byline").asc()),
    "rating": (_("Rating"), F("rating").desc(nulls_last=True)),
    "finished": (_("Finished"), F("finished_on").desc(nulls_last=True)),
}
KEY = f"(?:{'|'.join(STANDARD)}|[0-9]{{1,18}})"
MAX_WORDS = 10


@dataclass(frozen=True)
class Tab:
    key: str  # One of `STANDARD`, or the id of one of the member's own shelves.
    name: str
    count: int
    audience: str | None  # Only its owner is told.


def owner_for(viewer: Member | None, username: str) -> Member:
    owner = active_member(username)
    if viewer and viewer != owner and graph.is_blocked(viewer, owner):
        raise Http404(_("There is no member called %(username)s.") % {"username": username})
    return owner


def book_for(member: Member, sku: str) -> Book:
    """A listed book, or one that the member shelved before it was unlisted."""
    book = get_object_or_404(Book, sku=sku)
    if not book.is_listed and not member.entries.filter(book=book).exists():
        raise Http404(_("There is no such book."))
    return book


def standard_tabs(owner: Member, viewer: Member | None) -> list[Tab]:
    counts = _shown(owner, viewer).aggregate(
        **{key: Count("pk", filter=rule or None) for key, (_name, rule) in STANDARD.items()}
    )
    chosen = audiences.of_standard_shelves(owner) if owner == viewer else None
    return [
        Tab(key, str(name), counts[key], None if chosen is None else chosen[key])
        for key, (name, _rule) in STANDARD.items()
    ]


def own_tabs(owner: Member, viewer: Member | None) -> list[Tab]:
    """A shelf's name shows to others only through a book on it that they may see."""
    held = Entry.shelves.through.objects.filter(entry__in=_shown(owner, viewer))
    counts = dict(held.values_list("shelf").annotate(Count("pk")))
    is_own = owner == viewer
    return [
        Tab(str(shelf.pk), shelf.name, counts.get(shelf.pk, 0), shelf.audience if is_own else None)
        for shelf in owner.shelves.order_by("key")
        if shelf.pk in counts or is_own
    ]


def on_shelf(key: str) -> Q:
    if not re.fullmatch(KEY, key):
        raise Http404(_("There is no such shelf."))
    return STANDARD[key][1] if key in STANDARD else Q(shelves=int(key))


def entries(
    owner: Member, viewer: Member | None, shelf: str = "all", sort: str = "recent", words: str = ""
) -> QuerySet[Entry]:
    """`shelf` is the key of a `Tab`. Each of `words` is looked for in the title and the authors."""
    found = _shown(owner, viewer).filter(on_shelf(shelf))
    for word in tidy(words[:200]).split()[:MAX_WORDS]:
        found = found.filter(Q(book__title__icontains=word) | Q(book__byline__icontains=word))
    return _in_full(found).order_by(SORTS[sort][1], "-pk")


def latest_books(owner: Member, viewer: Member | None, count: int) -> list[Book]:
    found = _shown(owner, viewer).filter(book__is_listed=True).order_by("-changed_at", "-pk")
    return [entry.book for entry in found.select_related("book").defer("book__description")[:count]]


def _in_full(found: QuerySet[Entry]) -> QuerySet[Entry]:
    """Long texts stay out of the join, where they would make MySQL sort on disk."""
    shelves = Prefetch("shelves", Shelf.objects.order_by("key"))
    books = Prefetch("book", Book.objects.defer("description"))
    return found.prefetch_related(books, "review", shelves)


def _shown(owner: Member, viewer: Member | None) -> QuerySet[Entry]:
    return visibility.shown_to(viewer).filter(member=owner)
