"""Importing and exporting books in the admin."""

from typing import Any, cast

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.core.exceptions import BadRequest, PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.models import Member
from core.admin import admin_page
from core.errors import Conflict
from core.http import showing_refusals
from core.tables.writer import table_response
from shop.catalogue.models import Book
from shop.imports import export, services
from shop.imports.forms import PreviewForm, UploadForm
from shop.imports.models import BookImport, Outcome
from shop.imports.rows import EXPORTED

REMARKS_PER_PAGE = 50
REFRESH_SECONDS = 3


@admin.register(BookImport)
class BookImportAdmin(admin.ModelAdmin[BookImport]):
    list_display = ["name", "status_text", "uploaded_at", "uploaded_by"]
    list_select_related = ["uploaded_by"]

    @admin.display(description=gettext_lazy("status"), ordering="status")
    def status_text(self, job: BookImport) -> str:
        return str(job.status_text)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perms(["shop.add_book", "shop.change_book"])

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_add_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_urls(self) -> list[URLPattern]:
        guarded = self.admin_site.admin_view
        return [
            path("export/<str:format>/", guarded(self.export_view), name="shop_book_export"),
            path("<int:pk>/remarks.csv", guarded(self.remarks_view), name="shop_import_remarks"),
            *super().get_urls(),
        ]

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
        if form.is_valid():
            return redirect(
                services.start_book_import(form.cleaned_data["file"], cast(Member, request.user))
            )
        return self._page(request, "upload", _("Import books"), form=form, columns=EXPORTED)

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        job = self._job_for(request, object_id)
        if request.method == "POST":
            with showing_refusals(request):
                _handle_button(job, request.POST)
            return redirect(job)
        context = {"job": job, "form": PreviewForm(job)}
        remarks = {} if job.is_working else _remarks_page(job, request)
        page = self._page(request, "job", str(job.status_text), **context, **remarks)
        if job.is_working:
            page["Refresh"] = str(REFRESH_SECONDS)
        return page

    def remarks_view(self, request: HttpRequest, pk: int) -> HttpResponseBase:
        remarks = self._job_for(request, str(pk)).remarks.order_by("line", "pk")
        rows = ((r.line, r.get_outcome_display(), r.text) for r in remarks.iterator())
        return table_response(f"import-{pk}", "csv", [_("Line"), _("Outcome"), _("Reason")], rows)

    def export_view(self, request: HttpRequest, format: str) -> HttpResponseBase:
        """The books that the book list shows for the same search and filters."""
        book_admin = self.admin_site.get_model_admin(Book)
        if not book_admin.has_view_permission(request):
            raise PermissionDenied
        try:
            books = book_admin.get_changelist_instance(request).queryset
        except IncorrectLookupParameters as error:
            raise BadRequest from error
        with showing_refusals(request):
            name = f"books-{timezone.localdate()}"
            return table_response(name, format, export.HEADER, export.book_rows(books))
        return redirect("admin:shop_book_changelist")

    def _job_for(self, request: HttpRequest, pk: str) -> BookImport:
        if not self.has_view_permission(request):
            raise PermissionDenied
        if not (job := self.get_object(request, pk)):
            raise Http404
        return job

    def _page(self, request: HttpRequest, name: str, title: str, **context: Any) -> HttpResponse:
        template = f"shop/imports/{name}.html"
        return admin_page(request, template, opts=self.opts, title=title, **context)


def _handle_button(job: BookImport, posted: Any) -> None:
    form = PreviewForm(job, posted)
    if "cancel" in posted:
        services.cancel_import(job)
    elif not form.is_valid():
        raise Conflict(services.STALE_PREVIEW)
    elif "confirm" in posted:
        services.confirm_import(job, lease=form.cleaned_data["lease"])
    else:
        services.check_again(job, **form.cleaned_data)


def _remarks_page(job: BookImport, request: HttpRequest) -> dict[str, Any]:
    """Shows one outcome at a time, so that thousands of warnings do not hide a skipped row."""
    counts = dict(job.remarks.values_list("outcome").annotate(Count("pk")))
    outcomes = [(outcome, counts[outcome]) for outcome in Outcome if outcome in counts]
    if not outcomes:
        return {}
    asked = request.GET.get("outcome")
    chosen = asked if asked in counts else outcomes[0][0]
    pages = Paginator(job.remarks.filter(outcome=chosen).order_by("line", "pk"), REMARKS_PER_PAGE)
    return {"outcomes": outcomes, "chosen": chosen, "page": pages.get_page(request.GET.get("page"))}
