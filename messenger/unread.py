"""Read marks. Every count of what is unread comes from here or from `Seat.unread`."""

from bisect import bisect_right
from collections.abc import Collection

from django.db.models import Exists, Expression, F, OuterRef, Q, QuerySet, Sum

from accounts.models import Member
from accounts.services import lock_members
from core.batches import grouped
from core.db import after_commit, atomic_write, count_of, sum_of
from messenger import hiding, history, seats
from messenger.inbox import deliveries
from messenger.live import publishing
from messenger.models import Conversation, Delivery, Message, Notice, Seat
from social import graph
from social.models import Block

BEHIND = F("conversation__last_seq") - F("read_seq") - F("own_unread")


def unread_count(member: Member) -> int:
    """The badge: notices, and the messages of conversations and clubs that are not muted."""
    messages = seats.seats_of(member).filter(is_muted=False).aggregate(sum=Sum(BEHIND, default=0))
    return int(messages["sum"]) + unread_notices(member)


def unread_column(member: OuterRef) -> Expression:
    """`unread_count` as part of another query, for a member who does not speak for the shop."""
    own = Seat.objects.filter(member=member, is_muted=False).exclude(role=Seat.Role.SHOP)
    return sum_of(own, BEHIND) + count_of(Notice.objects.filter(member=member, is_read=False))


def unread_notices(member: Member) -> int:
    return member.notices.filter(is_read=False).count()


@atomic_write
def mark_read(seat: Seat, upto: int) -> None:
    """Moves the member's read mark forward, and never back."""
    upto = min(upto, seat.conversation.last_seq)
    # The seat's lock keeps the member's own next message from slipping between count and write.
    behind = Seat.objects.filter(pk=seat.pk, read_seq__lt=upto)
    if upto <= seat.read_seq or not list(behind.select_for_update().values_list("pk")):
        return
    seat.read_seq, seat.own_unread = upto, _not_for_reading(seat).filter(seq__gt=upto).count()
    behind.update(read_seq=seat.read_seq, own_unread=seat.own_unread)
    if not seat.conversation.is_club:
        acknowledge_read(seat.member)
    after_commit(_tell, seat.conversation, seat.member, upto)


def _not_for_reading(seat: Seat) -> QuerySet[Message]:
    kind = seat.conversation.kind
    hidden = hiding.senders_hidden_from(seat) if kind in history.AMONG_MANY else ()
    skipped = Q(sender__in=[seat.member_id, *hidden]) | Q(deleted_at__isnull=False)
    if kind == Conversation.Kind.GROUP:
        delivered = Delivery.objects.filter(message=OuterRef("pk"), inbox=seat.member_id)
        skipped |= ~Q(Exists(delivered))
    return Message.objects.filter(skipped, conversation=seat.conversation_id)


def recount(changed: QuerySet[Seat]) -> None:
    """For a transaction that changes which messages these members can read."""
    ids = list(
        changed.filter(read_seq__lt=F("conversation__last_seq")).values_list("pk", flat=True)
    )
    behind = Seat.objects.filter(pk__in=ids).order_by("pk").select_for_update()
    for seat in behind.prefetch_related("conversation", "member"):
        skipped = _not_for_reading(seat).filter(seq__gt=seat.read_seq).count()
        if skipped != seat.own_unread:
            Seat.objects.filter(pk=seat.pk).update(own_unread=skipped)
            where = {"conversation": seat.conversation_id}
            after_commit(publishing.to_member, seat.member_id, "read", where)


def recount_across(block: Block) -> None:
    """After it is made or lifted. A post takes its sender's lock, so none is counted twice."""
    pair = block.blocker_id, block.blocked_id
    lock_members(*(Member(pk=pk) for pk in pair))
    recount(Seat.objects.filter(member__in=pair, conversation__kind__in=history.AMONG_MANY))


def discount_posts(club: int, deleted: Collection[Message]) -> None:
    """As `recount`, in a few queries for a club of any size. The caller has locked the senders."""
    numbers = sorted(post.seq for post in deleted)
    senders = {post.sender_id for post in deleted if post.sender_id}
    blocks = Block.objects.filter(Q(blocker__in=senders) | Q(blocked__in=senders))
    # Some of these posts were never counted for their senders, nor across a block.
    uncounted = senders.union(*blocks.values_list("blocker", "blocked"))
    behind = Seat.objects.filter(conversation=club, read_seq__lt=numbers[-1])
    marks = behind.exclude(member__in=uncounted).select_for_update().values_list("pk", "read_seq")
    by_count = grouped((len(numbers) - bisect_right(numbers, read), pk) for pk, read in marks)
    for count, ids in by_count.items():
        Seat.objects.filter(pk__in=ids).update(own_unread=F("own_unread") + count)
    recount(behind.filter(member__in=uncounted))


def withhold_next(group: Conversation, members: Collection[int]) -> None:
    """A block keeps the next message of a group or club from them, so it is not unread."""
    group.seats.filter(member__in=members).update(own_unread=F("own_unread") + 1)


def _tell(conversation: Conversation, reader: Member, upto: int) -> None:
    publishing.to_member(reader.pk, "read", {"conversation": conversation.pk})
    if not conversation.is_club:
        others = conversation.seats.exclude(member=reader)
        if conversation.kind != Conversation.Kind.ORDER:
            others = others.exclude(member__in=graph.estranged_from(reader))
        for member in others.values_list("member", flat=True):
            publishing.to_member(member, "seen", {"conversation": conversation.pk, "seq": upto})


@atomic_write
def mark_notices_read(member: Member, upto: int) -> None:
    """`upto` is a notice's id. One member's notices are made under a lock, so in id order."""
    if member.notices.filter(is_read=False, pk__lte=upto).update(is_read=True):
        acknowledge_read(member)
        after_commit(publishing.to_member, member.pk, "read", {"conversation": None})


def unread_deliveries(member: Member) -> QuerySet[Delivery]:
    is_behind = Seat.objects.filter(
        member=member,
        conversation=OuterRef("message__conversation"),
        read_seq__lt=OuterRef("message__seq"),
    )
    is_unread = Q(notice__is_read=False) | Q(Exists(is_behind), message__deleted_at=None)
    return Delivery.objects.filter(is_unread, inbox=member.pk)


def acknowledge_read(member: Member) -> None:
    """Acknowledges up to the first delivery that the member has not read."""
    if waiting := deliveries.inbox_of(member).waiting:
        unread = unread_deliveries(member).filter(seq__range=(waiting[0], waiting[-1]))
        first = unread.order_by("seq").values_list("seq", flat=True).first()
        deliveries.acknowledge(member, (first or waiting.stop) - 1)
