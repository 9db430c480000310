from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

from django import template
from django.forms import BoundField
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from accounts.models import Member
from messenger import deleting, unread
from messenger.models import Conversation, Message, Seat
from messenger.pages.linking import linked
from messenger.safety import strangers
from shop.models import Book

register = template.Library()
register.filter(linked)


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
def lines_of(shown: Sequence[Message], conversation: Conversation, seat: Seat | None) -> list[Line]:
    if not shown:
        return []
    skus = {message.book_sku for message in shown} - {""}
    books = {book.sku: book for book in Book.objects.for_cards().filter(sku__in=skus)}
    order = conversation.order
    days = [timezone.localdate(message.sent_at) for message in shown]
    return [
        Line(
            message,
            book=books.get(message.book_sku),
            starts_day=day if day != day_before else None,
            is_own=bool(seat and message.sender_id == seat.member_id),
            is_from_shop=bool(order and message.sender_id not in (None, order.member_id)),
            may_delete=bool(seat and deleting.may_delete(seat, message)),
        )
        for message, day, day_before in zip(shown, days, [None, *days], strict=False)
    ]


@register.filter
def briefly(moment: datetime) -> str:
    """The time if it is today, and otherwise as little of the date as will do."""
    local, today = timezone.localtime(moment), timezone.localdate()
    if local.date() == today:
        return date_format(local, "H:i T")
    return date_format(local, _("j M") if local.year == today.year else _("j M Y"))


@register.simple_tag
def unread_notices(member: Member) -> int:
    return unread.unread_notices(member)


@register.simple_tag
def unconfirmed_allowance() -> int:
    return strangers.STRANGERS_A_DAY_UNCONFIRMED


@register.filter
def hidden_initial(field: BoundField) -> str:
    """What `{{ field }}` adds on a `ChangesOnly` form, for radios that are drawn one by one."""
    return field.as_hidden(only_initial=True) if field.field.show_hidden_initial else ""
