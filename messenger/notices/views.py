"""The page that lists a member's notices."""

from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from accounts.auth import MemberRequest
from messenger.notices import services
from messenger.notices.models import Notice

PER_PAGE = 50


@login_required
@never_cache
@require_GET
def notice_list(request: MemberRequest) -> HttpResponse:
    """Shows which notices are new, and marks them read. One that arrives meanwhile stays unread."""
    listed = Notice.objects.listed_for(request.user)
    page = Paginator(listed, PER_PAGE).get_page(request.GET.get("page"))
    if notices := list(page):
        services.mark_notices_read(request.user, notices[0].pk)
    return render(request, "messenger/notices/list.html", {"page": page, "notices": notices})
