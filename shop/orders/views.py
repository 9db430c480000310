"""The pages of a buyer's own orders."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import redirect_to_login
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts.auth import MemberRequest, signed_in
from accounts.mail import is_mail_printed, why_mail_is_blocked
from accounts.sessions import public_page
from core.http import refusals_on, showing_refusals
from shop.orders import invoices, mail, queries, services
from shop.orders.forms import FindOrderForm
from shop.orders.models import Order, OrderEvent
from shop.storefront.countries import country_name


@login_required
@never_cache
def order_list(request: MemberRequest) -> HttpResponse:
    placed = request.user.orders.prefetch_related("lines", "refunds")
    page = Paginator(placed, 20).get_page(request.GET.get("page"))
    return render(request, "shop/orders/list.html", {"page": page})


@never_cache
def find_order(request: HttpRequest) -> HttpResponse:
    form = FindOrderForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with refusals_on(form):
            address = request.META.get("REMOTE_ADDR", "")
            mail.send_order_links(form.cleaned_data["email"], client_address=address)
            text = _(
                "If that address has orders, we will mail it their links, at most %(limit)d times"
                " a day."
            )
            messages.info(request, text % {"limit": mail.LINKS_TO_AN_ADDRESS.calls})
            return redirect("shop:find_order")
    context = {
        "form": form,
        "is_mail_held": why_mail_is_blocked(),
        "is_printed": is_mail_printed(),
    }
    return render(request, "shop/orders/find.html", context)


@never_cache
@public_page
def order_page(request: HttpRequest, number: int) -> HttpResponse:
    member = signed_in(request)
    if member is None and "key" not in request.GET:
        return redirect_to_login(request.path)
    order = queries.order_for_visitor(request, number)
    ebooks = queries.owned_ebooks(order.member).filter(order=order) if order.member else []
    context = {
        "order": order,
        "events": order.events.exclude(kind__in=OrderEvent.STAFF_ONLY),
        "ebook_ids": [line.book_id for line in ebooks],
        "can_cancel": services.buyer_may_cancel(order),
    }
    return render(request, "shop/orders/order.html", context)


@never_cache
@public_page
def invoice_page(request: HttpRequest, number: int, reference: str) -> HttpResponse:
    if not request.user.is_authenticated and "key" not in request.GET:
        return redirect_to_login(request.path)
    if request.user.is_staff and request.user.has_perm("shop.view_order"):
        order = get_object_or_404(Order, number=number)
    else:
        order = queries.order_for_visitor(request, number)
    issued = {each.reference: each for each in order.invoices.all()}
    if reference not in issued:
        raise Http404
    context = {
        "order": order,
        "invoice": issued[reference],
        "original": next((each for each in issued.values() if not each.refund_id), None),
        "tax_rows": invoices.tax_by_rate(order),
        "country": country_name(order.country),
    }
    return render(request, "shop/orders/invoice.html", context)


@require_POST
def cancel_order(request: HttpRequest, number: int) -> HttpResponse:
    order = queries.order_for_visitor(request, number)
    with showing_refusals(request):
        services.cancel_as_buyer(order)
        messages.success(request, _("Your order is cancelled."))
    return redirect(order.private_url if "key" in request.GET else order)
