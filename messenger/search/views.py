from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from accounts.auth import MemberRequest
from core.errors import Refusal
from core.http import refused_with
from messenger import conversations, seats
from messenger.search.finding import excerpt, messages_matching

PER_PAGE = 30


@login_required
@never_cache
def search(request: MemberRequest) -> HttpResponse:
    words, asked = request.GET.get("q", "").strip(), request.GET.get("page", "")
    page = max(int(asked), 1) if asked.isdecimal() and len(asked) < 6 else 1
    rows = slice((page - 1) * PER_PAGE, page * PER_PAGE + 1)  # One more shows that there are more.
    try:
        found = messages_matching(request.user, words, rows)
    except Refusal as refusal:
        context = {"words": words, "problem": refusal}
        return refused_with(refusal, render(request, "messenger/search/results.html", context))
    own_seats = seats.seats_of(request.user).filter(
        conversation__in={m.conversation_id for m in found}
    )
    titles = {
        s.conversation.pk: s.title for s in conversations.summaries(request.user, list(own_seats))
    }
    results = [(m, titles.get(m.conversation_id), excerpt(m.text, words)) for m in found[:PER_PAGE]]
    return render(
        request,
        "messenger/search/results.html",
        {"words": words, "results": results, "page": page, "has_more": len(found) > PER_PAGE},
    )
