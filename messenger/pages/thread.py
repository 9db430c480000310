"""The page of one conversation, of any kind."""

from collections.abc import Callable
from functools import wraps
from http import HTTPStatus

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts.auth import MemberRequest
from accounts.models import Member
from accounts.queries import active_member
from core.errors import Refusal
from core.http import redirect_back, refused_with, showing_refusals
from messenger import conversations, deleting, groups, seats, sending, unread
from messenger.about_orders import staffing
from messenger.models import Conversation, Seat
from messenger.pages import composing, scripted
from messenger.pages.seen import seen_by_others
from messenger.pages.window import window_for
from messenger.safety import reach, strangers

# Set by the page's script, which knows whether the tab is in view.
SCRIPT_MARKS_READ = "marks_read"


def _giving_text_back(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """A conversation may close while its member is typing."""

    @wraps(view)
    def page(request: MemberRequest, **where: object) -> HttpResponse:
        try:
            return view(request, **where)
        except Http404:
            if not (draft := composing.typed(request.POST)):
                raise
            context = {"draft": draft}
            return render(request, "messenger/closed.html", context, status=HTTPStatus.NOT_FOUND)

    return page


@login_required
@never_cache
@_giving_text_back
def write_to(request: MemberRequest, username: str) -> HttpResponse:
    """A conversation exists only from its first message."""
    other = active_member(username)
    if request.method != "POST":
        if other == request.user:
            return redirect("messenger:list")
        if seat := conversations.between(request.user, other):
            return redirect(seat.conversation)
        if not reach.may_write(request.user, other):
            return render(request, "messenger/unreachable.html", status=HTTPStatus.FORBIDDEN)
    return _page(request, other)


@login_required
@never_cache
@_giving_text_back
def conversation_page(request: MemberRequest, pk: int) -> HttpResponse:
    try:
        seat = seats.seat_for(request.user, pk)
    except Http404:
        if request.method != "POST" and groups.was_removed(request.user, pk):
            return redirect("messenger:group", pk)
        raise
    return _page(request, seat)


@login_required
@require_POST
def delete_message(request: MemberRequest, pk: int, seq: int) -> HttpResponse:
    if "X-Member" in request.headers:
        return scripted.delete(request, pk=pk, seq=seq)
    seat = seats.seat_for(request.user, pk)
    with showing_refusals(request):
        deleting.delete(seat, seq)
    return redirect(f"{seat.conversation.get_absolute_url()}?at={seq}#m-{seq}")


@login_required
@require_POST
def mute(request: MemberRequest, pk: int) -> HttpResponse:
    seat = seats.seat_for(request.user, pk)
    seats.set_muted(seat, request.POST.get("muted") == "yes")
    return redirect_back(request, seat.conversation.get_absolute_url())


def _page(request: MemberRequest, to: Seat | Member) -> HttpResponse:
    refusal = None
    if request.method == "POST":
        try:
            message = composing.submit(request.user, to, request.POST)
            return redirect(f"{message.conversation.get_absolute_url()}?latest")
        except Refusal as problem:
            refusal = problem
    context = _thread(request, to) if isinstance(to, Seat) else _beginning(request, to)
    context |= {"refusal": refusal, **composing.composer(request.POST)}
    return refused_with(refusal, render(request, "messenger/conversation.html", context))


def _beginning(request: MemberRequest, other: Member) -> dict[str, object]:
    is_limited = not request.user.is_confirmed and strangers.among(request.user, [other])
    return {
        "other": other,
        "title": str(other),
        "heads": ["messenger/_head_direct.html"],
        "queue": sending.pair_identity(request.user, other),
        "must_confirm": is_limited,
        "may_write": not is_limited or strangers.has_allowance_for(request.user, other),
    }


def _thread(request: MemberRequest, seat: Seat) -> dict[str, object]:
    conversation, window = seat.conversation, window_for(seat, request.GET)
    if SCRIPT_MARKS_READ not in request.COOKIES and "Sec-Purpose" not in request.headers:
        unread.mark_read(seat, window.last)
    (summary,) = conversations.summaries(request.user, [seat])
    is_direct = conversation.kind == Conversation.Kind.DIRECT
    other = next(iter(summary.others), None) if is_direct else None
    return {
        "seat": seat,
        "conversation": conversation,
        "summary": summary,
        "other": other,
        "title": summary.title,
        "heads": [f"messenger/_head_{conversation.kind}.html", "messenger/_head_plain.html"],
        # The outbox's name for it, which is the same before and after a first message.
        "queue": conversation.identity if is_direct else conversation.pk,
        "window": window,
        "shown": window.shown,
        "seen": seen_by_others(seat),
        "must_confirm": conversation.is_club and not request.user.is_confirmed,
        "may_write": _may_write(seat, other),
    }


def _may_write(seat: Seat, other: Member | None) -> bool:
    conversation = seat.conversation
    if conversation.kind == Conversation.Kind.DIRECT:
        return other is not None and reach.may_write(seat.member, other, conversation)
    if conversation.kind == Conversation.Kind.ORDER:
        return staffing.buyer_of(conversation.order) is not None
    return seat.member.is_confirmed or not conversation.is_club
