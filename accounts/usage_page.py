from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from accounts import api_usage
from accounts.requests import MemberRequest
from core.redis.rate_limit import PERIODS

EVERY = {
    PERIODS["minute"]: _("a minute"),
    PERIODS["hour"]: _("an hour"),
    PERIODS["day"]: _("a day"),
}


@login_required
def usage(request: MemberRequest) -> HttpResponse:
    days = [day for day in api_usage.by_day(request.user) if day.calls]
    context = {
        "days": days,
        "most": max((day.calls for day in days), default=0),
        "kept": api_usage.DAYS,
        "limit": settings.API_RATE.calls,
        "every": EVERY[settings.API_RATE.seconds],
    }
    return render(request, "accounts/api_usage.html", context)
