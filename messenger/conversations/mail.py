"""The mail about unread messages: who gets it and when, what it says, and its unsubscribe link.

Each delivery is checked once, when it is old enough. If it is still unread, its recipient's
`Reminder` becomes due. A run reads only new deliveries and due reminders, however much is unread.
"""

from dataclasses import replace
from datetime import timedelta
from itertools import takewhile

from allauth.account.models import EmailAddress
from django.core.signing import BadSignature, Signer
from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from accounts.models import Member
from core.db import atomic_write
from core.http import absolute_url
from core.text import tidy
from messenger.conversations import queries
from messenger.conversations.models import (
    Conversation,
    Message,
    Participant,
    Preferences,
    Reminder,
    ReminderCursor,
)
from messenger.inbox.models import Delivery
from messenger.inbox.queries import inbox_of
from messenger.mail import confirmed_addresses, queue_optional_mail
from shop.storefront.models import Storefront
from social.graph.queries import blocked_either_way
from social.reviews.text import without_spoilers

UNREAD_FOR = timedelta(minutes=15)
BETWEEN_MAILS = timedelta(hours=4)
BATCH_SIZE = 1000
MAX_CONVERSATIONS = 10
MAX_QUOTES = 3
QUOTE_LENGTH = 200


# Who gets the mail, and when


def send_reminders() -> None:
    while _check_next_deliveries() == BATCH_SIZE:
        pass
    due = Reminder.objects.filter(due_at__lte=timezone.now()).select_related("member")
    for reminder in due.order_by("due_at")[:BATCH_SIZE]:
        _remind(reminder.member)


def skip_reminders(member: Member) -> None:
    """Makes sure that nothing delivered to the member so far is ever mailed."""
    handled = {"handled_seq": inbox_of(member).last_seq}
    Reminder.objects.update_or_create(member=member, defaults=handled)


@atomic_write
def _check_next_deliveries() -> int:
    """Returns how many it checked."""
    cursor, now = ReminderCursor.objects.get_or_create(pk=1)[0], timezone.now()
    rows = Delivery.objects.filter(pk__gt=cursor.last_id).order_by("pk")
    times = rows.values_list("pk", Coalesce("message__sent_at", "notice__sent_at"))[:BATCH_SIZE]
    old_enough = [pk for pk, _at in takewhile(lambda row: row[1] <= now - UNREAD_FOR, times)]
    if old_enough:
        recipients = set(_unread().filter(pk__in=old_enough).values_list("inbox", flat=True))
        ids = sorted(_addresses().filter(user__in=recipients).values_list("user", flat=True))
        Reminder.objects.bulk_create([Reminder(member_id=pk) for pk in ids], ignore_conflicts=True)
        Reminder.objects.filter(pk__in=ids).update(due_at=now)
        # It never moves back, even if two workers race.
        ReminderCursor.objects.filter(last_id__lt=old_enough[-1]).update(last_id=old_enough[-1])
    return len(old_enough)


@atomic_write
def _remind(member: Member) -> None:
    """Queues the mail and records what it covers in one transaction, under the reminder's lock."""
    reminder = Reminder.objects.select_for_update().filter(pk=member.pk).first()
    now = timezone.now()
    if reminder is None or reminder.due_at is None:
        return
    if reminder.mailed_at and now < reminder.mailed_at + BETWEEN_MAILS:
        reminder.due_at = reminder.mailed_at + BETWEEN_MAILS
        reminder.save()
        return
    last_seq = inbox_of(member).last_seq
    unread = _worth_mailing(member).filter(seq__gt=reminder.handled_seq, seq__lte=last_seq)
    oldest = unread.order_by("seq").values_list("message__sent_at", flat=True).first()
    if oldest and now < oldest + UNREAD_FOR:
        reminder.due_at = oldest + UNREAD_FOR
    else:
        address = _addresses().filter(user=member).first()
        if oldest and address and _queue_mail(member, address.email, unread):
            reminder.mailed_at = now
        reminder.handled_seq, reminder.due_at = last_seq, None
    reminder.save()


