"""Every write to a member's shelves and reviews. Each takes the member's lock first."""

import unicodedata
from collections.abc import Collection
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, TypedDict, Unpack

from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import daily_limits
from accounts.models import Member
from accounts.services import lock_members
from core.db import atomic_write
from core.errors import Conflict, Invalid
from core.text import caseless, encodable, tidy, tidy_lines
from shop.catalogue.models import Book
from shop.reader.models import Place
from social.shelves import audiences
from social.shelves.browsing import on_shelf
from social.shelves.models import (
    MAX_REVIEW,
    MAX_SHELF_NAME,
    STANDARD,
    Audience,
    Entry,
    Finish,
    Review,
    Shelf,
    Status,
    is_narrower,
    narrower_than,
    narrowest,
    wider_than,
)
from social.shelves.visibility import SAYS_SOMETHING

MAX_BOOKS = 20_000
MAX_SHELVES = 500
REVIEWS_A_DAY = 100
UNCONFIRMED_REVIEWS_A_DAY = 10
RATINGS = [Decimal(quarters) / 4 for quarters in range(1, 21)]
EARLIEST_FINISH = date(1900, 1, 1)


class Changes(TypedDict, total=False):
    """What is left out stays as it is."""

    status: str  # A `Status`, or "" for none.
    is_liked: bool
    rating: Decimal | None
    audience: str  # No wider than a shelf that holds the book.
    finished_on: date | None
    shelves: Collection[str]  # The names of all the member's own shelves that are to hold it.


@atomic_write
def change_entry(
    member: Member, book: Book, *, at: datetime | None = None, **changes: Unpack[Changes]
) -> Entry:
    """Makes the entry, and any shelf, that is missing. A repeat changes nothing, not even the time.

    `at` dates a change that was made elsewhere, so that an import stays out of today's feeds.
    Showing an entry to fewer people is no news either, so it keeps its date.
    """
    _check(changes)
    lock_members(member)
    entry = _entry(member, book)
    values: dict[str, Any] = {name: value for name, value in changes.items() if name != "shelves"}
    if "audience" in changes or changes.get("status", Status.READ) != Status.READ:
        values["offered_at"] = None
    if "audience" in changes:
        values["own_audience"] = changes["audience"]
    held = set(entry.shelves.all()) if entry.pk else set()
    shelves = _shelves_named(member, changes["shelves"]) if "shelves" in changes else held
    moves, shown_to = shelves != held, entry.audience
    differing = {name for name, new in values.items() if getattr(entry, name) != new}
    for name in differing:
        setattr(entry, name, values[name])
    entry.audience = narrowest(entry.audience, audiences.limit_of(entry, shelves).audience)
    is_widened = is_narrower(shown_to, than=entry.audience)
    says_more = bool(differing - {"audience", "own_audience", "offered_at"})
    is_news = not entry.pk or moves or is_widened or says_more
    if is_news:
        entry.changed_at = _not_after_now(at)
    if is_news or differing:
        entry.save()
    if moves:
        entry.shelves.set(shelves)
    return entry


@atomic_write
def mark(member: Member, book: Book, **changes: Unpack[Changes]) -> Entry | None:
    """`change_entry` as the member does it, here and now.

    A book they were reading is finished today, unless they take that back the same day.
    An entry that says nothing any more goes.
    """
    lock_members(member)
    if "status" in changes and "finished_on" not in changes:
        held, today = member.entries.filter(book=book), timezone.localdate()
        if changes["status"] == Status.READ:
            if held.filter(status=Status.READING).exists():
                changes["finished_on"] = today
        elif held.filter(status=Status.READ, finished_on=today).exists():
            changes["finished_on"] = None
    return _unless_blank(change_entry(member, book, **changes))


@atomic_write
def set_audience(
    member: Member, key: str, audience: str, *, every_book: bool = False, every_shelf: bool = False
) -> int:
    """For the shelf with that key, its books and its later ones. None of it is news.

    Gives the number of its books that stay more private: those that are so by themselves, unless
    `every_book`, and those on a more private shelf, unless `every_shelf` sets all shelves alike.
    """
    _check({"audience": audience})
    lock_members(member)
    held = member.entries.filter(on_shelf(key))
    before = _store_audience(member, key, audience)
    if every_shelf:
        member.shelves.update(audience=audience)
        member.standard_shelves.exclude(key=key).delete()
    if key == "all":  # With the imported rows that are yet to be shelved.
        too_wide = Audience.values if every_book else wider_than(audience)
        member.library_rows.filter(audience__in=too_wide).update(audience=audience)
    if every_book:
        held.update(audience=audience, own_audience=Audience.EVERYONE, offered_at=None)
    else:
        # A book that was more private than the shelf is not opened with it.
        following = held.filter(audience__in=[before, *wider_than(narrowest(before, audience))])
        following.update(audience=audience, offered_at=None)
    audiences.narrow(member, held)
    return held.filter(audience__in=narrower_than(audience)).count()


@atomic_write
def remove_entry(member: Member, book: Book) -> None:
    """With its rating and review."""
    lock_members(member)
    member.entries.filter(book=book).delete()
    # A finish that is still on its way here must not bring the entry back.
    if Place.objects.filter(member=member, book=book, finished_at__isnull=False).exists():
        Finish.objects.get_or_create(member=member, book=book)


