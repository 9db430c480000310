from contextlib import suppress
from datetime import timedelta

from django.contrib.admin.views.decorators import staff_member_required
from django.contrib.auth.decorators import permission_required
from django.db.models import Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from redis import RedisError

from accounts.sessions import public_page
from analytics import counting, ranking
from analytics.models import DailyViews

OVERVIEW_DAYS = 14


@public_page
def ranking_page(request: HttpRequest) -> HttpResponse:
    return render(request, "analytics/ranking.html", {"ranking": ranking.latest(30)})


@staff_member_required
@permission_required("analytics.view_dailyviews", raise_exception=True)
def overview(request: HttpRequest) -> HttpResponse:
    with suppress(RedisError):
        counting.flush_recent()
    days = [timezone.localdate() - timedelta(days=ago) for ago in reversed(range(OVERVIEW_DAYS))]
    recent = DailyViews.objects.filter(day__gte=days[0])
    totals = dict(recent.values_list("day").annotate(Sum("views")))
    books = recent.values("book__title", "book__byline", "book__stock", "book_id")
    context = {
        "days": [(day, totals.get(day, 0)) for day in days],
        "total": sum(totals.values()),
        "peak": max(totals.values(), default=0),
        "books": books.annotate(total=Sum("views")).order_by("-total", "book_id")[:15],
    }
    return render(request, "analytics/overview.html", context)
