"""What people are told of a club. Keys are chosen so that doing and undoing cannot pester them."""

from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from messenger import sending
from messenger.clubs.models import Club
from messenger.models import Seat
from messenger.notices.notifying import named, notify


def everyone(club: Club, moderator: Member, what: str) -> None:
    """One line among the posts, which costs the same for a club of any size."""
    sending.post_event(club.conversation, moderator, what)


def invited(club: Club, member: Member, inviter: Member) -> None:
    text = _("%(member)s invited you to the club “%(club)s”.") % {"member": inviter, "club": club}
    _tell(club, member, f"invited {timezone.localdate():%Y-%m}", text, about=inviter)


def request_waiting(club: Club, moderator: Member, asker: Member) -> None:
    who = asker if asker.is_confirmed else named(asker)
    text = _("%(member)s asks to join “%(club)s”.") % {"member": who, "club": club}
    url = reverse("messenger:club_people", args=[club.pk, "asked"])
    _tell(club, moderator, f"asked {asker.pk} {timezone.localdate():%Y-%m}", text, url, about=asker)


def accepted(club: Club, seat: Seat) -> None:
    text = _("You are now a member of “%(club)s”.") % {"club": club}
    _tell(club, seat.member, f"accepted {seat.pk}", text, club.conversation.get_absolute_url())


def made_moderator(club: Club, member: Member) -> None:
    text = _("You are now a moderator of “%(club)s”.") % {"club": club}
    _tell(club, member, f"appointed {timezone.localdate()}", text)


def dismissed(club: Club, member: Member) -> None:
    text = _("You are no longer a moderator of “%(club)s”.") % {"club": club}
    _tell(club, member, f"dismissed {timezone.localdate()}", text)


def removed(club: Club, seat: Seat) -> None:
    text = _("A moderator removed you from “%(club)s”.") % {"club": club}
    _tell(club, seat.member, f"removed {seat.pk}", text)


def closed(club: Club, member: Member) -> None:
    text = _("The club “%(club)s” has closed.") % {"club": club}
    _tell(club, member, "closed", text, reverse("messenger:clubs"))


def _tell(
    club: Club, member: Member, key: str, text: str, url: str = "", about: Member | None = None
) -> None:
    url = url or club.get_absolute_url()
    notify(member, kind="club", key=f"{club.pk} {key}", text=text, url=url, about=about)
