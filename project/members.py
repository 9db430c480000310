"""Deleting members, which every app has a part in. `my_data.holdings` lists what goes."""

from collections.abc import Collection

from django.db.models import Q
from django.utils.translation import gettext as _

from accounts import api_usage
from accounts.devices import signing_out
from accounts.models import Mail, Member
from core.connection import redis
from core.text import fold
from core.transactions import after_commit, atomic_write
from messenger.clubs import leaving
from messenger.inbox import deliveries
from messenger.models import Conversation, Delivery, Message, Seat
from shop.cart.cart import Cart
from shop.orders import retention
from shop.suggesting import history
from social import graph


@atomic_write
def delete_members(ids: Collection[int]) -> None:
    """Their orders stay, and so do their messages in the conversations of those who remain."""
    begin_leaving(ids)
    graph.remove_members(ids)
    going = Member.objects.filter(pk__in=ids)
    # Of the mail that waits, only that about orders is still of use to them.
    of_no_use = (
        Q(due_at=None) | Q(expires_at__isnull=False) | Q(headers__has_key="List-Unsubscribe")
    )
    Mail.objects.filter(of_no_use, to__in=going.values("email")).delete()
    retention.forget_buyers(ids)
    conversations = list(Conversation.objects.filter(members__in=ids).values_list("pk", flat=True))
    wrote_to = Delivery.objects.filter(message__sender__in=ids).values_list("inbox_id", flat=True)
    changed = {*ids, *wrote_to}
    for member in going:
        changed |= _unname_in_groups(member)
        after_commit(_forget_in_redis, member)
    deliveries.revise(changed)
    going.delete()
    Conversation.objects.filter(pk__in=conversations, members=None).delete()
    direct = Conversation.objects.filter(pk__in=conversations, kind=Conversation.Kind.DIRECT)
    direct.update(identity=None)


def begin_leaving(ids: Collection[int]) -> None:
    """Before the members are locked, since whoever writes to them locks the conversation first."""
    theirs = list(Seat.objects.filter(member__in=ids).values_list("conversation", flat=True))
    list(Conversation.objects.filter(pk__in=theirs).order_by("pk").select_for_update().only("pk"))
    leaving.release_members(ids)


def _unname_in_groups(member: Member) -> set[int]:
    """In the lines that say who was added. Returns those to whom they were delivered."""
    handle = f"(@{member.username})"
    heard = Message.objects.filter(deliveries__inbox=member.pk, is_event=True)
    lines = list(heard.filter(text__contains=handle))
    for line in lines:
        line.text = line.text.replace(f"{member} {handle}", _("a former member"))
        line.text = line.text.replace(f" {handle}", "")  # If they have changed their name since.
        line.search_text = fold(line.text)
        line.save(update_fields=["text", "search_text"])
    return set(Delivery.objects.filter(message__in=lines).values_list("inbox_id", flat=True))


def _forget_in_redis(member: Member) -> None:
    """What an outage leaves here expires, and meanwhile leads to nobody."""
    signing_out.forget_sessions(member.pk)
    redis().unlink(Cart.of_member(member).key, *api_usage.keys_of(member))
    history.UNSAVED.remove(history.UNSAVED.about(member.pk))
