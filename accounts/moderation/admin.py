"""The moderation queue. It reads the reports' own copies, and nothing else that members wrote."""

from collections.abc import Iterator
from typing import Any, cast

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Max, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from accounts.moderation import queries, services
from accounts.moderation.kinds import KINDS
from accounts.moderation.models import Outcome, Report
from accounts.roles import MODERATE
from core.admin import NoEditing, admin_page
from core.http import showing_refusals
from core.text import digest

MAX_SHOWN = 50


class StateFilter(admin.SimpleListFilter):
    """Shows what is waiting, unless asked for what is decided."""

    title = _("state")
    parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("decided", _("Decided"))]

    def choices(self, changelist: Any) -> Iterator[Any]:
        default, *others = super().choices(changelist)
        yield {**default, "display": _("Waiting")}
        yield from others

    def queryset(self, request: HttpRequest, queryset: QuerySet[Report]) -> QuerySet[Report]:
        if self.value() == "decided":
            return queryset.exclude(outcome=Outcome.OPEN)
        return queries.waiting_reports(queryset)


@admin.register(Report)
class ReportAdmin(NoEditing, admin.ModelAdmin[Report]):
    list_filter = [StateFilter]
    search_fields = ["author_name", "reporter__username"]
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False
    actions = None

    def get_queryset(self, request: HttpRequest) -> QuerySet[Report]:
        return queries.reports_for(cast(Member, request.user))

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        decision = ["outcome", "decided_by", "decided_at"] if request.GET.get("state") else []
        return ["excerpt", "what", "author_name", "reason", "reported_at", *decision]

    def get_ordering(self, request: HttpRequest) -> list[Any]:
        return ["-decided_at"] if request.GET.get("state") else ["pk"]

    def has_view_permission(self, request: HttpRequest, obj: Report | None = None) -> bool:
        return request.user.has_perm(MODERATE)

    def has_delete_permission(self, request: HttpRequest, obj: Report | None = None) -> bool:
        return False

    @admin.display(description=_("what was reported"))
    def excerpt(self, report: Report) -> str:
        return Truncator(report.copy.strip()).chars(80)

    @admin.display(description=_("kind"), ordering="kind")
    def what(self, report: Report) -> str:
        return str(KINDS[report.kind].title)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"title": _("Complaints")})

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        report = self.get_object(request, object_id)
        if report is None:
            raise Http404
        if request.method == "POST":
            return self._decide(request, report)
        related = report.of_same_thing().filter(decided_at=report.decided_at)
        upheld = Report.objects.filter(
            author__isnull=False,
            author=report.author,
            outcome__in=[Outcome.REMOVED, Outcome.DEACTIVATED],
        ).exclude(kind=report.kind, thing=report.thing)
        current_text = queries.current_text(report) if report.is_open else report.copy
        context = {
            "title": str(report),
            "report": report,
            "kind": KINDS[report.kind],
            "related": related.select_related("reporter").order_by("pk")[:MAX_SHOWN],
            "count": related.values("reporter").distinct().count(),
            "current_text": current_text,
            "seen": digest(current_text),
            "upto": related.aggregate(last=Max("pk"))["last"],
            "removed_before": upheld.values("kind", "thing").distinct().count(),
            "may_deactivate": queries.may_be_deactivated(report.author),
        }
        return admin_page(request, "accounts/moderation/report.html", **context)

    def _decide(self, request: HttpRequest, report: Report) -> HttpResponse:
        with showing_refusals(request):
            outcome, seen, upto = (
                request.POST.get(name, "") for name in ("outcome", "seen", "upto")
            )
            last = int(upto) if upto.isdecimal() and len(upto) < 16 else None
            services.decide_report(
                report, outcome, by=cast(Member, request.user), seen=seen, upto=last
            )
            self.message_user(request, f"{report}: {Outcome(outcome).label}.")
            return redirect("admin:accounts_report_changelist")
        return redirect("admin:accounts_report_change", report.pk)
