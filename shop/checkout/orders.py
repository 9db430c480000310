"""Placing an order, and moving it between its states."""

from collections.abc import Sequence

from django.conf import settings
from django.db.models import F
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from accounts import members
from accounts.models import Member
from core.errors import Conflict
from core.text import digest
from core.transactions import after_commit, atomic_write
from shop.catalogue.models import Book
from shop.checkout.cart import Cart, Line, total
from shop.checkout.models import Delivery, Order, OrderLine, Payment, Status

COMES_FROM = {
    Status.READY: [Status.PLACED],
    Status.COLLECTED: [Status.PLACED, Status.READY],
    Status.CANCELLED: [Status.PLACED, Status.READY],
}


def order_for(member: Member, number: int) -> Order:
    return get_object_or_404(Order, number=number, member=member)


def skus_set_aside() -> set[str]:
    """The books of which some copies are out of stock but still in the shop."""
    lines = OrderLine.objects.filter(order__status__in=COMES_FROM[Status.COLLECTED])
    return set(lines.values_list("sku", flat=True))


def quote(lines: Sequence[Line]) -> str:
    """Stands for what a buyer was shown: these books, this many, at these prices."""
    return digest(str([(line.book.pk, line.quantity, str(line.book.price)) for line in lines]))


@atomic_write
def place(
    member: Member, *, key: str, delivery: Delivery, payment: Payment, agreed: str | None = None
) -> Order:
    """Orders the member's cart. The same key again returns the same order.

    With `agreed`, a `quote`, the order is refused if anything differs from what was shown.
    """
    members.lock(member)
    if earlier := Order.objects.filter(member=member, key_digest=digest(key)).first():
        return earlier
    cart = Cart.of_member(member)
    checkout_id = cart.checkout_id()
    if Order.objects.filter(member=member, checkout_id=checkout_id).exists():
        raise Conflict(_("This cart has just been ordered."))
    lines = cart.lines(lock=True)
    _check(lines, agreed)
    for line in lines:
        line.book.stock -= line.quantity
        line.book.save(update_fields=["stock"])
    order = Order.objects.create(
        member=member,
        key_digest=digest(key),
        checkout_id=checkout_id,
        delivery=delivery,
        payment=payment,
        total=total(lines),
        currency=settings.CURRENCY,
    )
    OrderLine.objects.bulk_create(
        OrderLine(
            order=order,
            book=line.book,
            sku=line.book.sku,
            title=line.book.title,
            price=line.book.price or 0,
            quantity=line.quantity,
        )
        for line in lines
    )
    after_commit(cart.take, {line.book.pk: line.quantity for line in lines})
    return order


def _check(lines: Sequence[Line], agreed: str | None) -> None:
    if not lines:
        raise Conflict(_("Your cart is empty."))
    if problems := [line.problem for line in lines if line.problem]:
        raise Conflict(" ".join(problems))
    if agreed is not None and agreed != quote(lines):
        raise Conflict(_("A price or your cart has changed. Please check the order again."))


def can_move(order: Order, to: Status) -> bool:
    return order.status in COMES_FROM[to]


@atomic_write
def move(order: Order, to: Status) -> None:
    """A conditional UPDATE, so that of two simultaneous cancels only one restocks."""
    moved = Order.objects.filter(pk=order.pk, status__in=COMES_FROM[to]).update(status=to)
    order.refresh_from_db(fields=["status"])
    if not moved:
        raise Conflict(
            _("%(order)s cannot become “%(to)s”: it is “%(status)s”.")
            % {"order": order, "to": to.label, "status": order.get_status_display()}
        )
    if to == Status.CANCELLED:
        for book, quantity in order.lines.order_by("book_id").values_list("book_id", "quantity"):
            Book.objects.filter(pk=book).update(stock=F("stock") + quantity)
