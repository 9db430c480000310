"""Serves every report, as a page or as CSV."""

from collections.abc import Callable
from dataclasses import dataclass

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponseBadRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST
from django_stubs_ext import StrOrPromise

from analytics.reports import (
    bookshop,
    cells,
    findings,
    goals,
    origins,
    overview,
    sales,
    traffic,
    visits,
)
from analytics.reports.report import Report
from analytics.reports.selection import Selection
from analytics.visits.services import start_build
from core.http import showing_refusals
from core.tables.writer import table_response


@dataclass(frozen=True)
class Page:
    title: StrOrPromise
    build: Callable[..., Report]
    template: str = "report"
    is_shop_only: bool = False
    needs_days: bool = True


PAGES = {
    "overview": Page(_("Overview"), overview.overview_report, "overview", needs_days=False),
    "findings": Page(_("Findings"), findings.findings_report, "findings"),
    "patterns": Page(_("Patterns"), findings.patterns_report, "patterns"),
    "hours": Page(_("Traffic by hour"), traffic.hours_report),
    "entries": Page(_("Entries and exits"), traffic.entries_report),
    "sources": Page(_("Sources"), origins.sources_report),
    "referrers": Page(_("Referrers"), origins.referrers_report),
    "sales": Page(_("Sales"), sales.sales_report, is_shop_only=True, needs_days=False),
    "goals": Page(_("Goals"), goals.goals_report, "goals"),
    "flows": Page(_("Path flows"), traffic.flows_report),
    "funnel": Page(_("Funnel"), bookshop.funnel_report, is_shop_only=True),
    "chapters": Page(_("Where readers leave"), bookshop.chapters_report, is_shop_only=True),
    "searches": Page(_("Searches"), bookshop.searches_report, is_shop_only=True, needs_days=False),
    "visits": Page(_("Visits"), visits.visits_report, "visits"),
    "visit": Page(_("One visit"), visits.visit_report, "visit", needs_days=False),
}


def show(request: HttpRequest, name: str, **arguments: str) -> HttpResponseBase:
    page, selection = PAGES[name], Selection.from_request(request)
    if page.is_shop_only and not selection.site.is_own:
        return redirect(cells.report_url("overview", selection))
    context: dict[str, object] = {
        "title": page.title,
        "selection": selection,
        "filters": list(cells.chosen_filters(selection)),
        "lacks_days": page.needs_days,
    }
    if selection.problem:
        if "export" in request.GET:
            return HttpResponseBadRequest(selection.problem, "text/plain; charset=utf-8")
        return render(request, "analytics/reports/report.html", context, status=400)
    if page.needs_days and not selection.days and "export" not in request.GET:
        return render(request, "analytics/reports/report.html", context)
    report = page.build(request, selection, **arguments)
    context |= {
        "report": report,
        "lacks_days": name == "overview" and not selection.days,
        "has_charts": any(table.chart for table in report.tables),
        "is_simulated": selection.is_simulated or selection.before.is_simulated,
        **report.context,
    }
    if "export" in request.GET:
        return _export(selection, report, request.GET["export"], bool(context["is_simulated"]))
    return render(request, f"analytics/reports/{page.template}.html", context)


def _export(
    selection: Selection, report: Report, name: str, is_simulated: bool
) -> HttpResponseBase:
    if (table := report.exportable().get(name)) is None:
        raise Http404
    words = ["simulated" * is_simulated, selection.site.host, name]
    words += ["filtered" * bool(selection.filters), str(selection.first), str(selection.last)]
    rows = ([cells.exported(value) for value in row] for row in table.rows())
    return table_response("_".join(str(word) for word in words if word), "csv", table.header, rows)


@require_POST
def update(request: HttpRequest) -> HttpResponseBase:
    selection = Selection.from_request(request)
    with showing_refusals(request):
        start_build(selection.site)
        messages.success(
            request, gettext("The newest log lines are being read. Reload in a moment.")
        )
    return redirect(cells.report_url("overview", selection))
