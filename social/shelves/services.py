"""The writes to a member's shelves. Each takes the member's lock first."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, TypedDict, Unpack

from django.db.models import Q, QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.services import lock_members
from core.cache.topics import READERS, of_book
from core.cache.writes import expiring_only
from core.db import atomic_write
from core.errors import Conflict, Invalid
from core.text import caseless, encodable, tidy
from shop.catalogue.models import Book
from shop.reader.models import Place
from social.shelves import queries
from social.shelves.models import (
    MAX_SHELF_NAME,
    STANDARD_SHELVES,
    Audience,
    Entry,
    Finish,
    Shelf,
    ShelfItem,
    Status,
    is_narrower,
    narrower_than,
    narrowest,
    wider_than,
)

MAX_BOOKS = 20_000
MAX_SHELVES = 500
RATINGS = [Decimal(quarters) / 4 for quarters in range(1, 21)]
EARLIEST_FINISH = date(1900, 1, 1)


class EntryChanges(TypedDict, total=False):
    """What is left out stays as it is."""

    status: str  # A `Status`, or "" for none.
    is_liked: bool
    rating: Decimal | None
    audience: str  # No wider than a shelf that holds the book.
    finished_on: date | None
    shelves: Collection[str]  # The names of all the member's own shelves that are to hold it.


# Entries


@atomic_write
def change_entry(
    member: Member, book: Book, *, at: datetime | None = None, **changes: Unpack[EntryChanges]
) -> Entry:
    """Creates the entry and its shelves if need be. A repeat changes nothing, not even the time.

    `at` dates a change that was made elsewhere, so that an import stays out of today's feeds.
    Making an entry more private keeps its date, so that it stays out of them too.
    """
    _check(changes)
    lock_members(member)
    entry = entry_or_new(member, book)
    values: dict[str, Any] = {name: value for name, value in changes.items() if name != "shelves"}
    if "audience" in changes or changes.get("status", Status.READ) != Status.READ:
        values["offered_at"] = None
    if "audience" in changes:
        values["own_audience"] = changes["audience"]
    held = set(entry.shelves.all()) if entry.pk else set()
    shelves = _shelves_named(member, changes["shelves"]) if "shelves" in changes else held
    is_moved, shown_to = shelves != held, entry.audience
    differing = {name for name, new in values.items() if getattr(entry, name) != new}
    for name in differing:
        setattr(entry, name, values[name])
    entry.audience = narrowest(entry.audience, queries.narrowest_shelf(entry, shelves)[1])
    is_widened = is_narrower(shown_to, than=entry.audience)
    # Taking something back is no news.
    added = {name for name in differing if values[name]} - {"audience", "own_audience"}
    is_news = not entry.pk or is_widened or bool(added or shelves - held)
    if is_news:
        entry.changed_at = not_after_now(at)
    with _changing(member, book):
        if is_news or differing:
            entry.save()
        if is_moved:
            entry.shelves.set(shelves)
    return entry


@atomic_write
def mark_book(member: Member, book: Book, **changes: Unpack[EntryChanges]) -> Entry | None:
    """`change_entry`, for a change that the member makes on a page or through the API.

    A book they were reading is finished today, unless they take that back the same day.
    An entry that is left blank is removed, and None is returned.
    """
    lock_members(member)
    if "status" in changes and "finished_on" not in changes:
        held, today = member.entries.filter(book=book), timezone.localdate()
        if changes["status"] == Status.READ:
            if held.filter(status=Status.READING).exists():
                changes["finished_on"] = today
        elif held.filter(status=Status.READ, finished_on=today).exists():
            changes["finished_on"] = None
    return remove_if_blank(change_entry(member, book, **changes))


@atomic_write
def remove_entry(member: Member, book: Book) -> None:
    """With its rating and review."""
    lock_members(member)
    with _changing(member, book):
        member.entries.filter(book=book).delete()
    # A pending `shelve_finished` must not bring the entry back.
    if Place.objects.filter(member=member, book=book, finished_at__isnull=False).exists():
        Finish.objects.get_or_create(member=member, book=book)


@atomic_write
def shelve_finished(finished: Place) -> None:
    """Marks a book finished in the reader as read: once, and never over a later choice."""
    member = finished.member
    lock_members(member)
    place = Place.objects.filter(pk=finished.pk).select_related("book").first()
    if place is None or place.finished_at is None:
        return
    if not Finish.objects.get_or_create(member=member, book=place.book)[1]:
        return
    entry = member.entries.filter(book=place.book).first()
    if entry and entry.status == Status.READ:
        return
    if entry and entry.status and entry.changed_at > place.finished_at:
        return
    changes = EntryChanges(status=Status.READ, finished_on=timezone.localdate(place.finished_at))
    if entry:
        change_entry(member, place.book, **changes)
        return
    changes["audience"] = Audience.ONLY_ME
    try:
        entry = change_entry(member, place.book, **changes)
    except Conflict:  # Their shelves are full.
        return
    chosen = queries.standard_audiences(member)
    if Audience.ONLY_ME not in (chosen["all"], chosen[Status.READ]):
        Entry.objects.filter(pk=entry.pk).update(offered_at=timezone.now())


def _changing(member: Member, book: Book) -> AbstractContextManager[None]:
    """Only the book's page shows a member's entry, but the shop's lists show on others too."""
    return expiring_only(READERS if member.is_staff else of_book(book.sku))


