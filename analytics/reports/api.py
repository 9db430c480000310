"""The reports' tables as JSON."""

from datetime import date, datetime
from itertools import islice
from typing import Any, Literal

from django.http import Http404
from django.utils.translation import gettext as _
from ninja import Field, Query, Schema

from accounts.auth import ScopedRouter, TokenRequest, require_staff
from analytics.staff_pages import VIEW_REPORTS
from core.api import Window
from core.errors import Invalid

router = ScopedRouter("shop", tags=["analytics"])

Name = Literal[
    "overview",
    "findings",
    "patterns",
    "hours",
    "entries",
    "sources",
    "referrers",
    "sales",
    "goals",
    "flows",
    "funnel",
    "chapters",
    "searches",
]


class ReportChoice(Window):
    """The reports read these from the request, as they do for their pages."""

    site: str = Field("", description="The host of an imported site. Left out, this shop.")
    first: date | None = Field(None, alias="from")
    last: date | None = Field(None, alias="to")
    by: Literal["hour", "day", "week", "month", "year"] | None = None
    # Filters. Each keeps the visits with this value, which may be empty.
    channel: str | None = None
    source: str | None = None
    campaign: str | None = None
    referrer: str | None = None
    device: str | None = None
    country: str | None = None
    entry: str | None = None
    exit: str | None = None
    opened: str | None = None
    export: str = Field("", description="The `name` of one table, to page through all its rows.")


class TableOut(Schema):
    name: str
    title: str
    columns: list[str]
    rows: list[list[str | int | float | datetime | date | None]]


class TrafficReportOut(Schema):
    first: date
    last: date
    is_simulated: bool = Field(description="Whether the demo's made-up traffic is among it.")
    items: list[TableOut]


@router.get("/analytics/{name}", response=TrafficReportOut)
def get_traffic_report(
    request: TokenRequest, name: Name, choice: Query[ReportChoice]
) -> dict[str, Any]:
    """For staff: the tables of a report, with the rows that its page shows. Shares are fractions.

    Without dates, the latest 30 days.
    """
    require_staff(request.auth, VIEW_REPORTS)
    # These load Polars, so they are imported on first use; see `staff_page`.
    from analytics.reports import cells, money, selection, views

    page, days = views.PAGES[name], selection.Selection.from_request(request)
    if days.problem:
        raise Invalid(days.problem)
    if name == "sales":
        require_staff(request.auth, money.VIEW_SALES)
    if page.is_shop_only and not days.site.is_own:
        raise Http404(_("Only this shop has that report."))
    tables = page.build(request, days).exportable()
    if choice.export and choice.export not in tables:
        raise Http404(_("This report has no such table."))
    items = []
    for table in [tables[choice.export]] if choice.export else tables.values():
        shown = islice(table.rows(), None if choice.export else table.limit)
        rows = [
            list(map(cells.exported, row)) for row in islice(shown, choice.offset, choice.rows.stop)
        ]
        items.append(
            {"name": table.name, "title": table.title, "columns": table.header, "rows": rows}
        )
    is_simulated = days.is_simulated or days.before.is_simulated
    return {"first": days.first, "last": days.last, "is_simulated": is_simulated, "items": items}
