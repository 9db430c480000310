"""Reads of orders: who may see one, whose it is, and which e-books a member has bought."""

from allauth.account.models import EmailAddress
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from django.utils.crypto import constant_time_compare

from accounts.auth import signed_in
from accounts.models import Member
from shop.orders.models import HOLDING_STOCK, Order, OrderEvent, OrderLine, Refund, active_ebooks


def order_for_member(member: Member, number: int) -> Order:
    return get_object_or_404(Order, number=number, member=member)


def order_for_visitor(request: HttpRequest, number: int) -> Order:
    """For its buyer, or for whoever has the link from its mail."""
    order = get_object_or_404(Order, number=number)
    if constant_time_compare(request.GET.get("key", ""), order.secret):
        return order
    member = signed_in(request)
    if member is None or member.pk != order.member_id:
        raise Http404
    return order


def orders_placed_by(member: Member) -> QuerySet[Order]:
    """Leaves out those that a guest placed with the member's email address."""
    return member.orders.filter(events__kind=OrderEvent.Kind.PLACED, events__by=member)


def orders_with_email(email: str, orders: QuerySet[Order]) -> list[Order]:
    found = orders.filter(email__iexact=email, awaits_erasure=False)
    # MySQL also takes "ánn@" for "ann@", so the addresses are compared again here.
    return [order for order in found if order.email.lower() == email.lower()]


def member_with_email(email: str) -> Member | None:
    """The member who has confirmed exactly this address, whatever its case."""
    found = EmailAddress.objects.filter(email=email.lower(), verified=True, user__is_active=True)
    return next((row.user for row in found if row.email.lower() == email.lower()), None)


def owed_refunds() -> QuerySet[Refund]:
    return Refund.objects.filter(state__in=[Refund.State.PENDING, Refund.State.FAILED])


def unfinished_orders(orders: QuerySet[Order]) -> QuerySet[Order]:
    """Those for which books or money have yet to change hands."""
    owed = owed_refunds().values("order")
    return orders.filter(Q(status__in=HOLDING_STOCK) | Q(pk__in=owed) | Q(is_disputed=True))


def ordered_ebooks() -> QuerySet[OrderLine]:
    return active_ebooks(OrderLine.objects.all())


def paid_ebooks() -> QuerySet[OrderLine]:
    """Those that are open to their buyers. A pre-order is not, until its release."""
    return ordered_ebooks().filter(order__paid_at__isnull=False, awaited=0)


def owned_ebooks(member: Member) -> QuerySet[OrderLine]:
    return paid_ebooks().filter(order__member=member)
