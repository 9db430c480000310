"""An e-book is bought once."""

from collections.abc import Sequence
from dataclasses import replace

from django.utils.translation import gettext as _

from accounts.models import Member
from shop.cart.cart import Line
from shop.orders.access import ordered_ebooks


def mark_repeats(lines: Sequence[Line], member: Member | None) -> list[Line]:
    """The same lines, with a problem on each e-book that the member has ordered before."""
    books = [line.book.pk for line in lines if line.is_ebook]
    if member is None or not books:
        return list(lines)
    earlier = ordered_ebooks().filter(order__member=member, book__in=books).select_related("order")
    orders = {line.book_id: line.order for line in earlier}
    marked = []
    for line in lines:
        if line.is_ebook and (order := orders.get(line.book.pk)):
            text = (
                _("You already have the e-book of “%(title)s”.")
                if order.paid_at
                else _("The e-book of “%(title)s” is in your order %(number)s, not yet paid.")
            )
            marked.append(replace(line, repeat=text % {"title": line.book, "number": order.number}))
        else:
            marked.append(line)
    return marked
