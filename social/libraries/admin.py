from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import FileResponse, HttpRequest, HttpResponse
from django.urls import URLPattern, path
from django.utils.translation import gettext as _

from core.admin import NoEditing, admin_page
from core.tables.writer import table_response
from social.libraries import wanted
from social.libraries.models import WantedTitle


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
        page = Paginator(wanted.ranking(), self.list_per_page).get_page(request.GET.get("page"))
        context = {
            "title": _("Wanted titles"),
            "page": page,
            "titles": list(wanted.described(page)),
        }
        return admin_page(request, "admin/social/wanted.html", **context)

    def export(self, request: HttpRequest) -> FileResponse:
        self._require_permission(request)
        rows = wanted.described(wanted.ranking())
        return table_response("wanted-titles", "csv", wanted.Wanted._fields, rows)

    def _require_permission(self, request: HttpRequest) -> None:
        if not self.has_view_permission(request):
            raise PermissionDenied
