"""What the desk's pages share."""

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from core.http import redirect_back
from shop.orders.models import Order


def back_to(request: HttpRequest, order: Order) -> HttpResponse:
    return redirect_back(request, reverse("admin:shop_order_change", args=[order.pk]))
