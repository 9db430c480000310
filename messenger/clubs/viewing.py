"""A club as one person may see it. Pages and the API reach its people and posts only from here."""

from functools import cached_property

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from accounts.models import Member
from core.errors import Forbidden
from messenger import history
from messenger.clubs import directory, roster
from messenger.clubs.models import Standing
from messenger.models import Message, Seat
from social import graph


class Sight:
    def __init__(self, viewer: Member | None, pk: int) -> None:
        self.viewer = viewer
        self.club = directory.get(pk)
        self.seat = roster.seat_of(self.club, viewer) if viewer else None
        self.moderates = self.seat is not None and self.seat.role == Seat.Role.MODERATOR
        self.sees_inside = self.seat is not None or not self.club.is_private

    @cached_property
    def standing(self) -> Standing | None:
        """An invitation from across a block is none."""
        found = self.viewer and not self.seat and roster.standing_of(self.club, self.viewer)
        return found if found and found.inviter_id not in self._estranged else None

    @cached_property
    def is_host(self) -> bool:
        return self.moderates and roster.host(self.club) == self.viewer

    def members(self) -> QuerySet[Seat]:
        """Moderators see across blocks here, or blocking them would be a way to escape a ban."""
        self._require_inside()
        active = roster.everyone(self.club).filter(member__is_active=True)
        if self.moderates:
            return active
        shown = Q(member__is_confirmed=True)
        if self._first_seq > 1:  # Those who were in it while it was private, once they have posted.
            posted = Q(member__in=self._posts().values("sender"))
            shown &= Q(first_seq__gte=self._first_seq) | Q(role=Seat.Role.MODERATOR) | posted
        return active.filter(shown | Q(member=self.viewer)).exclude(member__in=self._estranged)

    def moderators(self) -> QuerySet[Seat]:
        return self.members().filter(role=Seat.Role.MODERATOR)

    def outsiders(self, kind: str) -> QuerySet[Standing]:
        """Those who have asked, are invited, or are banned."""
        self.require_moderator()
        found = self.club.standings.filter(kind=kind, member__is_active=True)
        if kind != Standing.Kind.BANNED:
            found = found.exclude(member__in=self._estranged)
        return found.select_related("member").order_by("pk")

    def recent_posts(self, limit: int) -> list[Message]:
        """Oldest first. The last number was read with `is_private`, so no later post slips in."""
        self._require_inside()
        latest = self._posts().filter(seq__lte=self.club.conversation.last_seq).order_by("-seq")
        rows = self._posts().filter(seq__in=list(latest.values_list("seq", flat=True)[:limit]))
        rows = rows.select_related("sender").order_by("seq")
        posts = history.as_seen_by(self.viewer, rows) if self.viewer else rows
        return [post for post in posts if not post.is_hidden or post.predates_block]

    @property
    def _first_seq(self) -> int:
        return self.seat.first_seq if self.seat else self.club.history_from

    def _posts(self) -> QuerySet[Message]:
        readable = history.readable_from(self._first_seq)
        return self.club.conversation.messages.filter(readable, deleted_at=None)

    def require_moderator(self) -> None:
        if not self.moderates:
            raise Forbidden(_("Only the club's moderators may do that."))

    def _require_inside(self) -> None:
        if not self.sees_inside:
            raise Forbidden(_("This club is private."))

    @cached_property
    def _estranged(self) -> set[int]:
        return graph.estranged_from(self.viewer) if self.viewer else set()
