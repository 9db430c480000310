"""A buyer's own orders."""

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import redirect_to_login
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts import mail
from accounts.auth import MemberRequest, signed_in
from accounts.sessions import public_page
from core.http import refusals_on, showing_refusals
from shop.cart.cart import Cart
from shop.cart.signals import added_to_cart
from shop.cart.visitor import cart_to_fill
from shop.chapters.queries import copies_of
from shop.orders import fulfilment, guests
from shop.orders.access import open_ebooks, order_for_visitor
from shop.orders.models import Order, OrderEvent


class FindOrderForm(forms.Form):
    email = forms.EmailField(
        label=gettext_lazy("Email"),
        max_length=254,
        widget=forms.EmailInput({"autocomplete": "email"}),
    )


@login_required
@never_cache
def order_list(request: MemberRequest) -> HttpResponse:
    placed = request.user.orders.prefetch_related("lines", "refunds")
    page = Paginator(placed, 20).get_page(request.GET.get("page"))
    return render(request, "shop/orders.html", {"page": page})


@never_cache
def find_order(request: HttpRequest) -> HttpResponse:
    form = FindOrderForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with refusals_on(form):
            address = request.META.get("REMOTE_ADDR", "")
            guests.send_links(form.cleaned_data["email"], client_address=address)
            text = _(
                "If that address has orders, we will mail it their links, at most %(limit)d times"
                " a day."
            )
            messages.info(request, text % {"limit": guests.LINKS_TO_AN_ADDRESS.calls})
            return redirect("shop:find_order")
    context = {
        "form": form,
        "is_mail_held": mail.why_mail_is_blocked(),
        "is_printed": mail.is_mail_printed(),
    }
    return render(request, "shop/find_order.html", context)


@never_cache
@public_page
def order_page(request: HttpRequest, number: int) -> HttpResponse:
    member = signed_in(request)
    if member is None and "key" not in request.GET:
        return redirect_to_login(request.path)
    order = order_for_visitor(request, number)
    ebooks = open_ebooks(order.member).filter(order=order) if order.member else []
    context = {
        "order": order,
        "events": order.events.exclude(kind__in=OrderEvent.STAFF_ONLY),
        "copies": copies_of([line.book_id for line in ebooks if line.book_id]).values(),
        "can_cancel": fulfilment.buyer_may_cancel(order),
    }
    return render(request, "shop/order.html", context)


def _back_to(request: HttpRequest, order: Order) -> HttpResponse:
    return redirect(order.private_url if "key" in request.GET else order)


@require_POST
def cancel_order(request: HttpRequest, number: int) -> HttpResponse:
    order = order_for_visitor(request, number)
    with showing_refusals(request):
        fulfilment.cancel_as_buyer(order)
        messages.success(request, _("Your order is cancelled."))
    return _back_to(request, order)


@require_POST
def order_again(request: HttpRequest, number: int) -> HttpResponse:
    order = order_for_visitor(request, number)
    for line in order.lines.select_related("book"):
        if line.book is None:
            messages.error(request, _("“%(title)s” is not for sale now.") % {"title": line.title})
            continue
        with showing_refusals(request):
            cart_to_fill(request).raise_to(line.book, line.quantity, line.format)
            added_to_cart.send(Cart, request=request)
    return redirect("shop:cart")
