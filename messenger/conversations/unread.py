"""Read marks and unread counts.

A participant's unread count is `last_seq - read_seq - skipped_count`. The functions here keep
`skipped_count` right when a message is read, deleted, or hidden by a block.
"""

from bisect import bisect_right
from collections.abc import Collection

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Sum

from accounts import services as accounts_services
from accounts.models import Member
from core.batches import grouped
from core.db import after_commit, atomic_write
from messenger.conversations import queries
from messenger.conversations.models import Conversation, Message, Participant
from messenger.inbox.models import Delivery
from messenger.inbox.services import acknowledge_read
from messenger.notices.models import Notice
from messenger.pubsub import publish_to_member
from social.graph.models import Block
from social.graph.queries import blocked_either_way

UNREAD = F("conversation__last_seq") - F("read_seq") - F("skipped_count")
# `unread_count` as a column of a query of members, which every page makes. Not for staff.
UNREAD_SQL = f"""(
    SELECT COALESCE(SUM(last_seq - read_seq - skipped_count), 0) FROM messenger_participant
    JOIN messenger_conversation conversation ON conversation.id = conversation_id
    WHERE member_id = accounts_member.id AND NOT is_muted AND role <> '{Participant.Role.SHOP}'
) + (SELECT COUNT(*) FROM messenger_notice WHERE member_id = accounts_member.id AND is_read = 0)"""


def unread_count(member: Member) -> int:
    """The number on the badge: notices, and messages in conversations that are not muted."""
    unmuted = queries.participations_of(member).filter(is_muted=False)
    messages = int(unmuted.aggregate(sum=Sum(UNREAD, default=0))["sum"])
    return messages + Notice.objects.unread_by(member).count()


@atomic_write
def mark_read(participant: Participant, upto: int) -> None:
    """Moves the read mark forward. It never moves back."""
    upto = min(upto, participant.conversation.last_seq)
    # The row lock keeps the member's own next message from coming between the count and the write.
    row = Participant.objects.filter(pk=participant.pk, read_seq__lt=upto)
    if upto <= participant.read_seq or not list(row.select_for_update().values_list("pk")):
        return
    participant.read_seq = upto
    participant.skipped_count = _count_skipped(participant)
    row.update(read_seq=upto, skipped_count=participant.skipped_count)
    if not participant.conversation.is_club:
        acknowledge_read(participant.member)
    after_commit(_publish_read, participant.conversation, participant.member, upto)


def _publish_read(conversation: Conversation, reader: Member, upto: int) -> None:
    publish_to_member(reader.pk, "read", {"conversation": conversation.pk})
    if conversation.is_club:
        return
    others = conversation.participants.exclude(member=reader)
    if conversation.kind != Conversation.Kind.ORDER:
        others = others.exclude(member__in=blocked_either_way(reader))
    for member in others.values_list("member", flat=True):
        publish_to_member(member, "seen", {"conversation": conversation.pk, "seq": upto})


def _count_skipped(participant: Participant) -> int:
    conversation, member = participant.conversation, participant.member_id
    has_hidden = conversation.kind in Conversation.GROUP_KINDS
    hidden = queries.hidden_senders(participant) if has_hidden else ()
    is_skipped = Q(sender__in=[member, *hidden]) | Q(deleted_at__isnull=False)
    if conversation.kind == Conversation.Kind.GROUP:
        is_skipped |= ~Q(Exists(Delivery.objects.filter(message=OuterRef("pk"), inbox=member)))
    return conversation.messages.filter(is_skipped, seq__gt=participant.read_seq).count()


def recount_unread(participants: QuerySet[Participant]) -> None:
    """Call this in any transaction that changes which messages these participants can read."""
    behind = participants.filter(read_seq__lt=F("conversation__last_seq"))
    ids = list(behind.values_list("pk", flat=True))
    locked = Participant.objects.filter(pk__in=ids).order_by("pk").select_for_update()
    for participant in locked.prefetch_related("conversation", "member"):
        skipped = _count_skipped(participant)
        if skipped != participant.skipped_count:
            Participant.objects.filter(pk=participant.pk).update(skipped_count=skipped)
            data = {"conversation": participant.conversation_id}
            after_commit(publish_to_member, participant.member_id, "read", data)


def recount_after_block(block: Block) -> None:
    """For a block that was made or lifted. Posts take their sender's lock, so none counts twice."""
    pair = block.blocker_id, block.blocked_id
    accounts_services.lock_members(*(Member(pk=pk) for pk in pair))
    recount_unread(
        Participant.objects.filter(member__in=pair, conversation__kind__in=Conversation.GROUP_KINDS)
    )


def recount_after_deleted_posts(club: int, deleted: Collection[Message]) -> None:
    """`recount_unread` for a club of any size, in a few queries. The caller locked the senders."""
    numbers = sorted(post.seq for post in deleted)
    senders = {post.sender_id for post in deleted if post.sender_id}
    blocks = Block.objects.filter(Q(blocker__in=senders) | Q(blocked__in=senders))
    # These members were already skipping some of the posts, so they are recounted one by one.
    special = senders.union(*blocks.values_list("blocker", "blocked"))
    behind = Participant.objects.filter(conversation=club, read_seq__lt=numbers[-1])
    marks = behind.exclude(member__in=special).select_for_update().values_list("pk", "read_seq")
    by_count = grouped((len(numbers) - bisect_right(numbers, read), pk) for pk, read in marks)
    for count, ids in by_count.items():
        Participant.objects.filter(pk__in=ids).update(skipped_count=F("skipped_count") + count)
    recount_unread(behind.filter(member__in=special))
