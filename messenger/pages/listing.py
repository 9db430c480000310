from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from accounts.auth import MemberRequest
from messenger import conversations

PAGE_SIZE = 30


@login_required
@never_cache
def conversation_list(request: MemberRequest) -> HttpResponse:
    newest = conversations.newest_first(request.user)
    page = Paginator(newest, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {"page": page, "summaries": conversations.summaries(request.user, list(page))}
    return render(request, "messenger/list.html", context)
