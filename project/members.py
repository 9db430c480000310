"""Deleting members, which every app has a part in."""

from collections.abc import Collection

from accounts.models import Member
from core.transactions import atomic_write
from messenger.clubs import leaving
from messenger.inbox import deliveries
from messenger.models import Conversation, Delivery
from social import graph


@atomic_write
def delete_members(ids: Collection[int]) -> None:
    """Their orders stay, and so do their messages in the conversations of those who remain."""
    leaving.release_members(ids)
    graph.remove_members(ids)
    conversations = list(Conversation.objects.filter(members__in=ids).values_list("pk", flat=True))
    wrote_to = Delivery.objects.filter(message__sender__in=ids).values_list("inbox_id", flat=True)
    deliveries.revise({*ids, *wrote_to})
    Member.objects.filter(pk__in=ids).delete()
    Conversation.objects.filter(pk__in=conversations, members=None).delete()
    direct = Conversation.objects.filter(pk__in=conversations, kind=Conversation.Kind.DIRECT)
    direct.update(identity=None)
