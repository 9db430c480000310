"""Every link from a table to a member: what an export takes from it, and what a deletion does.

A test fails for a link that is not here.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any

from allauth.account.models import EmailAddress
from allauth.mfa.models import Authenticator
from django.contrib.admin.models import LogEntry
from django.db.models import Case, F, Model, OuterRef, Q, QuerySet, Subquery, Value, When

from accounts.models import ApiToken, Member
from accounts.reports.models import Outcome, Report
from analytics.counters.models import Taste
from messenger.clubs.models import Club, Standing
from messenger.models import Conversation, Departure, Inbox, Message, Notice, Preferences, Seat
from messenger.notices.models import Reminder
from messenger.safety.models import Approach
from messenger.serials.models import Subscription
from project.models import Demo
from shop.cart.models import SavedLine
from shop.importing.models import BookImport
from shop.orders.models import Order, OrderEvent, OrderLine, Refund
from shop.reading.models import Place
from shop.suggesting.models import PastSearch
from social.libraries.models import LibraryImport, LibraryRow
from social.models import Block, DismissedPerson, Follow, FollowRequest
from social.recommending.models import DismissedBook
from social.shelves.models import Entry, Finish, Review, ReviewLike, Shelf, StandardShelf


@dataclass(frozen=True)
class Sheet:
    """A file of the export. A column is a field, or `heading=path__to__field`."""

    name: str
    columns: str
    # From the rows that are linked to the member to those that are written.
    rows: Callable[[Any], QuerySet[Any]] = lambda linked: linked

    @property
    def headings(self) -> list[str]:
        return [column.partition("=")[0] for column in self.columns.split()]

    @property
    def paths(self) -> list[str]:
        return [column.rpartition("=")[2] for column in self.columns.split()]


class NoSheet(Enum):
    ACCOUNT = "It is in account.json."
    OTHERS = "It is somebody else's doing, and theirs to keep private."
    SHOP = "It is the shop's record of its staff's work."
    BOOKKEEPING = "It is the site's bookkeeping, and says nothing that the rest does not."


class Fate(Enum):
    DELETED = "The rows go with the member."
    UNLINKED = "The rows stay, and no longer lead to the member."


@dataclass(frozen=True)
class Holding:
    model: type[Model]
    field: str
    export: list[Sheet] | NoSheet
    fate: Fate = Fate.DELETED

    def linked_to(self, member: Member) -> QuerySet[Any]:
        return self.model._base_manager.filter(**{self.field: member})


def _under(model: type[Model], parent: str) -> Callable[[Any], QuerySet[Any]]:
    return lambda linked: model._base_manager.filter(**{f"{parent}__in": linked})


def _buyers_events(orders: QuerySet[Order]) -> QuerySet[OrderEvent]:
    return OrderEvent.objects.filter(order__in=orders).exclude(kind__in=OrderEvent.STAFF_ONLY)


def _with_partner(seats: QuerySet[Seat]) -> QuerySet[Seat]:
    direct = Q(conversation=OuterRef("conversation"), conversation__kind=Conversation.Kind.DIRECT)
    other = Seat.objects.filter(direct).exclude(member=OuterRef("member"))
    own = seats.exclude(role=Seat.Role.SHOP)
    return own.annotate(partner=Subquery(other.values("member__username")[:1]))


def _as_the_reporter_sees(reports: QuerySet[Report]) -> QuerySet[Report]:
    removed = When(outcome=Outcome.DEACTIVATED, then=Value(Outcome.REMOVED.value))
    return reports.annotate(state=Case(removed, default=F("outcome")))


BOOK = "sku=book__sku title=book__title"
ORDERS = [
    Sheet(
        "orders",
        """number placed_at status name email phone note delivery street city region postcode
        country carrier tracking_number currency shipping tax total refunded payment
        payment_reference paid_at charged_back is_test""",
    ),
    Sheet(
        "order-lines",
        "order sku title format price quantity tax refunded_quantity",
        _under(OrderLine, "order"),
    ),
    Sheet("order-history", "order at kind detail", _buyers_events),
    Sheet("refunds", "order created_at amount tax reason paid_at", _under(Refund, "order")),
]
LIBRARY = [
    Sheet(
        "books",
        f"""{BOOK} authors=book__byline isbn=book__isbn status is_liked rating audience
        finished_on changed_at""",
    ),
    Sheet(
        "books-on-shelves",
        "shelf=shelf__name sku=entry__book__sku title=entry__book__title",
        _under(Entry.shelves.through, "entry"),
    ),
    Sheet("reviews", f"{BOOK} written_at has_spoilers text", _under(Review, "entry")),
]
UNMATCHED = Sheet(
    "imported-books-not-shelved",
    """title authors isbns sku state status shelves is_liked rating finished_on review has_spoilers
    audience""",
)
MESSAGES = Sheet(
    "messages",
    "conversation number=seq sent_at text book_sku is_event",
    lambda messages: messages.filter(deleted_at=None),
)
CONVERSATIONS = Sheet(
    "conversations",
    """conversation kind=conversation__kind title=conversation__title with=partner role joined_at
    is_muted""",
    _with_partner,
)
CLUBS = Sheet("clubs-founded", "conversation=pk name=conversation__title founded_at")
STANDINGS = Sheet("clubs-not-joined", "club=club__conversation__title standing=kind")
INVITATIONS = Sheet(
    "club-invitations-sent",
    "club=club__conversation__title to=member__username",
    lambda standings: standings.filter(kind=Standing.Kind.INVITED),
)
NOTICES = Sheet("notices", "sent_at text is_read", lambda notices: notices.exclude(text=""))
REPORTS = Sheet("reports", "reported_at kind reason note state", _as_the_reporter_sees)
READING = Sheet("reading", f"{BOOK} chapter_position=position paragraph read_at finished_at")
TOKENS = Sheet("tokens", "name begins_with=hint scopes created_at used_at expires_at")
SUBSCRIPTIONS = Sheet("subscriptions", f"{BOOK} author=author__name by_email since")
LIKES = Sheet("review-likes", "review liked_at is_withdrawn")
FOLLOWED, FOLLOWER = "username=followed__username since", "username=follower__username since"

HOLDINGS = [
    Holding(EmailAddress, "user", [Sheet("email-addresses", "email verified primary")]),
    Holding(Authenticator, "user", [Sheet("two-factor", "type created_at last_used_at")]),
    Holding(ApiToken, "member", [TOKENS]),
    Holding(Member.groups.through, "member", NoSheet.ACCOUNT),
    Holding(Member.user_permissions.through, "member", NoSheet.ACCOUNT),
    Holding(LogEntry, "user", NoSheet.SHOP),
    Holding(Report, "reporter", [REPORTS], Fate.UNLINKED),
    Holding(Report, "author", NoSheet.OTHERS, Fate.UNLINKED),
    Holding(Order, "member", ORDERS, Fate.UNLINKED),
    Holding(OrderEvent, "by", NoSheet.SHOP, Fate.UNLINKED),
    Holding(BookImport, "uploaded_by", NoSheet.SHOP, Fate.UNLINKED),
    Holding(SavedLine, "member", [Sheet("saved-for-later", f"{BOOK} format quantity")]),
    Holding(Place, "member", [READING]),
    Holding(PastSearch, "member", NoSheet.ACCOUNT),
    Holding(Taste, "member", NoSheet.ACCOUNT),
    Holding(Follow, "follower", [Sheet("following", FOLLOWED)]),
    Holding(Follow, "followed", [Sheet("followers", FOLLOWER)]),
    Holding(FollowRequest, "follower", [Sheet("follow-requests-sent", FOLLOWED)]),
    Holding(FollowRequest, "followed", [Sheet("follow-requests-received", FOLLOWER)]),
    Holding(Block, "blocker", [Sheet("blocks", "username=blocked__username since")]),
    Holding(Block, "blocked", NoSheet.OTHERS),
    Holding(DismissedPerson, "member", [Sheet("dismissed-people", "username=person__username")]),
    Holding(DismissedPerson, "person", NoSheet.OTHERS),
    Holding(DismissedBook, "member", [Sheet("dismissed-books", BOOK)]),
    Holding(Shelf, "member", [Sheet("shelves", "name audience")]),
    Holding(StandardShelf, "member", [Sheet("standard-shelves", "shelf=key audience")]),
    Holding(Entry, "member", LIBRARY),
    Holding(ReviewLike, "member", [LIKES]),
    Holding(Finish, "member", NoSheet.BOOKKEEPING),
    Holding(LibraryImport, "member", [Sheet("library-imports", "name began_at total shelved")]),
    Holding(LibraryRow, "member", [UNMATCHED]),
    Holding(Seat, "member", [CONVERSATIONS]),
    Holding(Departure, "member", [Sheet("groups-left", "conversation was_removed")]),
    Holding(Message, "sender", [MESSAGES], Fate.UNLINKED),
    Holding(Notice, "member", [NOTICES]),
    Holding(Notice, "about", NoSheet.OTHERS, Fate.UNLINKED),
    Holding(Inbox, "member", NoSheet.BOOKKEEPING),
    Holding(Reminder, "member", NoSheet.BOOKKEEPING),
    Holding(Approach, "sender", NoSheet.BOOKKEEPING),
    Holding(Preferences, "member", NoSheet.ACCOUNT),
    Holding(Club, "founder", [CLUBS], Fate.UNLINKED),
    Holding(Standing, "member", [STANDINGS]),
    Holding(Standing, "inviter", [INVITATIONS]),
    Holding(Subscription, "member", [SUBSCRIPTIONS]),
    Holding(Demo.members.through, "member", NoSheet.BOOKKEEPING),
]
