from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Max, Min, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from analytics.imports import services
from analytics.imports.forms import UploadForm
from analytics.imports.models import LogImport, reason_counts, reason_text
from analytics.imports.urls import MAY_IMPORT
from analytics.logs.files import OWN_HOST
from analytics.visits.models import Site
from analytics.visits.services import BuildProgress, build_progress, cancel_build
from core.errors import Conflict
from core.http import showing_refusals

IMPORTS_PER_PAGE = 20


def imports_page(request: HttpRequest) -> HttpResponse:
    form = UploadForm()
    if request.method == "POST":
        if not request.user.has_perm(MAY_IMPORT):
            raise PermissionDenied
        form = UploadForm(request.POST, request.FILES)
        if form.is_valid():
            given = form.cleaned_data
            job = services.start_log_import(
                given["logs"],
                form.topology,
                host=given["site"],
                log_format=given["log_format"],
                trusted_proxies=given["trusted_proxies"],
                keep_query=given["keep_query"],
                exclude=given["exclude"],
            )
            return redirect(job)
    sites = Site.objects.exclude(host=OWN_HOST).annotate(
        first=Min("days__day"), last=Max("days__day"), visits=Sum("days__visits")
    )
    imports = Paginator(LogImport.objects.order_by("-pk"), IMPORTS_PER_PAGE)
    context = {
        "form": form,
        "other_sites": sites.order_by("host"),
        "page": imports.get_page(request.GET.get("page")),
    }
    return render(request, "analytics/imports/list.html", context)


def import_page(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(LogImport, pk=pk)
    site = job.imported_site()
    build = build_progress(site) if site else None
    context = {
        "job": job,
        "imported_site": site,
        "build": build,
        "build_bar": build and _progress_bar(build),
        "is_refreshing": job.is_working or bool(build and not build.failure),
        "error": "" if job.is_done else _with_field_names(job.error),
        "notices": [_with_field_names(notice) for notice in job.notices],
        "filtered": reason_counts(job.filtered),
        "rejected": reason_counts(job.rejected),
        "first_rejected": [(*place, reason_text(why)) for *place, why in job.first_rejected],
    }
    return render(request, "analytics/imports/job.html", context)


def _progress_bar(build: BuildProgress) -> dict[str, object]:
    """What `_job_progress.html` shows of a job."""
    text = _("Finding the visits: %(stage)s") % {"stage": build.stage}
    return {"progress_text": text, "progress": build.done, "total": build.total}


def _with_field_names(message: str) -> str:
    """The sessionizer's messages name the command's options, where the page has fields."""
    fields = {
        "--site": "the site",
        "--log-format": "the log format",
        "--trusted-proxy": "the trusted proxy",
    }
    for option, field in fields.items():
        message = message.replace(option, field)
    return message


@require_POST
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(LogImport, pk=pk)
    try:
        if "build" in request.POST and (site := job.imported_site()):
            cancel_build(site)
        else:
            services.cancel_import(job)
    except Conflict as refusal:
        messages.error(request, str(refusal))
    return redirect(job)


@require_POST
def undo(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(LogImport, pk=pk)
    with showing_refusals(request):
        job = services.start_undoing(job)
    return redirect(job)


@require_POST
def remove_site(request: HttpRequest, pk: int) -> HttpResponse:
    if Site.objects.filter(pk=pk).exists():  # Otherwise it has been removed already.
        site = get_object_or_404(Site.objects.exclude(host=OWN_HOST), pk=pk)
        services.remove_site(site)
        removed = _("%(site)s and all its data are removed.")
        messages.success(request, removed % {"site": site.host})
    return redirect("analytics:imports")
