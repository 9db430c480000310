"""The pages that issue a refund, and that record it as paid back."""

import secrets
from datetime import timedelta

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.auth import MemberRequest
from accounts.models import Member
from core.admin import admin_page, require_permissions
from core.db import atomic_write
from core.http import showing_refusals
from shop.desk import roles, steps
from shop.desk.forms import ReferenceForm
from shop.desk.handling import order_for
from shop.desk.pages import back_to
from shop.desk.refund_form import RefundForm
from shop.orders import refunds, states
from shop.orders.models import HOLDING_STOCK, Order, Refund
from shop.storefront.money import written
from shop.stripe_checkout import client

# Going Back and sending the form again looks just like a second refund, so that one is asked about.
MAY_BE_A_REPEAT_FOR = timedelta(hours=24)


def refund(request: MemberRequest, number: int) -> HttpResponse:
    order = order_for(request, number, "refund")
    if "key" not in request.POST and not steps.IS_LEGAL["refund"](order):
        if order.refunded and not order.is_disputed:
            messages.info(request, _("%(order)s has nothing left to refund.") % {"order": order})
        else:
            messages.error(request, steps.too_late(order))
        return back_to(request, order)
    form = RefundForm(order, request.POST if request.method == "POST" else None)
    if not request.user.has_perm(roles.SETTLE_REFUNDS):
        form.fields.pop("is_paid_back", None)
    if form.is_valid() and "change" not in request.POST:
        with showing_refusals(request):
            issued = _issue(form, request.user) if form.is_confirmed else None
            if issued is None:
                return _review(request, form)
            amount = written(issued.amount, order.currency)
            messages.success(request, _("A refund of %(amount)s is issued.") % {"amount": amount})
            return back_to(request, order)
    return admin_page(request, "desk/steps/refund.html", title=_("Refund"), order=order, form=form)


def _review(request: MemberRequest, form: RefundForm) -> HttpResponse:
    order = form.order
    return admin_page(
        request,
        "desk/steps/refund_review.html",
        title=_("Confirm the refund"),
        order=order,
        refund=form.cleaned_data,
        chosen=form.chosen(),
        ends_order=form.ends_order(),
        is_in_shop=order.status in HOLDING_STOCK,
        recent=_recent_refund(order),
        obstacle=client.obstacle(),
        answers={**form.answers(), "key": secrets.token_hex()},
    )


def _recent_refund(order: Order) -> Refund | None:
    return order.refunds.filter(created_at__gt=timezone.now() - MAY_BE_A_REPEAT_FOR).last()


@atomic_write
def _issue(form: RefundForm, by: Member) -> Refund | None:
    """None if another was issued lately, and the form does not say that this is a further one."""
    order, answers = form.order, form.cleaned_data
    states.lock(order)
    if earlier := refunds.issued_with(order, answers["key"]):
        return earlier
    recent = _recent_refund(order)
    # One that no longer fits is refused below, with the reason.
    if recent and recent.pk != answers["besides"] and answers["agreed"] <= order.refundable:
        return None
    return refunds.issue(
        order,
        key=answers["key"],
        amount=answers["agreed"],
        quantities=form.quantities(),
        restock=answers["restock"],
        reason=answers["reason"],
        is_paid_back=answers.get("is_paid_back", False),
        by=by,
    )


def settle(request: MemberRequest, number: int, refund_id: int) -> HttpResponse:
    require_permissions(request, roles.SEE_ORDERS, roles.SETTLE_REFUNDS)
    owed = get_object_or_404(Refund, pk=refund_id, order=number)
    if owed.state == Refund.State.PAID:
        messages.info(request, _("This refund is already paid back."))
        return back_to(request, owed.order)
    if not steps.may_be_settled(owed):
        messages.error(request, steps.progress_of(owed))
        return back_to(request, owed.order)
    form = ReferenceForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with showing_refusals(request):
            refunds.mark_paid(owed, reference=form.cleaned_data["reference"], by=request.user)
            messages.success(request, _("The refund is paid back."))
        return back_to(request, owed.order)
    return admin_page(
        request,
        "desk/steps/settle.html",
        title=_("Mark paid back"),
        order=owed.order,
        refund=owed,
        form=form,
    )
