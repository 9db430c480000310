"""Marks sales in the log, and passes the visitor id on at sign-in and sign-out."""

from django.http import HttpRequest

from accounts.models import Member
from analytics.logs import visitors
from analytics.logs.files import ADDED, ORDERED
from analytics.logs.middleware import OUTCOME
from shop.orders.models import Order


def mark_added(request: HttpRequest, **_signal: object) -> None:
    request.META[OUTCOME] = ADDED


def mark_ordered(request: HttpRequest, order: Order, **_signal: object) -> None:
    request.META[OUTCOME] = f"{ORDERED}&order={order.number}"


def take_over_visitor_id(request: HttpRequest, user: Member, **_signal: object) -> None:
    visitors.take_over(request, user.pk)


def hand_back_visitor_id(request: HttpRequest, user: Member | None, **_signal: object) -> None:
    if user:
        visitors.hand_back(request, user.pk)