@atomic_write
def write_review(
    member: Member,
    book: Book,
    text: str,
    *,
    has_spoilers: bool | None = None,
    at: datetime | None = None,
) -> Review:
    """Writes or rewrites the member's one review of the book. It keeps its likes and its date.

    `has_spoilers` stays as it is if left out. `at` dates a review that was written elsewhere,
    which the daily limit does not refuse.
    """
    text = review_text(text)
    if not text:
        raise Invalid(_("A review needs some text."))
    lock_members(member)
    entry, moment = _entry(member, book), _not_after_now(at)
    review = Review.objects.filter(entry=entry).first() if entry.pk else None
    if has_spoilers is None:
        has_spoilers = bool(review and review.has_spoilers)
    if review and (review.text, review.has_spoilers) == (text, has_spoilers):
        return review
    if not (review or at):
        _check_review_allowance(member)
    entry.audience = narrowest(entry.audience, audiences.of_standard_shelves(member)["reviewed"])
    entry.changed_at = max(entry.changed_at, moment) if entry.pk else moment
    entry.save()
    review = review or Review(entry=entry, book=book, written_at=moment)
    review.text, review.has_spoilers = text, has_spoilers
    review.save()
    return review


@atomic_write
def delete_review(member: Member, book: Book) -> None:
    """The entry keeps its date: a removal, least of all a moderator's, is no news for feeds."""
    lock_members(member)
    if entry := member.entries.filter(book=book, review__isnull=False).first():
        Review.objects.filter(entry=entry).delete()
        _unless_blank(entry)


@atomic_write
def make_shelf(member: Member, name: str, audience: str = Audience.EVERYONE) -> Shelf:
    """Gives the shelf of that name, if the member has one already. That is never opened wider."""
    _check({"audience": audience})
    lock_members(member)
    shelf = _shelves_named(member, [name]).pop()
    if is_narrower(audience, than=shelf.audience):
        set_audience(member, str(shelf.pk), audience)
        shelf.audience = audience
    return shelf


@atomic_write
def rename_shelf(shelf: Shelf, name: str) -> None:
    key, name = shelf_name(name)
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


def shelf_name(written: str) -> tuple[str, str]:
    """The key that a name's spellings share, and the name as it is shown."""
    name = tidy(encodable(written[: MAX_SHELF_NAME * 10]))
    key = caseless(name)
    if not key:
        raise Invalid(_("A shelf needs a name."))
    if len(name) > MAX_SHELF_NAME or len(key) > MAX_SHELF_NAME * 2:
        raise Invalid(_("A shelf’s name holds at most %d characters.") % MAX_SHELF_NAME)
    return key, name


def review_text(written: str) -> str:
    """As it is stored: plain text, with its line breaks."""
    if len(written) <= MAX_REVIEW * 2:  # A browser sends two characters for a line break.
        written = unicodedata.normalize("NFC", tidy_lines(encodable(written)))
    if len(written) > MAX_REVIEW:
        raise Invalid(_("A review holds at most %d characters.") % MAX_REVIEW)
    return written


def _check(changes: Changes) -> None:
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


def _check_review_allowance(member: Member) -> None:
    limit, rule = REVIEWS_A_DAY, _("You can write %(limit)d reviews a day.")
    if not member.is_confirmed:
        limit = UNCONFIRMED_REVIEWS_A_DAY
        rule = _("Until your email address is confirmed, you can write %(limit)d reviews a day.")
    recent = member.entries.filter(review__written_at__gt=timezone.now() - daily_limits.DAY)
    written = list(recent.values_list("review__written_at", flat=True))
    daily_limits.check_daily_limit(written, wanted=1, limit=limit, rule=rule % {"limit": limit})


def _store_audience(member: Member, key: str, audience: str) -> str:
    """Gives the one that the shelf had."""
    if key not in STANDARD:
        shelf = get_object_or_404(member.shelves, pk=key)
        member.shelves.filter(pk=key).update(audience=audience)
        return shelf.audience
    before = audiences.of_standard_shelves(member)[key]
    member.standard_shelves.filter(key=key).delete()
    if audience != Audience.EVERYONE:
        member.standard_shelves.create(key=key, audience=audience)
    return before


def _not_after_now(at: datetime | None) -> datetime:
    now = timezone.now()
    return min(at or now, now)


def _entry(member: Member, book: Book) -> Entry:
    """Not yet saved, if it is new."""
    if entry := member.entries.filter(book=book).first():
        return entry
    if member.entries.count() >= MAX_BOOKS:
        raise Conflict(_("Your shelves hold at most %d books.") % MAX_BOOKS)
    return Entry(member=member, book=book, audience=audiences.of_new_books(member))


def _unless_blank(entry: Entry) -> Entry | None:
    """A narrower audience is worth keeping: the member's next click must not be public."""
    is_hidden = is_narrower(entry.audience, than=audiences.of_new_books(entry.member))
    if is_hidden or Entry.objects.filter(SAYS_SOMETHING, pk=entry.pk):
        return entry
    remove_entry(entry.member, entry.book)
    return None


def _shelves_named(member: Member, written: Collection[str]) -> set[Shelf]:
    too_many = Conflict(_("You can have at most %d shelves.") % MAX_SHELVES)
    if len(written) > MAX_SHELVES:
        raise too_many
    names = dict(reversed([shelf_name(name) for name in written]))
    found = {shelf.key: shelf for shelf in member.shelves.filter(key__in=names)}
    missing = [key for key in names if key not in found]
    if missing and member.shelves.count() + len(missing) > MAX_SHELVES:
        raise too_many
    return {*found.values(), *(member.shelves.create(key=key, name=names[key]) for key in missing)}
