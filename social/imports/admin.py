"""The admin's list of wanted titles."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import FileResponse, HttpRequest, HttpResponse
from django.urls import URLPattern, path
from django.utils.translation import gettext as _

from core.admin import NoEditing, admin_page
from core.tables.writer import table_response
from social.imports import queries
from social.imports.models import WantedTitle


@admin.register(WantedTitle)
class WantedTitleAdmin(NoEditing, admin.ModelAdmin[WantedTitle]):
    def get_urls(self) -> list[URLPattern]:
        """None of the usual pages, which would show one member's row."""
        guard = self.admin_site.admin_view
        return [
            path("", guard(self.changelist_view), name="social_wantedtitle_changelist"),
            path("export.csv", guard(self.export), name="social_wantedtitle_export"),
        ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        self._require_permission(request)
        page = Paginator(queries.rank_wanted_titles(), self.list_per_page).get_page(
            request.GET.get("page")
        )
        context = {
            "title": _("Wanted titles"),
            "page": page,
            "titles": list(queries.wanted_rows(page)),
        }
        return admin_page(request, "social/imports/wanted_titles.html", **context)

    def export(self, request: HttpRequest) -> FileResponse:
        self._require_permission(request)
        rows = queries.wanted_rows(queries.rank_wanted_titles())
        return table_response("wanted-titles", "csv", queries.WantedRow._fields, rows)

    def _require_permission(self, request: HttpRequest) -> None:
        if not self.has_view_permission(request):
            raise PermissionDenied
