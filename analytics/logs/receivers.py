"""Marks sales in the log, and passes the visitor id on at sign-in and sign-out."""

from django.contrib.auth.signals import user_logged_in, user_logged_out
from django.dispatch import receiver
from django.http import HttpRequest

from accounts.models import Member
from analytics.logs import visitors
from analytics.logs.files import ADDED, ORDERED
from analytics.logs.middleware import OUTCOME
from shop.cart.signals import added_to_cart
from shop.checkout.signals import order_placed


@receiver(added_to_cart)
def mark_added(request: HttpRequest, **_signal: object) -> None:
    request.META[OUTCOME] = ADDED


@receiver(order_placed)
def mark_ordered(request: HttpRequest, **_signal: object) -> None:
    request.META[OUTCOME] = ORDERED


@receiver(user_logged_in)
def take_over_visitor_id(request: HttpRequest, user: Member, **_signal: object) -> None:
    visitors.take_over(request, user.pk)


@receiver(user_logged_out)
def hand_back_visitor_id(request: HttpRequest, user: Member | None, **_signal: object) -> None:
    if user:
        visitors.hand_back(request, user.pk)
