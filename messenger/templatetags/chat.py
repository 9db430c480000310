"""Template tags for the pages that show messages and notices."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

from django import template
from django.forms import BoundField
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from accounts.models import Member
from messenger.conversations import permissions
from messenger.conversations.links import linkify
from messenger.conversations.models import Conversation, Message, Participant
from messenger.notices.models import Notice
from shop.catalogue.models import Book
from shop.catalogue.queries import books_by_sku
from social.reviews.text import spoiler_parts, without_spoilers

register = template.Library()
register.filter(linkify)
register.filter(spoiler_parts)
register.filter(without_spoilers)


@dataclass(frozen=True)
class Line:
    """A message, with what a page shows around it."""

    message: Message
    book: Book | None
    starts_day: date | None
    is_own: bool
    is_from_shop: bool
    may_delete: bool


@register.simple_tag
def message_lines(
    messages: Sequence[Message], conversation: Conversation, participant: Participant | None
) -> list[Line]:
    if not messages:
        return []
    skus = {message.book_sku for message in messages} - {""}
    books = books_by_sku(Book.objects.for_cards(), skus)
    order = conversation.order
    days = [timezone.localdate(message.sent_at) for message in messages]
    return [
        Line(
            message,
            book=books.get(message.book_sku),
            starts_day=day if day != day_before else None,
            is_own=bool(participant and message.sender_id == participant.member_id),
            is_from_shop=bool(order and message.sender_id not in (None, order.member_id)),
            may_delete=bool(participant and participant.may_delete(message)),
        )
        for message, day, day_before in zip(messages, days, [None, *days], strict=False)
    ]


@register.filter
def short_time(moment: datetime) -> str:
    """The time if it is today, the day and month if it is this year, and otherwise the date."""
    local, today = timezone.localtime(moment), timezone.localdate()
    if local.date() == today:
        return date_format(local, "H:i T")
    return date_format(local, _("j M") if local.year == today.year else _("j M Y"))


@register.simple_tag
def unread_notices(member: Member) -> int:
    return Notice.objects.unread_by(member).count()


@register.simple_tag
def unconfirmed_stranger_limit() -> int:
    return permissions.STRANGERS_A_DAY_UNCONFIRMED


@register.filter
def hidden_initial(field: BoundField) -> str:
    """The hidden input that `{{ field }}` adds on a `ChangesOnly` form, for hand-drawn radios."""
    return field.as_hidden(only_initial=True) if field.field.show_hidden_initial else ""
