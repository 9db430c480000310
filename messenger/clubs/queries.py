"""Reading clubs: the directory, a club's members, and what each viewer may see.

Anyone may see a club's name, description, book and size, even if it is private.
"""

from functools import cached_property

from django.db.models import Exists, OuterRef, Q, QuerySet, TextChoices, Value
from django.http import Http404
from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from core.errors import Forbidden, Invalid
from messenger.clubs.models import Club, NonMember
from messenger.conversations.models import Message, Participant
from messenger.conversations.queries import as_seen_by, readable_from
from messenger.conversations.search import contains_terms, parse_terms
from shop.catalogue.models import Book
from social.graph.queries import blocked_either_way, members_visible_to

MAX_QUERY = 200


class Sort(TextChoices):
    ACTIVE = "active", _("Recently active")
    SIZE = "size", _("Largest")


ORDERINGS = {Sort.ACTIVE: "-conversation__active_at", Sort.SIZE: "-size"}


def _clubs() -> QuerySet[Club]:
    return Club.objects.select_related("conversation", "book")


def get_club(pk: int) -> Club:
    if pk >= 2**63 or (club := _clubs().filter(pk=pk).first()) is None:
        raise Http404(_("There is no such club."))
    return club


def search_clubs(
    viewer: Member | None, text: str = "", sort: Sort = Sort.ACTIVE, *, book: str = ""
) -> QuerySet[Club]:
    """The viewer's own clubs come first, annotated with `is_own`. `book` is a SKU."""
    if len(text) > MAX_QUERY:
        raise Invalid(_("Search for at most %(limit)d characters.") % {"limit": MAX_QUERY})
    clubs = _clubs().filter(contains_terms(parse_terms(text)))
    if book:
        clubs = clubs.filter(book__sku=book, book__is_listed=True)
    own = Participant.objects.filter(conversation=OuterRef("pk"), member=viewer)
    marked = clubs.annotate(is_own=Exists(own) if viewer else Value(False))
    ordered = marked.order_by("-is_own", ORDERINGS[sort], "-pk")
    return ordered.defer("search_text", "book__description")


def clubs_reading(book: Book, limit: int = 3) -> list[Club]:
    """Largest first, in one query."""
    return list(_clubs().filter(book=book).order_by("-size", "-pk")[:limit])


def clubs_inviting(member: Member) -> QuerySet[Club]:
    invited = _clubs().filter(
        non_members__member=member,
        non_members__kind=NonMember.Kind.INVITED,
        non_members__inviter__in=members_visible_to(member),
    )
    return invited.order_by("-pk")


def club_members(club: Club) -> QuerySet[Participant]:
    """In the order in which they joined."""
    return Participant.objects.filter(conversation=club.pk).select_related("member").order_by("pk")


def club_moderators(club: Club) -> QuerySet[Participant]:
    return club_members(club).filter(role=Participant.Role.MODERATOR, member__is_active=True)


def club_host(club: Club) -> Member | None:
    """The moderator who has been in the club longest. At first, that is whoever started it."""
    first = club_moderators(club).first()
    return first.member if first else None


def find_participant(club: Club, member: Member) -> Participant | None:
    return club_members(club).filter(member=member).first()


def find_non_member(club: Club, member: Member) -> NonMember | None:
    return club.non_members.filter(member=member).select_related("inviter").first()


class ClubAccess:
    """A club as one viewer may see it. Pages and the API get its people and posts only here."""

    def __init__(self, viewer: Member | None, pk: int) -> None:
        self.viewer = viewer
        self.club = get_club(pk)
        self.participant = own = find_participant(self.club, viewer) if viewer else None
        self.is_moderator = own is not None and own.role == Participant.Role.MODERATOR
        self.may_read = own is not None or not self.club.is_private
        self._first_seq = own.first_seq if own else self.club.history_from

    @cached_property
    def non_member(self) -> NonMember | None:
        """The viewer's invitation, request or ban. A block cancels an invitation."""
        found = self.viewer and not self.participant and find_non_member(self.club, self.viewer)
        return found if found and found.inviter_id not in self._blocked else None

    @cached_property
    def is_host(self) -> bool:
        return self.is_moderator and club_host(self.club) == self.viewer

    def members(self) -> QuerySet[Participant]:
        """Moderators see every member. Otherwise blocking them would be a way to avoid a ban."""
        self._require_reader()
        active = club_members(self.club).filter(member__is_active=True)
        if self.is_moderator:
            return active
        is_shown = Q(member__is_confirmed=True)
        if self._first_seq > 1:
            # A member from the club's private period stays unlisted until they post in the open.
            is_shown &= (
                Q(first_seq__gte=self._first_seq)
                | Q(role=Participant.Role.MODERATOR)
                | Q(member__in=self._posts().values("sender"))
            )
        return active.filter(is_shown | Q(member=self.viewer)).exclude(member__in=self._blocked)

    def moderators(self) -> QuerySet[Participant]:
        return self.members().filter(role=Participant.Role.MODERATOR)

    def non_members(self, kind: str) -> QuerySet[NonMember]:
        if not self.is_moderator:
            raise Forbidden(_("Only the club's moderators may do that."))
        found = self.club.non_members.filter(kind=kind, member__is_active=True)
        if kind != NonMember.Kind.BANNED:
            found = found.exclude(member__in=self._blocked)
        return found.select_related("member").order_by("pk")

    def recent_posts(self, limit: int) -> list[Message]:
        """Oldest first."""
        self._require_reader()
        # `last_seq` was read together with `is_private`, so no later, private post can slip in.
        latest = self._posts().filter(seq__lte=self.club.conversation.last_seq).order_by("-seq")
        rows = self._posts().filter(seq__in=list(latest.values_list("seq", flat=True)[:limit]))
        rows = rows.select_related("sender").order_by("seq")
        posts = as_seen_by(self.viewer, rows) if self.viewer else rows
        return [post for post in posts if not post.is_hidden or post.predates_block]

    def _posts(self) -> QuerySet[Message]:
        readable = readable_from(self._first_seq)
        return self.club.conversation.messages.filter(readable, deleted_at=None)

    def _require_reader(self) -> None:
        if not self.may_read:
            raise Forbidden(_("This club is private."))

    @cached_property
    def _blocked(self) -> set[int]:
        return blocked_either_way(self.viewer) if self.viewer else set()