def entry_or_new(member: Member, book: Book) -> Entry:
    """The member's entry for the book, or a new one that is not saved yet."""
    if entry := member.entries.filter(book=book).first():
        return entry
    if member.entries.count() >= MAX_BOOKS:
        raise Conflict(_("Your shelves hold at most %d books.") % MAX_BOOKS)
    return Entry(member=member, book=book, audience=queries.default_audience(member))


def remove_if_blank(entry: Entry) -> Entry | None:
    """A blank entry with a narrower audience stays, so that the next click is not public."""
    is_hidden = is_narrower(entry.audience, than=queries.default_audience(entry.member))
    if is_hidden or Entry.objects.filter(queries.NOT_BLANK, pk=entry.pk):
        return entry
    remove_entry(entry.member, entry.book)
    return None


def not_after_now(at: datetime | None) -> datetime:
    now = timezone.now()
    return min(at or now, now)


def _check(changes: EntryChanges) -> None:
    if changes.get("status", "") not in ("", *Status.values):
        raise Invalid(_("A status is one of: %s.") % ", ".join(Status.values))
    if changes.get("audience", Audience.EVERYONE) not in Audience.values:
        raise Invalid(_("An audience is one of: %s.") % ", ".join(Audience.values))
    if changes.get("rating") not in (None, *RATINGS):
        raise Invalid(_("A rating goes from 0.25 to 5 stars, in quarters."))
    # Tomorrow has begun for members east of the shop.
    latest = timezone.localdate() + timedelta(days=1)
    if (day := changes.get("finished_on")) and not EARLIEST_FINISH <= day <= latest:
        raise Invalid(_("The day you finished lies between 1900 and today."))


# Shelves


@atomic_write
def create_shelf(member: Member, name: str, audience: str = Audience.EVERYONE) -> Shelf:
    """Returns the existing shelf of that name, if any. Its audience is never widened."""
    _check({"audience": audience})
    lock_members(member)
    shelf = _shelves_named(member, [name]).pop()
    if is_narrower(audience, than=shelf.audience):
        set_shelf_audience(member, str(shelf.pk), audience)
        shelf.audience = audience
    return shelf


@atomic_write
def rename_shelf(shelf: Shelf, name: str) -> None:
    key, name = clean_shelf_name(name)
    lock_members(shelf.member)
    if Shelf.objects.filter(member=shelf.member, key=key).exclude(pk=shelf.pk).exists():
        raise Conflict(_("You already have a shelf called “%(name)s”.") % {"name": name})
    Shelf.objects.filter(pk=shelf.pk).update(key=key, name=name)
    shelf.key, shelf.name = key, name


