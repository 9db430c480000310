"""Deciding who is mailed about unread messages, and when.

Each delivery is looked at once, when it is old enough. If it is still unread, its recipient's
reminder falls due, and only reminders that are due are ever read.
"""

from datetime import timedelta
from itertools import takewhile

from allauth.account.models import EmailAddress
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from accounts.models import Member
from core.db import atomic_write
from messenger import mailing, seats
from messenger.inbox import deliveries
from messenger.models import Conversation, Delivery, Preferences, Seat
from messenger.notices import digest
from messenger.notices.models import Bookmark, Reminder
from social import graph

UNREAD_FOR = timedelta(minutes=15)
BETWEEN_MAILS = timedelta(hours=4)
AT_A_TIME = 1000


def remind_everyone() -> None:
    while _look_at_next_deliveries() == AT_A_TIME:
        pass
    due = Reminder.objects.filter(due_at__lte=timezone.now()).select_related("member")
    for reminder in due.order_by("due_at")[:AT_A_TIME]:
        _remind(reminder.member)


def pass_over_inbox(member: Member) -> None:
    """What has been delivered to the member so far will not be mailed."""
    settled = {"settled_seq": deliveries.inbox_of(member).last_seq}
    Reminder.objects.update_or_create(member=member, defaults=settled)


def _addresses() -> QuerySet[EmailAddress]:
    declined = Preferences.objects.filter(member=OuterRef("user"), mails_unread=False)
    return mailing.addresses().exclude(Exists(declined))


def _unread() -> QuerySet[Delivery]:
    is_behind = Seat.objects.filter(
        member=OuterRef("inbox"),
        conversation=OuterRef("message__conversation"),
        read_seq__lt=OuterRef("message__seq"),
        is_muted=False,
    )
    return Delivery.objects.filter(
        Exists(is_behind), message__deleted_at=None, message__is_event=False
    )


@atomic_write
def _look_at_next_deliveries() -> int:
    """Returns how many there were."""
    bookmark, now = Bookmark.of("deliveries"), timezone.now()
    rows = Delivery.objects.filter(pk__gt=bookmark.last_id).order_by("pk")
    times = rows.values_list("pk", Coalesce("message__sent_at", "notice__sent_at"))[:AT_A_TIME]
    ripe = [pk for pk, _at in takewhile(lambda row: row[1] <= now - UNREAD_FOR, times)]
    if ripe:
        behind = set(_unread().filter(pk__in=ripe).values_list("inbox", flat=True))
        ids = sorted(_addresses().filter(user__in=behind).values_list("user", flat=True))
        Reminder.objects.bulk_create([Reminder(member_id=pk) for pk in ids], ignore_conflicts=True)
        Reminder.objects.filter(pk__in=ids).update(due_at=now)
        bookmark.move_to(ripe[-1])
    return len(ripe)


@atomic_write
def _remind(member: Member) -> None:
    """The mail is queued in the transaction that settles its messages, under the row's lock."""
    reminder = Reminder.objects.select_for_update().filter(pk=member.pk).first()
    now = timezone.now()
    if reminder is None or reminder.due_at is None:
        return
    if reminder.mailed_at and now < reminder.mailed_at + BETWEEN_MAILS:
        reminder.due_at = reminder.mailed_at + BETWEEN_MAILS
        reminder.save()
        return
    last_seq = deliveries.inbox_of(member).last_seq
    waiting = _worth_mailing(member).filter(seq__gt=reminder.settled_seq, seq__lte=last_seq)
    oldest = waiting.order_by("seq").values_list("message__sent_at", flat=True).first()
    if oldest and now < oldest + UNREAD_FOR:
        reminder.due_at = oldest + UNREAD_FOR
    else:
        address = _addresses().filter(user=member).first()
        if oldest and address and digest.queue(member, address.email, waiting):
            reminder.mailed_at = now
        reminder.settled_seq, reminder.due_at = last_seq, None
    reminder.save()


def _worth_mailing(member: Member) -> QuerySet[Delivery]:
    is_blocked = Q(message__sender__in=graph.estranged_from(member))
    is_welcome = Q(~is_blocked, message__sender__is_confirmed=True)
    return _unread().filter(
        is_welcome | Q(message__conversation__kind=Conversation.Kind.ORDER),
        inbox=member.pk,
        message__sender__is_active=True,
        message__conversation__in=seats.seats_of(member).values("conversation"),
    )
