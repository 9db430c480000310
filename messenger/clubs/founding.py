"""Founding a club, and changing what it says of itself."""

from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.services import lock_members, require_confirmed
from core.db import atomic_write
from core.errors import Conflict, Invalid
from core.forms import name_within
from core.text import encodable, fold, tidy_lines
from messenger import sending
from messenger.clubs import roster, telling
from messenger.clubs.models import Club
from messenger.models import Conversation, Seat
from shop.models import Book

MAX_FOUNDED = 10
MAX_NAME = 100
MAX_DESCRIPTION = 2000


@atomic_write
def found(
    founder: Member, *, name: str, description: str = "", is_private: bool = False, book: str = ""
) -> Club:
    """`book` is a SKU. Founding the same club again gives the first one back."""
    require_confirmed(founder)
    lock_members(founder)
    name = _name(name)
    club = Club(
        founder=founder,
        description=_description(description),
        is_private=is_private,
        book=_book(book),
    )
    own = founder.founded_clubs.select_related("conversation")
    if namesake := next((other for other in own if other.name == name), None):
        if _settings(namesake) == _settings(club) and roster.seat_of(namesake, founder):
            return namesake
        raise Conflict(_("You have already founded a club of that name."))
    if len(own) >= MAX_FOUNDED:
        raise Conflict(_("A member can found at most %(limit)d clubs.") % {"limit": MAX_FOUNDED})
    club.conversation = Conversation.objects.create(kind=Conversation.Kind.CLUB, title=name)
    _save(club)
    roster.admit(club, founder, Seat.Role.MODERATOR)
    return club


def _settings(club: Club) -> tuple[str, bool, int | None]:
    return club.description, club.is_private, club.book_id


def edit(
    club: Club,
    by: Member,
    *,
    name: str | None = None,
    description: str | None = None,
    is_private: bool | None = None,
    book: str | None = None,
) -> None:
    """None leaves a field as it is. An empty `book` means that the club is between books."""
    require_confirmed(by)
    sending.count_message(by)
    _edit(club, by, name, description, is_private, book)


@atomic_write
def _edit(
    club: Club,
    by: Member,
    name: str | None,
    description: str | None,
    is_private: bool | None,
    book: str | None,
) -> None:
    roster.lock_as_moderator(club, by)
    if name is not None:
        club.conversation.title = _name(name)
        club.conversation.save(update_fields=["title"])
    if description is not None:
        club.description = _description(description)
    if is_private is not None and is_private != club.is_private:
        _set_private(club, by, is_private)
    if book is not None and (chosen := _book(book)) != club.book:
        club.book = chosen
        if chosen:
            telling.everyone(club, by, _("chose “%(book)s” to read next") % {"book": chosen})
    _save(club)


@atomic_write
def clear(club: Club) -> None:
    """For a caller that has authorised it. The members and their posts stay."""
    roster.lock(club)
    club.conversation.title = _("Book club %(number)s") % {"number": club.pk}
    club.conversation.save(update_fields=["title"])
    club.description = ""
    _save(club)


def _set_private(club: Club, by: Member, is_private: bool) -> None:
    club.is_private = is_private
    if is_private:
        club.conversation.messages.filter(seq__gte=club.history_from).update(was_public=True)
        telling.everyone(club, by, _("made the club private"))
    else:
        club.history_from = club.conversation.last_seq + 1
        telling.everyone(club, by, _("opened the club: anyone can read it from here on"))


def _save(club: Club) -> None:
    club.search_text = fold(f"{club.name} {club.description} {club.book or ''}")
    club.save()


def _name(typed: str) -> str:
    name = name_within(MAX_NAME, typed)
    if not any(letter.isprintable() for letter in fold(name)):
        raise Invalid(_("Give the club a name."))
    return name


def _description(typed: str) -> str:
    text = tidy_lines(encodable(typed))
    if len(text) > MAX_DESCRIPTION:
        raise Invalid(
            _("A description holds at most %(limit)d characters.") % {"limit": MAX_DESCRIPTION}
        )
    return text


def _book(sku: str) -> Book | None:
    book = Book.objects.listed().filter(sku=sku).first() if sku else None
    if sku and book is None:
        raise Invalid(_("The shop has no such book."))
    return book
