"""The desk's pages in the admin: an order and its steps, refunds, slips, sales and the currency."""

import re
import secrets
from collections.abc import Callable
from typing import Any, BinaryIO

from django.contrib import messages
from django.db.models import QuerySet
from django.forms import Form
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from accounts.auth import MemberRequest
from core.admin import admin_page, require_permissions
from core.files import written_by
from core.http import redirect_back, refusals_on, showing_refusals
from core.tables.writer import CONTENT_TYPES
from shop.desk import currency, forms, queries, roles, sales, services
from shop.desk.models import SalesExport
from shop.orders import refunds
from shop.orders import services as orders
from shop.orders.models import HOLDING_STOCK, Order, OrderEvent, Refund, Status
from shop.orders.services import Tracking
from shop.orders.states import not_now_message
from shop.payments.client import unavailable_reason
from shop.storefront.models import Storefront
from shop.storefront.money import currency_choices, format_money

MAX_ORDERS_AT_ONCE = 200  # To print, or to mark ready.
REFRESH_SECONDS = 2

# The event that shows that a step has been taken.
STEP_EVENTS = {
    "paid": OrderEvent.Kind.PAID,
    "ship": OrderEvent.Kind.SHIPPED,
    "cancel": OrderEvent.Kind.CANCELLED,
}


def _back_to(request: HttpRequest, order: Order) -> HttpResponse:
    return redirect_back(request, reverse("admin:shop_order_change", args=[order.pk]))


# An order's page


@require_safe
def order_page(request: MemberRequest, object_id: int) -> HttpResponse:
    require_permissions(request, roles.SEE_ORDERS)
    return _render_order(request, get_object_or_404(Order, pk=object_id), forms.NoteForm())


@require_POST
def add_note(request: MemberRequest, number: int) -> HttpResponse:
    order, form = queries.order_for_step(request, number, "note"), forms.NoteForm(request.POST)
    if not form.is_valid():
        return _render_order(request, order, form)
    orders.add_note(order, form.cleaned_data["text"], by=request.user)
    messages.success(request, _("The note is added."))
    return _back_to(request, order)


def _render_order(request: MemberRequest, order: Order, note_form: Form) -> HttpResponse:
    return admin_page(
        request,
        "shop/desk/order.html",
        title=str(order),
        order=order,
        lines=order.lines.all(),
        steps=queries.available_steps(request, order),
        has_slip=bool(queries.lines_to_pack(order)),
        refunds=queries.refund_rows(request, order.refunds.all()),
        disputes=order.disputes.all(),
        events=order.events.select_related("by"),
        form=note_form,
    )


# Steps


@require_POST
def mark_ready(request: MemberRequest, number: int) -> HttpResponse:
    order = queries.order_for_step(request, number, "ready")
    with showing_refusals(request):
        orders.mark_ready(order, by=request.user)
        messages.success(request, _("%(order)s is ready to collect.") % {"order": order})
    return _back_to(request, order)


@require_POST
def mark_collected(request: MemberRequest, number: int) -> HttpResponse:
    order = queries.order_for_step(request, number, "collected")
    with showing_refusals(request):
        orders.mark_collected(order, by=request.user)
        messages.success(request, _("%(order)s is collected.") % {"order": order})
    return _back_to(request, order)


def mark_paid(request: MemberRequest, number: int) -> HttpResponse:
    def save(order: Order, reference: str) -> None:
        if not orders.mark_paid(order, reference=reference, by=request.user):
            messages.info(request, _("%(order)s was already paid.") % {"order": order})
        elif order.status == Status.CANCELLED:
            text = _("%(order)s can no longer be filled, so the payment is owed back.")
            messages.warning(request, text % {"order": order})
        else:
            messages.success(request, _("%(order)s is paid.") % {"order": order})

    return _step_page(request, number, "paid", forms.ReferenceForm, save)


def ship(request: MemberRequest, number: int) -> HttpResponse:
    def save(order: Order, **tracking: str) -> None:
        orders.ship_order(order, Tracking.from_input(**tracking), by=request.user)
        messages.success(request, _("%(order)s is shipped.") % {"order": order})

    return _step_page(request, number, "ship", forms.TrackingForm, save)


def correct_tracking(request: MemberRequest, number: int) -> HttpResponse:
    def save(order: Order, **tracking: str) -> None:
        orders.correct_tracking(order, Tracking.from_input(**tracking), by=request.user)
        messages.success(request, _("The tracking is saved."))

    return _step_page(request, number, "tracking", forms.TrackingCorrectionForm, save)


