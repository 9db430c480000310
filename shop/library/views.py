from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from accounts.requests import MemberRequest
from core.http import showing_refusals
from shop.library import holdings
from shop.library.downloads import download

PER_PAGE = 30


@login_required
@never_cache
@require_safe
def library_page(request: MemberRequest) -> HttpResponse:
    page = Paginator(holdings.held_by(request.user), PER_PAGE).get_page(request.GET.get("page"))
    context = {"page": page, "holdings": holdings.described(request.user, list(page))}
    return render(request, "library/library.html", context)


@login_required
@never_cache
@require_safe
def download_ebook(request: MemberRequest, sku: str) -> HttpResponseBase:
    with showing_refusals(request):
        return download(request.user, sku, original="original" in request.GET)
    return redirect("shop:library")
