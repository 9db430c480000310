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

from accounts.models import Member
from core.admin import admin_page
from core.errors import Conflict
from core.http import showing_refusals
from core.tables.writer import table_response
from shop.catalogue.models import Book
from shop.importing import exporting, jobs
from shop.importing.columns import EXPORTED
from shop.importing.forms import PreviewForm, UploadForm
from shop.importing.models import BookImport, Outcome

REMARKS_PER_PAGE = 50
REFRESH_SECONDS = 3


@admin.register(BookImport)
class BookImportAdmin(admin.ModelAdmin[BookImport]):
    list_display = ["name", "stage", "uploaded_at", "uploaded_by"]
    list_select_related = ["uploaded_by"]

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
            return redirect(jobs.upload(form.cleaned_data["file"], cast(Member, request.user)))
        return self._page(request, "upload", _("Import books"), form=form, columns=EXPORTED)

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        job = self._job_for(request, object_id)
        if request.method == "POST":
            with showing_refusals(request):
                _act(job, request.POST)
            return redirect(job)
        context = {"job": job, "form": PreviewForm(job)}
        remarks = {} if job.is_working else _remarks(job, request)
        page = self._page(request, "job", job.get_stage_display(), **context, **remarks)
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
            return table_response(name, format, exporting.HEADER, exporting.book_rows(books))
        return redirect("admin:shop_book_changelist")

    def _job_for(self, request: HttpRequest, pk: str) -> BookImport:
        if not self.has_view_permission(request):
            raise PermissionDenied
        if not (job := self.get_object(request, pk)):
            raise Http404
        return job

    def _page(self, request: HttpRequest, name: str, title: str, **context: Any) -> HttpResponse:
        template = f"admin/shop/bookimport/{name}.html"
        return admin_page(request, template, opts=self.opts, title=title, **context)


def _act(job: BookImport, posted: Any) -> None:
    form = PreviewForm(job, posted)
    if "cancel" in posted:
        jobs.cancel(job)
    elif not form.is_valid():
        raise Conflict(_("This import has moved on since that page was shown."))
    elif "confirm" in posted:
        jobs.confirm(job, turn=form.cleaned_data["turn"])
    else:
        jobs.check_again(job, **form.cleaned_data)


def _remarks(job: BookImport, request: HttpRequest) -> dict[str, Any]:
    """One outcome at a time, so that thousands of small warnings bury no skipped row."""
    counts = dict(job.remarks.values_list("outcome").annotate(Count("pk")))
    outcomes = [(outcome, counts[outcome]) for outcome in Outcome if outcome in counts]
    if not outcomes:
        return {}
    asked = request.GET.get("outcome")
    chosen = asked if asked in counts else outcomes[0][0]
    pages = Paginator(job.remarks.filter(outcome=chosen).order_by("line", "pk"), REMARKS_PER_PAGE)
    return {"outcomes": outcomes, "chosen": chosen, "page": pages.get_page(request.GET.get("page"))}