def cancel(request: MemberRequest, number: int) -> HttpResponse:
    def save(order: Order, reason: str) -> None:
        orders.cancel_order(order, by=request.user, reason=reason)
        messages.success(request, _("%(order)s is cancelled.") % {"order": order})

    return _step_page(request, number, "cancel", forms.CancelForm, save)


def _step_page(
    request: MemberRequest,
    number: int,
    step: str,
    form_class: type[Form],
    save: Callable[..., None],
) -> HttpResponse:
    """Shows the step's form, and passes its answers to `save`. A refusal shows the form again."""
    order = queries.order_for_step(request, number, step)
    initial: dict[str, Any] = {name: getattr(order, name, "") for name in form_class.base_fields}
    if request.method == "POST":
        form = form_class(request.POST, initial=initial)
        if form.is_valid():
            with showing_refusals(request):
                save(order, **form.cleaned_data)
                return _back_to(request, order)
    elif queries.IS_POSSIBLE[step](order):
        form = form_class(initial=initial)
    elif order.events.filter(kind=STEP_EVENTS.get(step)).exists():  # As after going Back.
        text = _("That has been done already: %(order)s is “%(status)s”.")
        messages.info(request, text % {"order": order, "status": order.get_status_display()})
        return _back_to(request, order)
    else:
        messages.error(request, not_now_message(order))
        return _back_to(request, order)
    title = queries.step_label(step, order)
    return admin_page(request, f"shop/desk/steps/{step}.html", title=title, order=order, form=form)


# Refunds


def refund(request: MemberRequest, number: int) -> HttpResponse:
    """The form, then a page that shows the amount, and then the refund itself."""
    order = queries.order_for_step(request, number, "refund")
    if "key" not in request.POST and not queries.IS_POSSIBLE["refund"](order):
        if order.refunded and not order.is_disputed:
            messages.info(request, _("%(order)s has nothing left to refund.") % {"order": order})
        else:
            messages.error(request, not_now_message(order))
        return _back_to(request, order)
    form = forms.RefundForm(order, request.POST if request.method == "POST" else None)
    if not request.user.has_perm(roles.PAY_REFUNDS):
        form.fields.pop("is_paid_back", None)
    if form.is_valid() and "change" not in request.POST:
        with showing_refusals(request):
            issued = form.save(by=request.user) if form.is_confirmed else None
            if issued is None:
                return _review_refund(request, form)
            amount = format_money(issued.amount, order.currency)
            messages.success(request, _("A refund of %(amount)s is issued.") % {"amount": amount})
            return _back_to(request, order)
    template = "shop/desk/steps/refund.html"
    return admin_page(request, template, title=_("Refund"), order=order, form=form)


def _review_refund(request: MemberRequest, form: forms.RefundForm) -> HttpResponse:
    return admin_page(
        request,
        "shop/desk/steps/refund_review.html",
        title=_("Confirm the refund"),
        order=form.order,
        refund=form.cleaned_data,
        chosen=form.chosen(),
        ends_order=form.calculator().ends_order(form.cleaned_data["agreed"]),
        is_in_shop=form.order.status in HOLDING_STOCK,
        recent=refunds.recent_refund(form.order),
        stripe_problem=unavailable_reason(),
        answers={**form.answers(), "key": secrets.token_hex()},
    )


def mark_paid_back(request: MemberRequest, number: int, refund_id: int) -> HttpResponse:
    require_permissions(request, roles.SEE_ORDERS, roles.PAY_REFUNDS)
    owed = get_object_or_404(Refund, pk=refund_id, order=number)
    form = forms.ReferenceForm(request.POST if request.method == "POST" else None)
    if owed.state == Refund.State.PAID:
        messages.info(request, _("This refund is already paid back."))
    elif not queries.can_pay_by_hand(owed):
        messages.error(request, queries.refund_progress(owed))
    elif form.is_valid():
        with showing_refusals(request):
            refunds.mark_refund_paid(owed, by=request.user, **form.cleaned_data)
            messages.success(request, _("The refund is paid back."))
    else:
        template, title = "shop/desk/steps/paid_back.html", _("Mark paid back")
        return admin_page(request, template, title=title, order=owed.order, refund=owed, form=form)
    return _back_to(request, owed.order)


# Packing slips


