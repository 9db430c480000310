"""A member's library as an OPDS 1.2 feed. An e-reader signs in with a token as its password."""

from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from functools import wraps

from allauth.account.decorators import reauthentication_required
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from accounts import api_limits, scopes, tokens
from accounts.auth import MemberRequest
from accounts.models import Member
from core.errors import Refusal
from core.http import refused_with, showing_refusals
from core.text import tidy
from shop.reader import queries, services
from shop.storefront.queries import site_url

PAGE_SIZE = 100
FEED_TYPE = "application/atom+xml;profile=opds-catalog;kind=acquisition"
CHALLENGE = {"WWW-Authenticate": 'Basic realm="Library", charset="UTF-8"'}

View = Callable[..., HttpResponseBase]


def token_required(view: View) -> View:
    @require_safe
    @never_cache
    @wraps(view)
    def wrapper(request: HttpRequest, **route: str) -> HttpResponseBase:
        try:
            secret = _password(request)
            if member := secret and tokens.member_for_token(secret):
                api_limits.count_member_call(request, member)
                scopes.require_scope(member.token_scopes, scopes.OPDS)
                return view(request, member, **route)
            if secret:
                api_limits.count_bad_token(request)
        except Refusal as refusal:
            return refused_with(refusal, HttpResponse(str(refusal), "text/plain; charset=utf-8"))
        text = _("Give the password from “Read on an e-reader”, in your library.")
        return HttpResponse(text, "text/plain; charset=utf-8", status=401, headers=CHALLENGE)

    return wrapper


def _password(request: HttpRequest) -> str:
    scheme, _space, value = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(value).decode().partition(":")[2].strip()
    return value.strip() if scheme.lower() == "bearer" else ""


@token_required
def feed(request: HttpRequest, member: Member) -> HttpResponse:
    bought = [row for row in queries.library_rows(member) if row.is_bought]
    page = Paginator(bought, PAGE_SIZE).get_page(request.GET.get("page"))
    copies = (item.copy for item in queries.library_items(member, list(page)))
    context = {
        "page": page,
        "entries": [
            (each.book, tidy(each.book.description), services.CONTENT_TYPES[each.kind])
            for each in copies
            if each.kind
        ],
        "site": site_url(request, "/").rstrip("/"),
        "now": timezone.now(),
        "type": FEED_TYPE,
    }
    return render(request, "shop/reader/opds.xml", context, content_type=FEED_TYPE)


@token_required
def download(request: HttpRequest, member: Member, sku: str) -> HttpResponseBase:
    return services.download_ebook(member, sku)


@login_required
@never_cache
@reauthentication_required  # type: ignore[untyped-decorator]
def set_up(request: MemberRequest) -> HttpResponse:
    context = {"address": site_url(request, reverse("shop:opds"))}
    if request.method == "POST":
        with showing_refusals(request):
            context["password"] = tokens.issue_own_token(
                request.user,
                name=request.POST.get("name") or _("E-reader"),
                scopes=[scopes.OPDS],
                days=None,
                key=request.POST.get("csrfmiddlewaretoken", ""),
            )
    return render(request, "shop/reader/e_reader.html", context)
