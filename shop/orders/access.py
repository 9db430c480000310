"""Who may see an order, and which e-books a member has bought."""

from django.db.models import QuerySet
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from django.utils.crypto import constant_time_compare

from accounts.models import Member
from accounts.requests import signed_in
from shop.catalogue.models import Format
from shop.orders.models import Order, OrderLine, Status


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


def open_ebooks(member: Member) -> QuerySet[OrderLine]:
    """Paid for, and neither cancelled nor refunded."""
    lines = OrderLine.objects.filter(format=Format.EBOOK, refunded_quantity=0, book__isnull=False)
    paid = lines.filter(order__member=member, order__paid_at__isnull=False)
    return paid.exclude(order__status=Status.CANCELLED)
