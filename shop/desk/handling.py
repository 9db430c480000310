"""The pages that take an order a step further. Refunds have their own, in `refunding`."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.forms import Form
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from accounts.auth import MemberRequest
from core.admin import admin_page, require_permissions
from core.forms import ChangesOnly
from core.http import showing_refusals
from shop.desk import roles, steps
from shop.desk.forms import CancelForm, ReferenceForm, TrackingForm
from shop.desk.pages import back_to
from shop.desk.steps import mark_paid, too_late
from shop.orders import fulfilment
from shop.orders.fulfilment import Tracking
from shop.orders.models import Order, OrderEvent, Status

RECORDED_AS = {
    "paid": OrderEvent.Kind.PAID,
    "ship": OrderEvent.Kind.SHIPPED,
    "cancel": OrderEvent.Kind.CANCELLED,
}


class CorrectionForm(ChangesOnly, TrackingForm):
    pass


def order_for(request: MemberRequest, number: int, step: str) -> Order:
    require_permissions(request, roles.SEE_ORDERS)
    order = get_object_or_404(Order, pk=number)
    require_permissions(request, *steps.permissions_for(step, order))
    return order


@require_POST
def ready(request: MemberRequest, number: int) -> HttpResponse:
    order = order_for(request, number, "ready")
    with showing_refusals(request):
        fulfilment.mark_ready(order, by=request.user)
        messages.success(request, _("%(order)s is ready to collect.") % {"order": order})
    return back_to(request, order)


@require_POST
def collected(request: MemberRequest, number: int) -> HttpResponse:
    order = order_for(request, number, "collected")
    with showing_refusals(request):
        fulfilment.mark_collected(order, by=request.user)
        messages.success(request, _("%(order)s is collected.") % {"order": order})
    return back_to(request, order)


def paid(request: MemberRequest, number: int) -> HttpResponse:
    def record(order: Order, reference: str) -> None:
        if not mark_paid(order, reference=reference, by=request.user):
            messages.info(request, _("%(order)s was already paid.") % {"order": order})
        elif order.status == Status.CANCELLED:
            text = _("%(order)s can no longer be filled, so the payment is owed back.")
            messages.warning(request, text % {"order": order})
        else:
            messages.success(request, _("%(order)s is paid.") % {"order": order})

    return _ask(request, number, "paid", ReferenceForm, record)


def ship(request: MemberRequest, number: int) -> HttpResponse:
    def record(order: Order, **tracking: str) -> None:
        fulfilment.ship(order, Tracking.as_typed(**tracking), by=request.user)
        messages.success(request, _("%(order)s is shipped.") % {"order": order})

    return _ask(request, number, "ship", TrackingForm, record)


def tracking(request: MemberRequest, number: int) -> HttpResponse:
    def record(order: Order, **tracking: str) -> None:
        fulfilment.correct_tracking(order, Tracking.as_typed(**tracking), by=request.user)
        messages.success(request, _("The tracking is saved."))

    return _ask(request, number, "tracking", CorrectionForm, record)


def cancel(request: MemberRequest, number: int) -> HttpResponse:
    def record(order: Order, reason: str) -> None:
        fulfilment.cancel(order, by=request.user, reason=reason)
        messages.success(request, _("%(order)s is cancelled.") % {"order": order})

    return _ask(request, number, "cancel", CancelForm, record)


def _ask(
    request: MemberRequest,
    number: int,
    step: str,
    form_class: type[Form],
    record: Callable[..., None],
) -> HttpResponse:
    """Shows the step's form, and passes its answers to `record`. A refusal shows it again."""
    order = order_for(request, number, step)
    known: dict[str, Any] = {name: getattr(order, name, "") for name in form_class.base_fields}
    if request.method == "POST":
        form = form_class(request.POST, initial=known)
        if form.is_valid():
            with showing_refusals(request):
                record(order, **form.cleaned_data)
                return back_to(request, order)
    elif steps.IS_LEGAL[step](order):
        form = form_class(initial=known)
    elif order.events.filter(kind=RECORDED_AS.get(step)).exists():  # As after going Back.
        text = _("That has been done already: %(order)s is “%(status)s”.")
        messages.info(request, text % {"order": order, "status": order.get_status_display()})
        return back_to(request, order)
    else:
        messages.error(request, too_late(order))
        return back_to(request, order)
    title = steps.label_for(step, order)
    return admin_page(request, f"desk/steps/{step}.html", title=title, order=order, form=form)
