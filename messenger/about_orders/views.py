import secrets

from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts.auth import MemberRequest
from core.errors import Refusal
from core.http import refused_with
from messenger.about_orders import staffing, writing
from messenger.drafts import MAX_LENGTH
from messenger.models import Message
from messenger.pages import composing, window
from messenger.pages.scripted import Answer, for_script, stored
from shop.orders.models import Order


@login_required
@never_cache
def about_order(request: MemberRequest, number: int) -> HttpResponse:
    """Leads to the order's conversation, or asks for its first message."""
    order = writing.order_for(request.user, number)
    if request.method != "POST":
        seat = writing.enter(request.user, order)
        return redirect(seat.conversation) if seat else _form(request, order)
    try:
        return redirect(_write(request, order).conversation)
    except Refusal as refusal:
        text = composing.typed(request.POST)
        return refused_with(refusal, _form(request, order, text=text, refusal=refusal))


@require_POST
@for_script
def write_by_script(request: MemberRequest, number: int) -> Answer:
    return stored(_write(request, writing.order_for(request.user, number)))


@login_required
@require_POST
def dismiss(request: MemberRequest, number: int) -> HttpResponse:
    staffing.dismiss_question(request.user, number, window.number(request.POST, "upto") or 0)
    return redirect("admin:index")


def _write(request: MemberRequest, order: Order) -> Message:
    return writing.write(request.user, order, composing.draft_of(request.POST, f"order {order.pk}"))


def _form(request: MemberRequest, order: Order, **refused: object) -> HttpResponse:
    context = {"order": order, "key": secrets.token_hex(), "max_length": MAX_LENGTH, **refused}
    return render(request, "messenger/about_orders/start.html", context)
