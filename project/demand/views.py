"""The page that says what to order, and the order lists."""

from decimal import Decimal
from itertools import groupby
from typing import Any

from django import forms
from django.contrib import messages
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from core.errors import Invalid
from core.http import showing_refusals
from core.tables.writer import table_response
from project.demand import forecast, queries, services
from project.demand.models import Reorder
from project.models import Demo
from shop.storefront.money import format_money
from shop.storefront.queries import shop_details

SHOWN, MAX_COPIES = 200, 10_000
COLUMNS = ["publisher", "isbn", "sku", "title", "authors", "edition", "copies"]


@require_safe
def demand(request: HttpRequest) -> HttpResponse:
    needed, currency = forecast.what_to_order(), shop_details().currency
    lists: list[dict[str, Any]] = []
    for number, found in groupby(queries.outcomes(), lambda outcome: outcome.reorder.number):
        lines = [(outcome, format_money(outcome.earned, currency)) for outcome in found]
        earned = format_money(Decimal(sum(outcome.earned for outcome, _text in lines)), currency)
        lists.append({"number": number, "lines": lines, "earned": earned})
    may_see_titles = request.user.has_perm("social.view_wantedtitle")
    context = {
        "needed": needed[:SHOWN],
        "more": len(needed[SHOWN:]),
        "number": queries.next_list_number(),
        "max_copies": MAX_COPIES,
        "searches": list(forecast.missing_searches()),
        "titles": list(forecast.missing_titles()) if may_see_titles else [],
        "lists": lists,
        "is_simulated": Demo.objects.filter(removed_at=None).exists(),
    }
    return render(request, "project/demand.html", context)


@require_POST
def save_list(request: HttpRequest, number: int) -> HttpResponse:
    field = forms.IntegerField(min_value=0, max_value=MAX_COPIES, required=False)
    with showing_refusals(request):
        try:
            typed = request.POST.items()
            copies = {int(pk): field.clean(text) for pk, text in typed if pk[:18].isdecimal()}
        except (forms.ValidationError, ValueError) as error:
            raise Invalid(_("Give each book from 0 to %d copies.") % MAX_COPIES) from error
        services.save_list(number, copies)
        messages.success(request, _("Order list %d is saved. Download it below.") % number)
    return redirect("demand")


@require_POST
def delete_list(request: HttpRequest, number: int) -> HttpResponse:
    services.delete_list(number)
    messages.success(request, _("Order list %d is deleted.") % number)
    return redirect("demand")


@require_safe
def export_list(request: HttpRequest, number: int) -> FileResponse:
    lines = Reorder.objects.filter(number=number, copies__gt=0).select_related(
        "edition__book__publisher"
    )
    rows: list[list[Any]] = [
        [
            *(str(line.edition.book.publisher or ""), line.edition.isbn, line.edition.sku),
            *(line.edition.book.title, line.edition.book.byline, line.edition.name, line.copies),
        ]
        for line in lines.order_by("edition__book__publisher__name", "edition__book__title", "pk")
    ]
    if not rows:
        raise Http404
    return table_response(f"order-list-{number}", "csv", COLUMNS, rows)
