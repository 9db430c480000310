"""The counter's screen, a receipt, and a day's takings.

The screen works as plain forms. With `static/js/counter.js`, an action gets back only the sheet.
"""

import secrets
from collections import defaultdict
from decimal import Decimal
from typing import Any

from django.db.models import Count, F, Sum
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from accounts.auth import MemberRequest
from core.admin import admin_page, require_permissions
from core.errors import Invalid, Refusal
from core.http import refusals_on
from shop.catalogue.models import Edition
from shop.counter import queries, services
from shop.counter.forms import CounterForm, DayForm
from shop.counter.models import Kind, Sheet
from shop.desk import roles
from shop.desk.sales import DateRange, takings_by
from shop.discounts.queries import CodeRefused, with_code
from shop.orders.models import Delivery, Order, Payment
from shop.storefront.queries import shop_details

# Of a delivery or a stocktake: the latest while scanning, and the most on request.
LINES_SHOWN, MAX_LINES_SHOWN = 15, 2000
IN_THE_TILL = [Payment.CASH, Payment.CARD, Payment.IN_PERSON]


def _new_sheet(kind: str) -> Sheet:
    if kind not in Kind.values:
        raise Http404
    return Sheet(kind=kind, key=secrets.token_hex(16))


@require_safe
def start(request: MemberRequest, kind: str = Kind.SALE) -> HttpResponse:
    require_permissions(request, roles.HANDLE_ORDERS)
    return redirect(_new_sheet(kind))


def screen(request: MemberRequest, kind: str, key: str) -> HttpResponse:
    require_permissions(request, roles.HANDLE_ORDERS)
    if kind not in Kind.values or len(key) != 32:
        raise Http404
    context: dict[str, Any] = {}
    sheet = _sheet(request, kind, key)
    if request.method == "POST":
        try:
            context = _act(request, sheet, CounterForm(request.POST))
        except Refusal as refusal:
            context = {"problem": str(refusal)}
        if context or not sheet.pk or request.POST.get("action") != "scan":
            sheet = _sheet(request, kind, key)  # It may have been made, finished or discarded.
    url = request.get_full_path() if request.method != "POST" else sheet.get_absolute_url()
    done = (
        Sheet.objects.filter(key=request.GET["done"]).first()
        if "done" in request.GET and not sheet.pk
        else None
    )
    if sheet.finished_at:  # The next customer gets a new sheet, beside this one's result.
        done, sheet = sheet, _new_sheet(kind)
        url = f"{sheet.get_absolute_url()}?done={done.key}"
    is_script = "X-Counter" in request.headers
    if not (is_script or context) and (request.method == "POST" or url != request.get_full_path()):
        return redirect(url)
    context |= {"sheet": sheet, "url": url, **_sheet_context(request, sheet), **_result(done)}
    if is_script:
        return render(request, "shop/counter/_sheet.html", context)
    unfinished = Sheet.objects.filter(kind=sheet.kind, finished_at=None, lines__isnull=False)
    unfinished = unfinished.exclude(key=sheet.key).select_related("opened_by").order_by("-pk")
    return admin_page(
        request,
        "shop/counter/screen.html",
        title=_("Counter"),
        kinds=Kind,
        unfinished=unfinished.annotate(copies=Sum("lines__quantity"))[:10],
        **context,
    )


def _sheet(request: MemberRequest, kind: str, key: str) -> Sheet:
    return Sheet.objects.filter(key=key).first() or Sheet(
        kind=kind, key=key, opened_by=request.user
    )


def _act(request: MemberRequest, sheet: Sheet, form: CounterForm) -> dict[str, Any]:
    """Returns what the screen has to ask, if anything."""
    if not form.is_valid():
        name, errors = next(iter(form.errors.items()))
        raise Invalid(f"{form[name].label}: {errors[0]}")
    data, by, is_sale = form.cleaned_data, request.user, sheet.kind == Kind.SALE
    edition, quantity = data["edition"], data["quantity"]
    copies = 1 if quantity is None else quantity
    match data["action"]:
        case "scan" if code := data["code"]:
            found = queries.scanned(code, is_sale=is_sale)
            if is_sale and not found and (discount := with_code(code)):
                services.set_discount_code(sheet, discount.code or "")
                return {"has_new_code": True}
            if len(found) != 1:
                return _ask(code, found, copies)
            services.put(sheet, found[0], copies, is_more=True)
        case "add" if edition:
            services.put(sheet, edition, copies, is_more=True)
        case "set" if edition and quantity is not None:
            services.put(sheet, edition, quantity)
        case "remove" if edition:
            services.put(sheet, edition, None)
        case "found" | "extra" as action if edition and is_sale:
            services.add_found_copies(sheet, edition, by=by, are_extra=action == "extra")
        case "cash" | "card" as payment if is_sale and data["total"] is not None:
            amounts = {"total": data["total"], "cash_given": data["cash_given"]}
            services.finish_sale(sheet, Payment(payment), by=by, **amounts)
        case "finish" if not is_sale:
            services.finish_stock(sheet, by=by, note=data["note"])
        case "rest" if sheet.kind == Kind.COUNT:
            services.count_the_rest_as_none(sheet)
        case "no-code":
            services.set_discount_code(sheet, "")
        case "discard":
            services.discard(sheet)
    return {}


