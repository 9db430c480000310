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
from accounts.moderation.models import Outcome, Report
from analytics.counters.models import Taste
from messenger.clubs.models import Club, NonMember
from messenger.conversations.models import (
    Conversation,
    Departure,
    Message,
    Participant,
    Preferences,
    Reminder,
    StrangerContact,
)
from messenger.inbox.models import Inbox
from messenger.notices.models import Notice
from messenger.subscriptions.models import Subscription
from project.models import Demo
from shop.alerts.models import StockAlert
from shop.cart.models import SavedLine
from shop.catalogue.models import StockMovement
from shop.counter.models import Sheet
from shop.desk.models import SalesExport
from shop.highlights.models import Highlight, SharedPassage
from shop.imports.models import BookImport
from shop.merges.models import Merge
from shop.orders.models import Order, OrderEvent, OrderLine, Refund
from shop.reader.models import Place, Reach
from shop.search.models import PastSearch
from social.graph.models import Block, Follow, FollowRequest
from social.imports.models import LibraryImport, LibraryRow
from social.recommendations.models import DismissedBook, DismissedPerson
from social.reviews.models import ReviewLike
from social.shelves.models import Entry, Finish, Review, Shelf, ShelfItem, StandardShelf


@dataclass(frozen=True)
class CsvFile:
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


class NoCsv(Enum):
    ACCOUNT = "It is in account.json."
    OTHERS = "It is somebody else's doing, and theirs to keep private."
    SHOP = "It is the shop's record of its staff's work."
    BOOKKEEPING = "It is the site's bookkeeping, and says nothing that the rest does not."


class OnDelete(Enum):
    DELETED = "The rows go with the member."
    UNLINKED = "The rows stay, and no longer lead to the member."


@dataclass(frozen=True)
class MemberLink:
    model: type[Model]
    field: str
    export: list[CsvFile] | NoCsv
    on_delete: OnDelete = OnDelete.DELETED

    def linked_to(self, member: Member) -> QuerySet[Any]:
        return self.model._base_manager.filter(**{self.field: member})


def _under(model: type[Model], parent: str) -> Callable[[Any], QuerySet[Any]]:
    return lambda linked: model._base_manager.filter(**{f"{parent}__in": linked})


def _buyers_events(orders: QuerySet[Order]) -> QuerySet[OrderEvent]:
    return OrderEvent.objects.filter(order__in=orders).exclude(kind__in=OrderEvent.STAFF_ONLY)


def _with_partner(participations: QuerySet[Participant]) -> QuerySet[Participant]:
    direct = Q(conversation=OuterRef("conversation"), conversation__kind=Conversation.Kind.DIRECT)
    other = Participant.objects.filter(direct).exclude(member=OuterRef("member"))
    own = participations.exclude(role=Participant.Role.SHOP)
    return own.annotate(partner=Subquery(other.values("member__username")[:1]))


def _as_the_reporter_sees(reports: QuerySet[Report]) -> QuerySet[Report]:
    removed = When(outcome=Outcome.DEACTIVATED, then=Value(Outcome.REMOVED.value))
    return reports.annotate(state=Case(removed, default=F("outcome")))


BOOK = "sku=book__sku title=book__title"
EDITION = "sku=edition__sku title=edition__book__title format=edition__format"
ORDERS = [
    CsvFile(
        "orders",
        """number placed_at status name email phone note delivery street city region postcode
        country carrier tracking_number currency shipping tax total refunded payment
        payment_reference paid_at charged_back is_test discount service""",
    ),
    CsvFile(
        "order-lines",
        "order sku title format price quantity tax refunded_quantity edition=edition_name discount",
        _under(OrderLine, "order"),
    ),
    CsvFile("order-history", "order at kind detail", _buyers_events),
    CsvFile("refunds", "order created_at amount tax reason paid_at", _under(Refund, "order")),
]
LIBRARY = [
    CsvFile(
        "books",
        f"""{BOOK} authors=book__byline isbn=book__isbn status is_liked rating audience
        finished_on changed_at""",
    ),
    CsvFile(
        "books-on-shelves",
        "shelf=shelf__name sku=entry__book__sku title=entry__book__title position note",
        _under(ShelfItem, "entry"),
    ),
    CsvFile("reviews", f"{BOOK} written_at has_spoilers text", _under(Review, "entry")),
]
UNMATCHED = CsvFile(
    "imported-books-not-shelved",
    """title authors isbns sku state status shelves is_liked rating finished_on review has_spoilers
    audience""",
)
MESSAGES = CsvFile(
    "messages",
    "conversation number=seq sent_at text book_sku is_event comment_on=comment__book__sku",
    lambda messages: messages.filter(deleted_at=None),
)
CONVERSATIONS = CsvFile(
    "conversations",
    """conversation kind=conversation__kind title=conversation__title with=partner role joined_at
    is_muted""",
    _with_partner,
)
CLUBS = CsvFile("clubs-founded", "conversation=pk name=conversation__title founded_at=started_at")
CLUBS_NOT_JOINED = CsvFile("clubs-not-joined", "club=club__conversation__title standing=kind")
INVITATIONS = CsvFile(
    "club-invitations-sent",
    "club=club__conversation__title to=member__username",
    lambda rows: rows.filter(kind=NonMember.Kind.INVITED),
)
NOTICES = CsvFile("notices", "sent_at text is_read", lambda notices: notices.exclude(text=""))
REPORTS = CsvFile("reports", "reported_at kind reason note state", _as_the_reporter_sees)
READING = CsvFile("reading", f"{BOOK} chapter_position=position paragraph read_at finished_at")
TOKENS = CsvFile("tokens", "name begins_with=hint scopes created_at used_at expires_at")
SUBSCRIPTIONS = CsvFile("subscriptions", f"{BOOK} author=author__name by_email since")
LIKES = CsvFile("review-likes", "review liked_at is_withdrawn")
FOLLOWED, FOLLOWER = "username=followed__username since", "username=follower__username since"

