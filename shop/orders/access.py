"""Who may see an order, and which e-books a member has bought."""

from django.db.models import QuerySet
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from django.utils.crypto import constant_time_compare

from accounts.auth import signed_in
from accounts.models import Member
from shop.orders.models import Order, OrderLine, standing_ebooks


def order_for(member: Member, number: int) -> Order:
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


def ordered_ebooks() -> QuerySet[OrderLine]:
    return standing_ebooks(OrderLine.objects.all())


def paid_ebooks() -> QuerySet[OrderLine]:
    return ordered_ebooks().filter(order__paid_at__isnull=False)


def open_ebooks(member: Member) -> QuerySet[OrderLine]:
    return paid_ebooks().filter(order__member=member)
