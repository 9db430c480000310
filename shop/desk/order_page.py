"""An order's page, and the notes that staff leave on it."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from accounts.auth import MemberRequest
from core.admin import admin_page, require_permissions
from shop.desk import roles, slips, steps
from shop.desk.forms import NoteForm
from shop.desk.pages import back_to
from shop.orders import fulfilment
from shop.orders.models import Order


@require_safe
def show(request: MemberRequest, object_id: int) -> HttpResponse:
    require_permissions(request, roles.SEE_ORDERS)
    return _page(request, get_object_or_404(Order, pk=object_id), NoteForm())


@require_POST
def add_note(request: MemberRequest, number: int) -> HttpResponse:
    require_permissions(request, roles.SEE_ORDERS, roles.HANDLE_ORDERS)
    order, form = get_object_or_404(Order, pk=number), NoteForm(request.POST)
    if not form.is_valid():
        return _page(request, order, form)
    fulfilment.add_note(order, form.cleaned_data["text"], by=request.user)
    messages.success(request, _("The note is added."))
    return back_to(request, order)


def _page(request: MemberRequest, order: Order, note_form: NoteForm) -> HttpResponse:
    return admin_page(
        request,
        "desk/order.html",
        title=str(order),
        order=order,
        lines=order.lines.all(),
        steps=steps.open_steps(request, order),
        has_slip=bool(slips.to_send(order)),
        refunds=steps.refund_rows(request, order.refunds.all()),
        disputes=order.disputes.all(),
        events=order.events.select_related("by"),
        form=note_form,
    )