MEMBER_LINKS = [
    MemberLink(EmailAddress, "user", [CsvFile("email-addresses", "email verified primary")]),
    MemberLink(Authenticator, "user", [CsvFile("two-factor", "type created_at last_used_at")]),
    MemberLink(ApiToken, "member", [TOKENS]),
    MemberLink(Member.groups.through, "member", NoCsv.ACCOUNT),
    MemberLink(Member.user_permissions.through, "member", NoCsv.ACCOUNT),
    MemberLink(LogEntry, "user", NoCsv.SHOP),
    MemberLink(Report, "reporter", [REPORTS], OnDelete.UNLINKED),
    MemberLink(Report, "author", NoCsv.OTHERS, OnDelete.UNLINKED),
    MemberLink(Order, "member", ORDERS, OnDelete.UNLINKED),
    MemberLink(OrderEvent, "by", NoCsv.SHOP, OnDelete.UNLINKED),
    MemberLink(BookImport, "uploaded_by", NoCsv.SHOP, OnDelete.UNLINKED),
    MemberLink(BookImport, "undone_by", NoCsv.SHOP, OnDelete.UNLINKED),
    MemberLink(SalesExport, "requested_by", NoCsv.SHOP, OnDelete.UNLINKED),
    MemberLink(StockMovement, "by", NoCsv.SHOP, OnDelete.UNLINKED),
    MemberLink(Sheet, "opened_by", NoCsv.SHOP, OnDelete.UNLINKED),
    MemberLink(Merge, "by", NoCsv.SHOP, OnDelete.UNLINKED),
    MemberLink(SavedLine, "member", [CsvFile("saved-for-later", f"{EDITION} quantity")]),
    MemberLink(StockAlert, "member", [CsvFile("stock-alerts", f"{EDITION} since")]),
    MemberLink(Place, "member", [READING]),
    MemberLink(Reach, "member", [CsvFile("furthest-read", f"{BOOK} chapter=chapter__number")]),
    MemberLink(
        Highlight,
        "member",
        [CsvFile("highlights", f"{BOOK} chapter=chapter__number paragraph text note made_at")],
    ),
    MemberLink(
        SharedPassage, "member", [CsvFile("shared-passages", f"{BOOK} text shared_at is_withdrawn")]
    ),
    MemberLink(PastSearch, "member", NoCsv.ACCOUNT),
    MemberLink(Taste, "member", NoCsv.ACCOUNT),
    MemberLink(Follow, "follower", [CsvFile("following", FOLLOWED)]),
    MemberLink(Follow, "followed", [CsvFile("followers", FOLLOWER)]),
    MemberLink(FollowRequest, "follower", [CsvFile("follow-requests-sent", FOLLOWED)]),
    MemberLink(FollowRequest, "followed", [CsvFile("follow-requests-received", FOLLOWER)]),
    MemberLink(Block, "blocker", [CsvFile("blocks", "username=blocked__username since")]),
    MemberLink(Block, "blocked", NoCsv.OTHERS),
    MemberLink(
        DismissedPerson, "member", [CsvFile("dismissed-people", "username=person__username")]
    ),
    MemberLink(DismissedPerson, "person", NoCsv.OTHERS),
    MemberLink(DismissedBook, "member", [CsvFile("dismissed-books", BOOK)]),
    MemberLink(Shelf, "member", [CsvFile("shelves", "name audience description")]),
    MemberLink(StandardShelf, "member", [CsvFile("standard-shelves", "shelf=key audience")]),
    MemberLink(Entry, "member", LIBRARY),
    MemberLink(ReviewLike, "member", [LIKES]),
    MemberLink(Finish, "member", NoCsv.BOOKKEEPING),
    MemberLink(
        LibraryImport, "member", [CsvFile("library-imports", "name began_at total shelved")]
    ),
    MemberLink(LibraryRow, "member", [UNMATCHED]),
    MemberLink(Participant, "member", [CONVERSATIONS]),
    MemberLink(Departure, "member", [CsvFile("groups-left", "conversation was_removed")]),
    MemberLink(Message, "sender", [MESSAGES], OnDelete.UNLINKED),
    MemberLink(Notice, "member", [NOTICES]),
    MemberLink(Notice, "about", NoCsv.OTHERS, OnDelete.UNLINKED),
    MemberLink(Inbox, "member", NoCsv.BOOKKEEPING),
    MemberLink(Reminder, "member", NoCsv.BOOKKEEPING),
    MemberLink(StrangerContact, "sender", NoCsv.BOOKKEEPING),
    MemberLink(Preferences, "member", NoCsv.ACCOUNT),
    MemberLink(Club, "started_by", [CLUBS], OnDelete.UNLINKED),
    MemberLink(NonMember, "member", [CLUBS_NOT_JOINED]),
    MemberLink(NonMember, "inviter", [INVITATIONS]),
    MemberLink(Subscription, "member", [SUBSCRIPTIONS]),
    MemberLink(Demo.members.through, "member", NoCsv.BOOKKEEPING),
]
