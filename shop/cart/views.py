from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts.auth import MemberRequest, signed_in
from core.errors import Invalid, Refusal
from core.http import redirect_back, showing_refusals
from core.prepared import prepared
from shop.cart import saved
from shop.cart.cart import MAX_QUANTITY, Cart, total
from shop.cart.contents import contents
from shop.cart.signals import added_to_cart
from shop.cart.visitor import cart_to_fill, existing_cart, why_empty
from shop.catalogue.models import Book, Format

QUANTITY = forms.IntegerField()


@prepared
def _offered(sku: str) -> QuerySet[Book]:
    return Book.objects.only_cards().filter(sku=sku)


def _quantity(request: HttpRequest, field: str = "quantity") -> int:
    try:
        return int(QUANTITY.clean(request.POST.get(field, "1")))
    except ValidationError as error:
        raise Invalid(_("Enter the number of copies as a whole number.")) from error


def _format(request: HttpRequest) -> str:
    format = request.POST.get("format", Format.PRINT)
    if format not in Format.values:
        raise Http404
    return format


def _keep_typed(request: HttpRequest) -> bool:
    """The cart's page is one form, so any of its buttons saves the quantities changed on it.

    False if one was refused.
    """
    cart, form = existing_cart(request), request.POST
    changed = {
        name
        for name in form
        if name.startswith("copies-") and form[name] != form.get(f"initial-{name}")
    }
    if cart is None or not changed:
        return True
    is_kept = True
    for line in cart.lines():
        if not line.is_ebook and (field := f"copies-{line.book.pk}") in changed:
            try:
                cart.set(line.book, _quantity(request, field))
            except Refusal as refusal:
                messages.error(request, f"“{line.book}”: {refusal}")
                is_kept = False
    return is_kept


@never_cache
def cart_page(request: HttpRequest) -> HttpResponse:
    lines, saved_lines = contents(existing_cart(request), signed_in(request))
    context = {
        "lines": lines,
        "total": total(lines),
        "has_problem": any(line.problem for line in lines),
        "saved": saved_lines,
        "cart_size": sum(line.quantity for line in lines),  # Or the header would ask again.
        "max_quantity": MAX_QUANTITY,
    }
    return render(request, "shop/cart.html", context)


@require_POST
def add_to_cart(request: HttpRequest, sku: str) -> HttpResponse:
    if not (found := _offered(sku)):
        raise Http404
    book = found[0]
    with showing_refusals(request):
        cart_to_fill(request).add(book, _quantity(request), _format(request))
        added_to_cart.send(Cart, request=request)
        messages.success(request, _("“%(title)s” is in your cart.") % {"title": book}, "to-cart")
    return redirect_back(request, book.get_absolute_url())


@require_POST
def update_cart(request: HttpRequest) -> HttpResponse:
    cart = existing_cart(request)
    if not (cart and cart.quantities()):
        messages.error(request, why_empty(signed_in(request)))
    elif _keep_typed(request):
        return redirect_back(request, reverse("shop:cart"))
    return redirect("shop:cart")


@require_POST
def set_quantity(request: HttpRequest, sku: str) -> HttpResponse:
    _keep_typed(request)
    book, format = get_object_or_404(Book, sku=sku), _format(request)
    cart = existing_cart(request)
    if cart and (book.pk, format) in cart.quantities():
        with showing_refusals(request):
            cart.set(book, _quantity(request), format)
    return redirect("shop:cart")


@require_POST
@login_required
def save_for_later(request: MemberRequest, sku: str) -> HttpResponse:
    _keep_typed(request)
    wanted = (sku, _format(request))
    lines = [x for x in cart_to_fill(request).lines() if (x.book.sku, x.format) == wanted]
    saved.save_for_later(request.user, lines)
    return redirect("shop:cart")


@require_POST
@login_required
def move_to_cart(request: MemberRequest, sku: str) -> HttpResponse:
    _keep_typed(request)
    with showing_refusals(request):
        if saved.move_to_cart(request.user, get_object_or_404(Book, sku=sku), _format(request)):
            added_to_cart.send(Cart, request=request)
    return redirect("shop:cart")


@require_POST
@login_required
def move_all_to_cart(request: MemberRequest) -> HttpResponse:
    _keep_typed(request)
    with showing_refusals(request):
        for line in saved.lines_of(request.user):
            if not line.problem and saved.move_to_cart(request.user, line.book, line.format):
                added_to_cart.send(Cart, request=request)
    return redirect("shop:cart")


@require_POST
@login_required
def remove_saved(request: MemberRequest, sku: str) -> HttpResponse:
    _keep_typed(request)
    saved.remove(request.user, get_object_or_404(Book, sku=sku), _format(request))
    return redirect("shop:cart")
