"""One address for each report."""

from django.urls import path, re_path

from analytics.staff_pages import staff_page

show = staff_page("analytics.reports.views.show")
REPORTS = (
    "hours",
    "entries",
    "referrers",
    "flows",
    "funnel",
    "chapters",
    "searches",
    "visits",
    "sources",
    "sales",
    "goals",
)
MINED = ("findings", "patterns")
VISIT = r"^visits/(?P<day>[0-9]{4}-[0-9]{2}-[0-9]{2})/(?P<visitor>\w+)-(?P<second>[0-9]{1,12})/$"

urlpatterns = [
    path("", show, {"name": "overview"}, name="overview"),
    *(path(f"{name}/", show, {"name": name}, name=name) for name in (*REPORTS, *MINED)),
    re_path(VISIT, show, {"name": "visit"}, name="visit"),
    path("update/", staff_page("analytics.reports.views.update"), name="update"),
]
