"""Deletes members from every app. `member_data` lists what goes and what stays."""

from collections.abc import Collection

from django.contrib.admin.models import LogEntry
from django.contrib.contenttypes.models import ContentType
from django.db.models import Q
from django.utils.translation import gettext as _

from accounts import api_limits, sessions
from accounts import services as accounts_services
from accounts.models import Mail, Member
from core.db import after_commit, atomic_write
from core.errors import Conflict
from core.redis.client import redis
from core.text import fold
from messenger.clubs.services import leave_all_clubs
from messenger.conversations.models import Conversation, Message, Participant
from messenger.conversations.services import erase_messages
from messenger.inbox.models import Delivery
from messenger.inbox.services import invalidate_inboxes
from shop.cart.cart import Cart
from shop.orders.queries import unfinished_orders
from shop.orders.services import erase_buyer_data
from shop.search import history
from social.graph.services import remove_from_graph


@atomic_write
def delete_members(ids: Collection[int]) -> None:
    """Their orders stay, and so do their messages in the conversations of those who remain."""
    _lock_conversations_and_leave_clubs(ids)
    remove_from_graph(ids)
    leavers = Member.objects.filter(pk__in=ids)
    # Of the mail that waits, only that about orders is still of use to them.
    unwanted = Q(due_at=None) | Q(expires_at__isnull=False) | Q(headers__has_key="List-Unsubscribe")
    Mail.objects.filter(unwanted, to__in=leavers.values("email")).delete()
    erase_buyer_data(ids)
    conversations = list(Conversation.objects.filter(members__in=ids).values_list("pk", flat=True))
    wrote_to = Delivery.objects.filter(message__sender__in=ids).values_list("inbox_id", flat=True)
    changed = {*ids, *wrote_to}
    for member in leavers:
        changed |= _remove_name_from_groups(member)
        after_commit(_delete_from_redis, member)
    invalidate_inboxes(changed)
    leavers.delete()
    Conversation.objects.filter(pk__in=conversations, members=None).delete()
    direct = Conversation.objects.filter(pk__in=conversations, kind=Conversation.Kind.DIRECT)
    direct.update(identity=None)


def _lock_conversations_and_leave_clubs(ids: Collection[int]) -> None:
    """Call it before locking the members, since a sender locks the conversation first."""
    theirs = list(Participant.objects.filter(member__in=ids).values_list("conversation", flat=True))
    list(Conversation.objects.filter(pk__in=theirs).order_by("pk").select_for_update().only("pk"))
    leave_all_clubs(ids)


def _remove_name_from_groups(member: Member) -> set[int]:
    """Edits the lines that say who was added. Returns the members who received them."""
    handle = f"(@{member.username})"
    heard = Message.objects.filter(deliveries__inbox=member.pk, is_event=True)
    lines = list(heard.filter(text__contains=handle))
    for line in lines:
        line.text = line.text.replace(f"{member} {handle}", _("a former member"))
        line.text = line.text.replace(f" {handle}", "")  # If they have changed their name since.
        line.search_text = fold(line.text)
        line.save(update_fields=["text", "search_text"])
    return set(Delivery.objects.filter(message__in=lines).values_list("inbox_id", flat=True))


def _delete_from_redis(member: Member) -> None:
    """If Redis is down, these keys expire by themselves and lead to nobody meanwhile."""
    sessions.delete_sessions(member.pk)
    redis().unlink(Cart.of_member(member).key, *api_limits.usage_keys(member))
    history.UNSAVED.remove(history.UNSAVED.about(member.pk))


def is_only_owner(member: Member) -> bool:
    owners = Member.objects.filter(is_superuser=True, is_active=True)
    return list(owners.values_list("pk", flat=True)[:2]) == [member.pk]


@atomic_write
def delete_account(member: Member, *, erase_messages: bool) -> None:
    _lock_conversations_and_leave_clubs([member.pk])
    # Two owners cannot each leave the shop to the other.
    owners = Member.objects.filter(is_superuser=True) if member.is_superuser else []
    accounts_services.lock_members(member, *owners)
    if is_only_owner(member):
        raise Conflict(_("You are the shop's only owner. Make someone else an owner first."))
    if order := unfinished_orders(member.orders.all()).first():
        raise Conflict(_("%(order)s is still open.") % {"order": order})
    if erase_messages:
        _erase_messages(member)
    about_members = LogEntry.objects.filter(content_type=ContentType.objects.get_for_model(Member))
    about_members.filter(object_id=str(member.pk)).delete()
    delete_members([member.pk])


def _erase_messages(member: Member) -> None:
    """Answers that they wrote as staff belong to the shop, and stay."""
    as_themselves = Q(conversation__order=None) | Q(conversation__order__member=member)
    erase_messages(Message.objects.filter(as_themselves, sender=member, is_event=False))