@atomic_write
def delete_shelf(shelf: Shelf) -> None:
    """Its books stay in the member's library, as private as they are."""
    lock_members(shelf.member)
    Shelf.objects.filter(pk=shelf.pk).delete()


def clean_shelf_name(written: str) -> tuple[str, str]:
    """The key that a name's spellings share, and the name as it is shown."""
    name = tidy(encodable(written[: MAX_SHELF_NAME * 10]))
    key = caseless(name)
    if not key:
        raise Invalid(_("A shelf needs a name."))
    if len(name) > MAX_SHELF_NAME or len(key) > MAX_SHELF_NAME * 2:
        raise Invalid(_("A shelf’s name holds at most %d characters.") % MAX_SHELF_NAME)
    return key, name


def _shelves_named(member: Member, written: Collection[str]) -> set[Shelf]:
    too_many = Conflict(_("You can have at most %d shelves.") % MAX_SHELVES)
    if len(written) > MAX_SHELVES:
        raise too_many
    names = dict(reversed([clean_shelf_name(name) for name in written]))
    found = {shelf.key: shelf for shelf in member.shelves.filter(key__in=names)}
    missing = [key for key in names if key not in found]
    if missing and member.shelves.count() + len(missing) > MAX_SHELVES:
        raise too_many
    return {*found.values(), *(member.shelves.create(key=key, name=names[key]) for key in missing)}


@atomic_write
def set_shelf_audience(
    member: Member, key: str, audience: str, *, every_book: bool = False, every_shelf: bool = False
) -> int:
    """Sets who sees a shelf, its books, and those added later. Nothing of this shows in feeds.

    Returns how many of its books stay more private: those hidden one by one, unless `every_book`,
    and those on a more private shelf, unless `every_shelf` gives all shelves this audience.
    """
    _check({"audience": audience})
    lock_members(member)
    held = member.entries.filter(queries.on_shelf(key))
    before = _store_audience(member, key, audience)
    if every_shelf:
        member.shelves.update(audience=audience)
        member.standard_shelves.exclude(key=key).delete()
    if key == "all":  # Includes the imported rows that are not shelved yet.
        too_wide = Audience.values if every_book else wider_than(audience)
        member.library_rows.filter(audience__in=too_wide).update(audience=audience)
    if every_book:
        held.update(audience=audience, own_audience=Audience.EVERYONE, offered_at=None)
    else:
        # A book that was more private than the shelf is not opened with it.
        following = held.filter(audience__in=[before, *wider_than(narrowest(before, audience))])
        following.update(audience=audience, offered_at=None)
    limit_audiences(member, held)
    return held.filter(audience__in=narrower_than(audience)).count()


def _store_audience(member: Member, key: str, audience: str) -> str:
    """Returns the audience that the shelf had."""
    if key not in STANDARD_SHELVES:
        shelf = get_object_or_404(member.shelves, pk=key)
        member.shelves.filter(pk=key).update(audience=audience)
        return shelf.audience
    before = queries.standard_audiences(member)[key]
    member.standard_shelves.filter(key=key).delete()
    if audience != Audience.EVERYONE:
        member.standard_shelves.create(key=key, audience=audience)
    return before


def limit_audiences(member: Member, entries: QuerySet[Entry]) -> None:
    """Narrows these entries to the audiences of their shelves, and to `own_audience`."""
    standard = queries.standard_audiences(member)
    for audience in (Audience.FOLLOWERS, Audience.ONLY_ME):
        shelved = ShelfItem.objects.filter(shelf__member=member, shelf__audience=audience)
        is_limited = Q(own_audience=audience) | Q(pk__in=shelved.values("entry"))
        for key in standard.keys() - {"all"}:
            if standard[key] == audience:
                is_limited |= STANDARD_SHELVES[key][1]
        entries.filter(is_limited, audience__in=wider_than(audience)).update(audience=audience)
