"""The pages of a library import: the upload, its progress, and the rows that wait."""

from collections.abc import Callable

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from accounts.auth import MemberRequest
from accounts.models import Member
from core.errors import Refusal
from core.http import number_from, redirect_back, refused_with, showing_refusals
from shop.catalogue.models import Book
from shop.catalogue.queries import listed_book
from shop.search.models import MAX_QUERY_LENGTH
from shop.search.queries import find_as_you_type
from social.imports import services
from social.imports.forms import UploadForm
from social.imports.models import SECOND_REVIEW, WAITING, RowState

ROWS_PER_PAGE = 20
SEARCH_RESULTS = 12
LISTS = {**{state.value: Q(state=state) for state in WAITING}, "kept": SECOND_REVIEW}


@login_required
def library_import(request: MemberRequest) -> HttpResponse:
    member, refusal = request.user, None
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    if form.is_valid():
        try:
            services.start_library_import(member, **form.cleaned_data)
        except Refusal as problem:
            form.add_error("file", str(problem))
            refusal = problem
        else:
            return redirect("social:library_import")
    context = {"form": form, "job": member.library_imports.first(), **_row_counts(member)}
    return refused_with(refusal, render(request, "social/imports/import.html", context))


@login_required
def progress(request: MemberRequest) -> HttpResponse:
    job = request.user.library_imports.first()
    if not (job and job.is_working):
        return HttpResponseClientRefresh()
    return render(request, "_job_progress.html", {"job": job})


@login_required
def waiting(request: MemberRequest) -> HttpResponse:
    counts = _row_counts(request.user)
    shown = request.GET.get("show", "")
    if shown not in LISTS:
        shown = next((name for name in LISTS if counts[name]), RowState.MISSING)
    # The row that was just discarded keeps its place, with a way back.
    discarded = Q(pk=number_from(request.GET, "discarded"), state=RowState.DISCARDED)
    rows = request.user.library_rows.filter(LISTS[shown] | discarded).order_by("pk")
    page = Paginator(rows, ROWS_PER_PAGE).get_page(request.GET.get("page"))
    books = Book.objects.for_cards().in_bulk({pk for row in page for pk in row.candidates})
    listed = [(row, [books[pk] for pk in row.candidates if pk in books]) for row in page]
    context = {"page": page, "listed": listed, "shown": shown, **counts}
    return render(request, "social/imports/waiting.html", context)


@login_required
def search(request: MemberRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(request.user.library_rows, pk=pk, state__in=WAITING)
    text = request.GET.get("words", Book(title=row.title).cover_title)[:MAX_QUERY_LENGTH]
    books = Book.objects.in_order(find_as_you_type(text, SEARCH_RESULTS))
    context = {"row": row, "text": text, "books": books}
    return render(request, "social/imports/search.html", context)


@login_required
@require_POST
def choose(request: MemberRequest, pk: int) -> HttpResponse:
    book = listed_book(request.POST.get("sku", ""))
    with showing_refusals(request):
        is_review_kept = services.choose_book(request.user, pk, book)
        messages.success(request, _("“%(title)s” is on your shelves.") % {"title": book.title})
        if is_review_kept:
            text = _("Your review stays, and the imported one is kept under Second reviews.")
            messages.warning(request, text)
    return redirect_back(request, reverse("social:library_waiting"))


@login_required
@require_POST
def run_action(request: MemberRequest, action: Callable[..., object], **row: int) -> HttpResponse:
    """For the buttons that only call a service. `row` is the `pk` in the route, if any."""
    with showing_refusals(request):
        action(request.user, **row)
    return redirect_back(request, reverse("social:library_import"))


def _row_counts(member: Member) -> dict[str, int]:
    return member.library_rows.aggregate(
        **{name: Count("pk", filter=rule) for name, rule in LISTS.items()}
    )
