"""The feed's page."""

from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import redirect, render

from accounts.auth import MemberRequest
from core.http import showing_refusals
from social.feed.queries import Cursor, feed_of


@login_required
def feed(request: MemberRequest) -> HttpResponse:
    with showing_refusals(request):
        before = Cursor.parse(text) if (text := request.GET.get("before")) else None
        stories, next_page = feed_of(request.user, before)
        context = {"stories": stories, "before": before, "older": str(next_page or "")}
        return render(request, "social/feed/feed.html", context)
    return redirect("social:feed")