def _ask(code: str, scanned: list[Edition], quantity: int) -> dict[str, Any]:
    is_barcode = code.isdecimal() and len(code) >= 12
    if choices := scanned or ([] if is_barcode else queries.searched(code)):
        return {
            "choices": choices,
            "asked": code,
            "quantity": quantity,
            "must_choose": bool(scanned),
        }
    return {"problem": _("Nothing was found for “%s”.") % code, "unknown_isbn": is_barcode and code}


def _sheet_context(request: MemberRequest, sheet: Sheet) -> dict[str, Any]:
    if not sheet.pk:
        return {}
    lines = sheet.lines.select_related("edition__book").defer("edition__book__description")
    lines = lines.order_by("-scanned_at", "-pk")
    if sheet.kind == Kind.SALE:
        copies, code_problem = {line.edition: line.quantity for line in lines}, ""
        try:
            bill = queries.bill_for(copies, shop_details(), code=sheet.discount_code)
        except CodeRefused as refusal:
            bill, code_problem = queries.bill_for(copies, shop_details()), str(refusal)
        rows = [
            (line, billed, services.sale_problem(line.edition, line.quantity))
            for line, billed in zip(lines, bill.lines, strict=True)
        ]
        short = [line.edition_id for line, _billed, problem in rows if problem]
        ordered = list(filter(queries.not_packed, short))
        return {"rows": rows, "bill": bill, "ordered": ordered, "code_problem": code_problem}
    sums = sheet.lines.aggregate(copies=Sum("quantity"), titles=Count("pk"))
    if sheet.kind == Kind.COUNT:
        sums["differing"] = sheet.lines.exclude(quantity=F("expected")).count()
        if "differences" in request.GET:
            lines = lines.exclude(quantity=F("expected"))
    limit = MAX_LINES_SHOWN if request.GET.keys() & {"all", "differences"} else LINES_SHOWN
    return {"rows": [(line, None, "") for line in lines[:limit]], **sums}


def _result(done: Sheet | None) -> dict[str, Any]:
    if done and done.order and done.cash_given is not None:
        return {"done": done, "change": done.cash_given - done.order.total}
    return {"done": done}


@require_safe
def receipt(request: MemberRequest, number: int) -> HttpResponse:
    require_permissions(request, roles.SEE_ORDERS)
    order = get_object_or_404(Order, pk=number, delivery=Delivery.COUNTER)
    context = {"order": order, **_result(Sheet.objects.filter(order=order).first())}
    return admin_page(request, "shop/counter/receipt.html", title=_("Receipt"), **context)


@require_safe
def takings(request: MemberRequest) -> HttpResponse:
    """Whoever may not see sales gets only what should be in today's till."""
    require_permissions(request, roles.HANDLE_ORDERS)
    day, sees_all = timezone.localdate(), request.user.has_perm(roles.SEE_SALES)
    form, rows = DayForm(request.GET if sees_all and "day" in request.GET else {"day": day}), []
    if form.is_valid():
        with refusals_on(form):
            day = form.cleaned_data["day"]
            found = takings_by(DateRange(day, day), "payment", "currency")
            rows = [
                (Payment(payment).label, currency, sums)
                for (payment, currency), sums in sorted(found.items())
                if sees_all or payment in IN_THE_TILL
            ]
    totals: dict[str, Decimal] = defaultdict(Decimal)
    for _label, currency, sums in rows:
        totals[currency] += sums.net
    context = {"form": sees_all and form, "day": day, "rows": rows, "totals": dict(totals)}
    return admin_page(request, "shop/counter/takings.html", title=_("The day's takings"), **context)
