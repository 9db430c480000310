"""The mail about unread messages."""

from dataclasses import dataclass, replace

from django.db.models import Count, Max, QuerySet
from django.urls import reverse
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from accounts.models import Member
from core.http import absolute_url
from core.text import tidy
from messenger import conversations, mailing, seats
from messenger.models import Delivery, Message
from messenger.notices import unsubscribing
from shop.storefront.models import Storefront

MAX_CONVERSATIONS = 10
MAX_QUOTES = 3
QUOTE_LENGTH = 200


@dataclass(frozen=True)
class Section:
    title: str
    link: str
    quotes: list[str]
    unquoted: int


def queue(member: Member, address: str, unread: QuerySet[Delivery]) -> bool:
    """False, with nothing queued, if it has all been read in the meantime."""
    each = unread.values("message__conversation").annotate(count=Count("pk"), last=Max("seq"))
    counts = dict(each.order_by("-last").values_list("message__conversation", "count"))
    latest = seats.seats_of(member).filter(conversation__in=list(counts)[:MAX_CONVERSATIONS])
    summaries = conversations.summaries(member, list(latest.order_by("-conversation__active_at")))
    if not summaries:
        return False
    sections = [_section(one, unread, counts[one.conversation.pk]) for one in summaries]
    shop, total = Storefront.load(), sum(counts.values())
    subject = ngettext(
        "%(count)d unread message at %(shop)s", "%(count)d unread messages at %(shop)s", total
    ) % {"count": total, "shop": shop.name}
    context = {
        "sections": sections,
        "others": len(counts) - len(sections),
        "all_messages": absolute_url(reverse("messenger:list")),
    }
    mailing.queue(
        member,
        address,
        subject=subject,
        template="messenger/notices/unread.txt",
        context=context,
        stop_path=unsubscribing.path_for(member),
        shop=shop,
    )
    return True


def _section(summary: conversations.Summary, unread: QuerySet[Delivery], count: int) -> Section:
    here = unread.filter(message__conversation=summary.conversation)
    first = here.select_related("message__sender").order_by("seq")[:MAX_QUOTES]
    quotes = [_quote(delivery.message) for delivery in first if delivery.message]
    link = absolute_url(summary.conversation.get_absolute_url())
    named = replace(summary, others=[other for other in summary.others if other.is_confirmed])
    return Section(tidy(named.title), link, quotes, count - len(quotes))


def _quote(message: Message) -> str:
    """On one line, so that nothing in it can pass for the shop's own words."""
    if message.sender and not message.sender.is_confirmed:
        return _("(A message from a buyer who has not confirmed their address)")
    text = Truncator(tidy(message.text)).chars(QUOTE_LENGTH) or _("(shared a book)")
    return f"{tidy(str(message.sender))}: {text}"
