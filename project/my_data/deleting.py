"""A member deletes their own account."""

from django.contrib.admin.models import LogEntry
from django.contrib.contenttypes.models import ContentType
from django.db.models import Q
from django.utils.translation import gettext as _

from accounts import members
from accounts.models import Member
from core.errors import Conflict
from core.transactions import atomic_write
from messenger.deleting import empty
from messenger.models import Message
from project.members import begin_leaving, delete_members
from shop.orders import retention


def is_only_owner(member: Member) -> bool:
    owners = Member.objects.filter(is_superuser=True, is_active=True)
    return list(owners.values_list("pk", flat=True)[:2]) == [member.pk]


@atomic_write
def delete_account(member: Member, *, erase_messages: bool) -> None:
    begin_leaving([member.pk])
    # Two owners cannot each leave the shop to the other.
    owners = Member.objects.filter(is_superuser=True) if member.is_superuser else []
    members.lock(member, *owners)
    if is_only_owner(member):
        raise Conflict(_("You are the shop's only owner. Make someone else an owner first."))
    if order := retention.unsettled(member.orders.all()).first():
        raise Conflict(_("%(order)s is still open.") % {"order": order})
    if erase_messages:
        _erase_messages(member)
    about_members = LogEntry.objects.filter(content_type=ContentType.objects.get_for_model(Member))
    about_members.filter(object_id=str(member.pk)).delete()
    delete_members([member.pk])


def _erase_messages(member: Member) -> None:
    """What they answered for the shop is the shop's."""
    as_themselves = Q(conversation__order=None) | Q(conversation__order__member=member)
    empty(Message.objects.filter(as_themselves, sender=member, is_event=False))