def _addresses() -> QuerySet[EmailAddress]:
    declined = Preferences.objects.filter(member=OuterRef("user"), mails_unread=False)
    return confirmed_addresses().exclude(Exists(declined))


def _unread() -> QuerySet[Delivery]:
    past_read_mark = Participant.objects.filter(
        member=OuterRef("inbox"),
        conversation=OuterRef("message__conversation"),
        read_seq__lt=OuterRef("message__seq"),
        is_muted=False,
    )
    return Delivery.objects.filter(
        Exists(past_read_mark), message__deleted_at=None, message__is_event=False
    )


def _worth_mailing(member: Member) -> QuerySet[Delivery]:
    is_blocked = Q(message__sender__in=blocked_either_way(member))
    is_trusted = Q(~is_blocked, message__sender__is_confirmed=True)
    return _unread().filter(
        is_trusted | Q(message__conversation__kind=Conversation.Kind.ORDER),
        inbox=member.pk,
        message__sender__is_active=True,
        message__conversation__in=queries.participations_of(member).values("conversation"),
    )


# What it says


def _queue_mail(member: Member, address: str, unread: QuerySet[Delivery]) -> bool:
    """Returns False, and queues nothing, if everything has been read in the meantime."""
    each = unread.values("message__conversation").annotate(count=Count("pk"), last=Max("seq"))
    counts = dict(each.order_by("-last").values_list("message__conversation", "count"))
    own = queries.participations_of(member).order_by("-conversation__active_at")
    latest = own.filter(conversation__in=list(counts)[:MAX_CONVERSATIONS])
    if not (summaries := queries.summarise(member, list(latest))):
        return False
    sections = [_section(one, unread, counts[one.conversation.pk]) for one in summaries]
    shop, total = Storefront.load(), sum(counts.values())
    subject = ngettext(
        "%(count)d unread message at %(shop)s", "%(count)d unread messages at %(shop)s", total
    ) % {"count": total, "shop": shop.name}
    queue_optional_mail(
        member,
        address,
        subject=subject,
        template="messenger/conversations/unread_mail.txt",
        context={
            "sections": sections,
            "others": len(counts) - len(sections),
            "all_messages": absolute_url(reverse("messenger:list")),
        },
        unsubscribe_path=unsubscribe_path(member),
        shop=shop,
    )
    return True


def _section(summary: queries.Summary, unread: QuerySet[Delivery], count: int) -> dict[str, object]:
    here = unread.filter(message__conversation=summary.conversation)
    first = here.select_related("message__sender").order_by("seq")[:MAX_QUOTES]
    quotes = [_quote(delivery.message) for delivery in first if delivery.message]
    confirmed = [other for other in summary.others if other.is_confirmed]
    return {
        "title": tidy(replace(summary, others=confirmed).title),
        "link": absolute_url(summary.conversation.get_absolute_url()),
        "quotes": quotes,
        "unquoted": count - len(quotes),
    }


def _quote(message: Message) -> str:
    """A quote is one line, so that nothing in it can pass for the shop's own words."""
    if message.sender and not message.sender.is_confirmed:
        return _("(A message from a buyer who has not confirmed their address)")
    text = Truncator(tidy(without_spoilers(message.text))).chars(QUOTE_LENGTH) or _(
        "(shared a book)"
    )
    return f"{tidy(str(message.sender))}: {text}"


# The unsubscribe link. It can do nothing else, so it never expires.


def unsubscribe_path(member: Member) -> str:
    return reverse("messenger:unsubscribe", args=[_signer().sign(str(member.pk))])


def read_unsubscribe_token(token: str) -> Member:
    try:
        return get_object_or_404(Member, pk=_signer().unsign(token))
    except BadSignature:
        raise Http404 from None


def _signer() -> Signer:
    return Signer(salt="messenger.unsubscribe", sep=".")
