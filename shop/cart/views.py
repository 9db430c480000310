"""The cart's page and its buttons."""

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts.auth import MemberRequest, signed_in
from core.errors import Invalid, Refusal
from core.http import redirect_back, showing_refusals
from shop.cart import queries, services
from shop.cart.cart import MAX_QUANTITY, Cart
from shop.cart.signals import added_to_cart
from shop.cart.summary import summarise
from shop.catalogue.models import Edition, Format
from shop.catalogue.queries import edition_or_404
from shop.orders.queries import order_for_visitor

QUANTITY = forms.IntegerField()


def _quantity(request: HttpRequest, field: str = "quantity") -> int:
    try:
        return int(QUANTITY.clean(request.POST.get(field, "1")))
    except ValidationError as error:
        raise Invalid(_("Enter the number of copies as a whole number.")) from error


def _edition(request: HttpRequest, sku: str) -> Edition:
    format = request.POST.get("format", Format.PRINT)
    if format not in Format.values:
        raise Http404
    return edition_or_404(sku, format)


def _save_quantities(request: HttpRequest) -> bool:
    """The cart's page is one form, so any of its buttons saves the quantities changed on it.

    Returns False if one was refused.
    """
    cart, form = queries.existing_cart(request), request.POST
    changed = {
        name
        for name in form
        if name.startswith("copies-") and form[name] != form.get(f"initial-{name}")
    }
    if cart is None or not changed:
        return True
    all_saved = True
    for line in cart.lines():
        if not line.is_ebook and (field := f"copies-{line.edition.pk}") in changed:
            try:
                cart.set(line.edition, _quantity(request, field))
            except Refusal as refusal:
                messages.error(request, f"“{line.edition}”: {refusal}")
                all_saved = False
    return all_saved


@never_cache
def cart_page(request: HttpRequest) -> HttpResponse:
    lines, saved = queries.cart_and_saved_lines(queries.existing_cart(request), signed_in(request))
    context = {
        "lines": lines,
        **summarise(lines, signed_in(request))._asdict(),
        "has_problem": any(line.problem for line in lines),
        "saved": saved,
        "cart_size": sum(line.quantity for line in lines),  # Saves the header a Redis call.
        "max_quantity": MAX_QUANTITY,
    }
    return render(request, "shop/cart/cart.html", context)


@require_POST
def add_to_cart(request: HttpRequest, sku: str) -> HttpResponse:
    chosen = request.POST.get("edition", sku)  # In the picker.
    edition = _edition(request, chosen)
    if not edition.book.is_listed:
        raise Http404
    with showing_refusals(request):
        services.get_or_create_cart(request).add(edition, _quantity(request))
        added_to_cart.send(Cart, request=request)
        messages.success(request, _("“%(title)s” is in your cart.") % {"title": edition}, "to-cart")
    return redirect_back(request, reverse("book", args=[chosen]))


@require_POST
def update_cart(request: HttpRequest) -> HttpResponse:
    cart = queries.existing_cart(request)
    if not (cart and cart.quantities()):
        messages.error(request, queries.emptied_cart_message(signed_in(request)))
    elif _save_quantities(request):
        return redirect_back(request, reverse("shop:cart"))
    return redirect("shop:cart")


@require_POST
def set_quantity(request: HttpRequest, sku: str) -> HttpResponse:
    _save_quantities(request)
    edition, cart = _edition(request, sku), queries.existing_cart(request)
    if cart and edition.pk in cart.quantities():
        with showing_refusals(request):
            cart.set(edition, _quantity(request))
    return redirect("shop:cart")


@require_POST
@login_required
def save_for_later(request: MemberRequest, sku: str) -> HttpResponse:
    _save_quantities(request)
    wanted = _edition(request, sku)
    in_cart = Cart.of_member(request.user).lines()
    lines = [line for line in in_cart if line.edition == wanted]
    services.save_for_later(request.user, lines)
    return redirect("shop:cart")


@require_POST
@login_required
def move_to_cart(request: MemberRequest, sku: str) -> HttpResponse:
    _save_quantities(request)
    with showing_refusals(request):
        if services.move_to_cart(request.user, _edition(request, sku)):
            added_to_cart.send(Cart, request=request)
    return redirect("shop:cart")


@require_POST
@login_required
def move_all_to_cart(request: MemberRequest) -> HttpResponse:
    _save_quantities(request)
    with showing_refusals(request):
        for line in queries.saved_lines(request.user):
            if not line.problem and services.move_to_cart(request.user, line.edition):
                added_to_cart.send(Cart, request=request)
    return redirect("shop:cart")


@require_POST
@login_required
def remove_saved(request: MemberRequest, sku: str) -> HttpResponse:
    _save_quantities(request)
    services.remove_saved(request.user, _edition(request, sku))
    return redirect("shop:cart")


@require_POST
def order_again(request: HttpRequest, number: int) -> HttpResponse:
    """Puts the books of an order back in the cart."""
    order = order_for_visitor(request, number)
    for line in order.lines.select_related("edition__book"):
        if line.edition is None:
            messages.error(request, _("“%(title)s” is not for sale now.") % {"title": line.title})
            continue
        with showing_refusals(request):
            services.get_or_create_cart(request).raise_to(line.edition, line.quantity)
            added_to_cart.send(Cart, request=request)
    return redirect("shop:cart")
