from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_GET, require_http_methods

from accounts.auth import MemberRequest
from accounts.sessions import public_page
from messenger import unread
from messenger.models import Preferences
from messenger.notices import notifying, unsubscribing

PER_PAGE = 50


@login_required
@never_cache
@require_GET
def notice_list(request: MemberRequest) -> HttpResponse:
    """Shows which are new, once. One that arrives meanwhile stays unread."""
    newest_first = notifying.newest_first(request.user)
    page = Paginator(newest_first, PER_PAGE).get_page(request.GET.get("page"))
    if notices := list(page):
        unread.mark_notices_read(request.user, notices[0].pk)
    context = {"page": page, "notices": notices}
    return render(request, "messenger/notices/list.html", context)


@csrf_exempt  # A mail program posts here with no cookie (RFC 8058). The signature is the proof.
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
@public_page
def unsubscribe(request: HttpRequest, token: str) -> HttpResponse:
    """GET only asks, since mail scanners open every link. RFC 8058 forbids a redirect."""
    member = unsubscribing.member_for(token)
    if request.method == "POST":
        unsubscribing.unsubscribe(member)
    context = {"member": member, "is_subscribed": Preferences.of(member).mails_unread}
    return render(request, "messenger/notices/unsubscribe.html", context)
