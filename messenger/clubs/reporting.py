"""A club's name and description, as something to report. Anyone can read them."""

from django.utils.translation import gettext_lazy as _

from accounts.moderation.kinds import Kind, Subject, pk_of, register_kind, versioned_key
from messenger.clubs import founding
from messenger.clubs.models import Club


def _clear(thing: str) -> None:
    if club := Club.objects.filter(pk=pk_of(thing)).first():
        founding.clear(club)


def _copy(club: Club) -> str:
    return "\n".join(filter(None, [club.name, club.description]))


def _read(thing: str) -> str:
    club = Club.objects.filter(pk=pk_of(thing)).first()
    return _copy(club) if club else ""


CLUB = register_kind(
    Kind(
        "club",
        _("Book club"),
        _("Clear the name and description"),
        _clear,
        _("a book club"),
        read=_read,
    )
)


def subject(club: Club) -> Subject:
    """It has no author: any moderator may have written it, and a private club's are not public."""
    copy = _copy(club)
    return Subject(CLUB, versioned_key(club.pk, copy), None, copy, club.get_absolute_url())