@require_safe
def packing_slips(request: HttpRequest) -> HttpResponse:
    """For `?orders=1,2,3`, or else for the orders to pack."""
    require_permissions(request, roles.SEE_ORDERS)
    if "orders" not in request.GET:
        return render_slips(request, queries.QUEUES["to-pack"].orders())
    numbers = re.findall(r"\b[0-9]{1,18}\b", request.GET["orders"])
    return render_slips(request, Order.objects.filter(pk__in=numbers[: MAX_ORDERS_AT_ONCE + 1]))


def render_slips(request: HttpRequest, chosen: QuerySet[Order]) -> HttpResponse:
    limit = MAX_ORDERS_AT_ONCE
    found = list(chosen.order_by("number").prefetch_related("lines")[: limit + 1])
    slips = [(order, lines) for order in found[:limit] if (lines := queries.lines_to_pack(order))]
    if not slips:
        messages.warning(request, _("There is nothing to pack in these orders."))
        return redirect("admin:shop_order_changelist")
    cut_at = limit if len(found) > limit else None
    context = {"slips": slips, "shop": Storefront.load(), "cut_at": cut_at}
    return render(request, "shop/desk/slips.html", context)


# Sales


def export_sales(request: MemberRequest) -> HttpResponseBase:
    """A small export downloads at once, also from a link. A large one needs a POST."""
    require_permissions(request, roles.SEE_SALES)
    today = timezone.localdate()
    initial = {"first": today.replace(day=1), "last": today}
    form = forms.SalesForm(request.POST or request.GET or None, initial=initial)
    if form.is_valid():
        with showing_refusals(request):
            asked = form.cleaned_data
            days = sales.DateRange(asked["first"], asked["last"])
            by, format = asked["by"], asked["format"]
            if not services.needs_job(days):
                file = written_by(lambda file: sales.write_sales(file, days, by, format))
                return _sales_response(file, sales.file_name(days, by, format), format)
            if request.method == "POST":
                return redirect(services.start_export(request.user, days, by, format))
            messages.info(request, _("This export is large. Choose Export to have it prepared."))
    recent = SalesExport.unexpired().order_by("-pk")
    title = _("Export sales")
    return admin_page(request, "shop/desk/sales.html", title=title, form=form, recent=recent)


def sales_export_page(request: HttpRequest, pk: int) -> HttpResponse:
    export = _export_for(request, pk)
    if request.method == "POST":
        with showing_refusals(request):
            services.cancel_export(export)
        return redirect(export)
    page = admin_page(request, "shop/desk/sales_export.html", title=_("Export sales"), job=export)
    if export.is_working:
        page["Refresh"] = str(REFRESH_SECONDS)
    return page


@require_safe
def download_sales_export(request: HttpRequest, pk: int) -> HttpResponseBase:
    export = _export_for(request, pk)
    if not export.is_ready:
        return redirect(export)  # Its page says why.
    return _sales_response(export.file.open("rb"), str(export), export.format)


def _export_for(request: HttpRequest, pk: int) -> SalesExport:
    require_permissions(request, roles.SEE_SALES)
    return get_object_or_404(SalesExport.unexpired(), pk=pk)


def _sales_response(file: BinaryIO, name: str, format: str) -> FileResponse:
    return FileResponse(file, as_attachment=True, filename=name, content_type=CONTENT_TYPES[format])


# The currency


def change_currency(request: HttpRequest) -> HttpResponse:
    """Asks for an exchange rate, shows the new prices, and then sets them."""
    require_permissions(
        request, "shop.change_storefront", "shop.change_book", "shop.change_shippingrate"
    )
    old, new = Storefront.load().currency, request.GET.get("new", "")
    if new == old:
        messages.info(request, _("The shop's prices are in %s.") % new)
    if new == old or new not in dict(currency_choices()):
        return redirect("admin:shop_storefront_changelist")
    data = request.POST or (request.GET if "rate" in request.GET else None)
    form = forms.ExchangeRateForm(data, old=old, new=new)
    preview = {}
    if form.is_valid():
        conversion = currency.Conversion(**form.cleaned_data)
        with refusals_on(form):
            if request.method == "POST":
                currency.convert_prices(conversion)
                messages.success(request, _("The shop's prices are now in %s.") % conversion.new)
                return redirect("admin:shop_storefront_changelist")
            preview = currency.preview(conversion)
    title = _("Change the currency from %(old)s to %(new)s") % {"old": old, "new": new}
    return admin_page(request, "shop/desk/currency.html", title=title, form=form, **preview)
