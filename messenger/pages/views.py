from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import render

from accounts.requests import MemberRequest


@login_required
def conversation_list(request: MemberRequest, **where: object) -> HttpResponse:
    return render(request, "messenger/list.html")
