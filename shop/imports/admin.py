"""Importing and exporting books in the admin."""

from typing import Any, cast

from django.contrib import admin, messages
from django.contrib.admin.options import IncorrectLookupParameters
from django.core.exceptions import BadRequest, PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Count, Min
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.models import Member
from core.admin import admin_page, require_permissions
from core.errors import Conflict
from core.http import showing_refusals
from core.tables.writer import table_response
from shop.catalogue.models import Book
from shop.imports import covers, export, services
from shop.imports.columns import EXPORTED
from shop.imports.forms import PreviewForm, UploadForm
from shop.imports.models import BookImport, CoverFetch
from shop.imports.remarks import groups_of

REMARKS_PER_PAGE = 50
# A report begins with this many kinds of remark, and this many of each.
KINDS_SHOWN, EXAMPLES_SHOWN = 40, 5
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
        form = PreviewForm(job, request.POST or None)
        if request.method == "POST" and not _needs_correcting(form):
            with showing_refusals(request):
                _handle_button(request, job, form)
            return redirect(job)
        context: dict[str, Any] = {"job": job, "form": form}
        if not job.is_working:
            context |= _remarks(job, request) | _covers(job)
        page = self._page(request, "job", str(job.status_text), **context)
        if job.is_working:
            page["Refresh"] = str(REFRESH_SECONDS)
        return page

    def remarks_view(self, request: HttpRequest, pk: int) -> HttpResponseBase:
        job = self._job_for(request, str(pk))
        rows = ((r.line, r.get_outcome_display(), str(r), r.title) for r in job.remarks.iterator())
        header = [_("Line"), _("Outcome"), _("Reason"), _("Title")]
        return table_response(f"import-{pk}", "csv", header, rows)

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


def _needs_correcting(form: PreviewForm) -> bool:
    is_current = form.job.is_previewed and form.data.get("lease") == str(form.job.lease)
    return is_current and "cancel" not in form.data and not form.is_valid()


def _handle_button(request: HttpRequest, job: BookImport, form: PreviewForm) -> None:
    posted = request.POST
    if "cancel" in posted:
        services.cancel_import(job)
    elif "undo" in posted:
        if job.added:
            require_permissions(request, "shop.delete_book")
        services.begin_undo(job, cast(Member, request.user))
        job.start()
    elif "fetch_covers" in posted:
        covers.start_fetching(job)
    elif "stop_covers" in posted:
        covers.stop_fetching(job)
    elif not form.is_valid():
        raise Conflict(services.STALE_PREVIEW)
    elif (options := form.new_options()) or "confirm" not in posted:
        services.check_again(job, lease=form.cleaned_data["lease"], **options)
        if "confirm" in posted:
            text = _("Nothing is saved yet. You changed how the file is read, so check it again.")
            messages.warning(request, text)
    elif services.is_overtaken(job):
        services.check_again(job, lease=form.cleaned_data["lease"])
        text = _("Nothing is saved yet. Another import has run since, so check this one again.")
        messages.warning(request, text)
    else:
        data = form.cleaned_data
        services.confirm_import(job, lease=data["lease"], fetches_covers=data["fetches_covers"])


def _remarks(job: BookImport, request: HttpRequest) -> dict[str, Any]:
    """A few of each kind, so that thousands of one do not hide another; or one kind in pages."""
    groups = groups_of(job)
    for group in groups:
        if str(group.id) == request.GET.get("kind"):
            page = Paginator(group.remarks, REMARKS_PER_PAGE).get_page(request.GET.get("page"))
            return {"groups": [(group, page)], "page": page}
    shown = [(group, group.remarks[:EXAMPLES_SHOWN]) for group in groups[:KINDS_SHOWN]]
    return {"groups": shown, "other_kinds": len(groups[KINDS_SHOWN:])}


def _covers(job: BookImport) -> dict[str, Any]:
    failed = job.covers.exclude(error="")
    return {
        "cover_fetch": CoverFetch.objects.filter(book_import=job).first(),
        "covers_waiting": covers.waiting_links(job).count(),
        "covers_fetched": job.covers.exclude(picture="").count(),
        "covers_failed": failed.values_list("error").annotate(Count("pk"), Min("url"))[
            :KINDS_SHOWN
        ],
    }
