"""What the desk's pages share."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import reverse

from core.pages import redirect_back
from shop.orders.models import Order


def desk_page(request: HttpRequest, template: str, **context: Any) -> HttpResponse:
    return TemplateResponse(request, template, {**admin.site.each_context(request), **context})


def back_to(request: HttpRequest, order: Order) -> HttpResponse:
    return redirect_back(request, reverse("admin:shop_order_change", args=[order.pk]))
