"""What streams read from SQL. Each function serves many members with the same few queries."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from django.db.models import Q, Subquery
from django.db.models.expressions import RawSQL

from messenger import hiding
from messenger.inbox import items
from messenger.models import Conversation, Message, Seat
from social.models import Block

PAGE = 100


def among(values: Collection[int | str]) -> Any:
    """For `__in`. Preparing hundreds of values one by one takes Django as long as the query."""
    return RawSQL(", ".join(["%s"] * len(values)), list(values)) if values else []


def deliveries(
    member: int, after: int, upto: int, is_kept_from_buyers: bool
) -> list[dict[str, Any]]:
    found = items.from_sql(member, after=after, upto=upto, limit=PAGE)
    if is_kept_from_buyers:
        found = items.without_buyers_words(member, found)
    return items.with_senders(found)


def clubs_of(members: Collection[int]) -> defaultdict[int, dict[int, int]]:
    """For each member, the number of the last post in each of their clubs."""
    seats = Seat.objects.filter(
        member__in=among(members), conversation__kind=Conversation.Kind.CLUB
    )
    found: defaultdict[int, dict[int, int]] = defaultdict(dict)
    for member, club, seq in seats.values_list("member", "conversation", "conversation__last_seq"):
        found[member][club] = seq
    return found


def last_post_before_joining(member: int, club: int) -> int:
    joined_at = Seat.objects.filter(member=member, conversation=club).values("joined_at")
    earlier = Message.objects.filter(conversation=club).exclude(sent_at__gte=Subquery(joined_at))
    return earlier.order_by("-seq").values_list("seq", flat=True).first() or 0


@dataclass(frozen=True)
class Post:
    shown: dict[str, Any]
    hidden: dict[str, Any]
    hidden_from: set[int]


def posts(club: int, after: int) -> list[Post]:
    """As `history.as_seen_by`, for all readers at once."""
    rows = Message.objects.filter(conversation=club, seq__gt=after).select_related("sender")
    messages = list(rows.defer("search_text").order_by("seq")[:PAGE])
    senders = {message.sender_id for message in messages if message.sender_id}
    blocks = Block.objects.filter(Q(blocker__in=senders) | Q(blocked__in=senders))
    estranged: defaultdict[int, set[int]] = defaultdict(set)
    for blocker, blocked in blocks.values_list("blocker", "blocked"):
        estranged[blocker].add(blocked)
        estranged[blocked].add(blocker)
    kept: dict[int | None, set[int]] = {
        sender: hiding.readers_kept_from(sender, club, estranged[sender]) for sender in senders
    }
    found = []
    for message in messages:
        shown = items.described(message)
        hidden = shown | {"is_hidden": True, "sender": None, "text": "", "book": None}
        found.append(Post(shown, hidden, kept.get(message.sender_id, set())))
    return found


def seated(club: int, members: Collection[int]) -> set[int]:
    seats = Seat.objects.filter(conversation=club, member__in=among(members))
    return set(seats.values_list("member", flat=True))
