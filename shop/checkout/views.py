import secrets

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts.requests import MemberRequest
from core.errors import Invalid
from core.pages import showing_refusals
from shop.catalogue.models import Book
from shop.checkout import orders
from shop.checkout.cart import MAX_QUANTITY, Cart, Line, total
from shop.checkout.models import Delivery, Payment, Status
from shop.checkout.visitor import cart_to_fill, existing_cart


def _summary(lines: list[Line]) -> dict[str, object]:
    has_problem = any(line.problem for line in lines)
    return {"lines": lines, "total": total(lines), "has_problem": has_problem}


def _quantity(request: HttpRequest) -> int:
    try:
        return int(forms.IntegerField().clean(request.POST.get("quantity", "1")))
    except ValidationError as error:
        raise Invalid(_("Enter the number of copies as a whole number.")) from error


@never_cache
def cart_page(request: HttpRequest) -> HttpResponse:
    cart = existing_cart(request)
    context = {**_summary(cart.lines() if cart else []), "max_quantity": MAX_QUANTITY}
    return render(request, "shop/cart.html", context)


@require_POST
def add_to_cart(request: HttpRequest, sku: str) -> HttpResponse:
    book = get_object_or_404(Book.objects.listed(), sku=sku)
    with showing_refusals(request):
        cart_to_fill(request).add(book, _quantity(request))
        messages.success(request, _("“%(title)s” is in your cart.") % {"title": book}, "to-cart")
    return redirect(book)


@require_POST
def set_quantity(request: HttpRequest, sku: str) -> HttpResponse:
    book = get_object_or_404(Book, sku=sku)
    cart = existing_cart(request)
    if cart and book.pk in cart.quantities():
        with showing_refusals(request):
            cart.set(book, _quantity(request))
    return redirect("shop:cart")


@login_required
@never_cache
def checkout(request: MemberRequest) -> HttpResponse:
    if request.method == "POST":
        with showing_refusals(request):
            order = orders.place(
                request.user,
                key=request.POST.get("key") or secrets.token_urlsafe(16),
                delivery=Delivery.PICKUP,
                payment=Payment.IN_PERSON,
                agreed=request.POST.get("quote", ""),
            )
            messages.success(request, _("Thank you. Your books are set aside for you."))
            return redirect(order)
        return redirect("shop:checkout")
    lines = Cart.of_member(request.user).lines()
    summary = _summary(lines)
    if not lines or summary["has_problem"]:
        return redirect("shop:cart")
    context = {**summary, "key": secrets.token_urlsafe(16), "quote": orders.quote(lines)}
    return render(request, "shop/checkout.html", context)


@login_required
def order_list(request: MemberRequest) -> HttpResponse:
    placed = request.user.orders.prefetch_related("lines")
    page = Paginator(placed, 20).get_page(request.GET.get("page"))
    return render(request, "shop/orders.html", {"page": page})


@login_required
def order_page(request: MemberRequest, number: int) -> HttpResponse:
    order = orders.order_for(request.user, number)
    context = {"order": order, "can_cancel": orders.can_move(order, Status.CANCELLED)}
    return render(request, "shop/order.html", context)


@require_POST
@login_required
def cancel_order(request: MemberRequest, number: int) -> HttpResponse:
    order = orders.order_for(request.user, number)
    with showing_refusals(request):
        orders.move(order, Status.CANCELLED)
        messages.success(request, _("Your order is cancelled."))
    return redirect(order)
