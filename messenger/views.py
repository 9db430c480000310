import secrets
from http import HTTPStatus

from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from accounts.members import active_member
from accounts.models import Member
from accounts.requests import MemberRequest
from core.errors import Forbidden, Refusal
from core.text import digest
from messenger import conversations, sending
from messenger.models import Conversation

PAGE_SIZE = 50


@login_required
@never_cache
def conversation_list(request: MemberRequest) -> HttpResponse:
    newest = conversations.newest_first(request.user)
    page = Paginator(newest, 30).get_page(request.GET.get("page"))
    context = {"page": page, "summaries": conversations.summaries(request.user, list(page))}
    return render(request, "messenger/list.html", context)


@login_required
@never_cache
def write_to(request: MemberRequest, username: str) -> HttpResponse:
    """A conversation exists only from its first message."""
    other = active_member(username)
    conversation = conversations.between(request.user, other)
    if request.method != "POST" and (conversation or other == request.user):
        return redirect(conversation or "messenger:list")
    if request.method != "POST" and not sending.may_write(request.user, other):
        return redirect(other)
    return _thread(request, conversation, other)


@login_required
@never_cache
def conversation_page(request: MemberRequest, pk: int) -> HttpResponse:
    conversation = conversations.conversation_for(request.user, pk)
    return _thread(request, conversation, conversations.other_member(conversation, request.user))


@never_cache
def newer_messages(request: HttpRequest, pk: int) -> HttpResponse:
    """What an open conversation page lacks, for htmx to append."""
    if not isinstance(request.user, Member):
        return HttpResponse(status=HTTPStatus.UNAUTHORIZED)  # htmx would paste in a sign-in page.
    conversation = conversations.conversation_for(request.user, pk)
    shown = conversations.messages_after(conversation, _seq(request, "after") or 0, PAGE_SIZE)
    if not shown:
        return HttpResponse(status=HTTPStatus.NO_CONTENT)
    conversations.mark_read(request.user, shown)
    context = {"conversation": conversation, "shown": shown, "is_latest": True}
    return render(request, "messenger/_messages.html", context)


def _thread(
    request: MemberRequest, conversation: Conversation | None, other: Member | None
) -> HttpResponse:
    draft, refusal = request.POST.get("text", "").replace("\r\n", "\n"), None
    if request.method == "POST":
        try:
            return redirect(_send(request, other, draft))
        except Refusal as problem:
            refusal = problem
    before = _seq(request, "before")
    shown = conversations.latest_messages(conversation, PAGE_SIZE, before) if conversation else []
    conversations.mark_read(request.user, shown)
    context = {
        "conversation": conversation,
        "other": other,
        "shown": shown,
        "is_latest": not before,
        "may_write": other and sending.may_write(request.user, other),
        "draft": draft,
        "refusal": refusal,
        "key": secrets.token_urlsafe(16),
        "max_length": sending.MAX_LENGTH,
    }
    status = refusal.status if refusal else HTTPStatus.OK
    return render(request, "messenger/conversation.html", context, status=status)


def _send(request: MemberRequest, recipient: Member | None, text: str) -> Conversation:
    if recipient is None:
        raise Forbidden(_("This member has left."))
    # With the text in the key, a double click sends once; Back and a new text sends again.
    key = f"{request.POST.get('key') or secrets.token_urlsafe(16)}:{digest(text)}"
    return sending.send(sender=request.user, recipient=recipient, text=text, key=key).conversation


def _seq(request: HttpRequest, name: str) -> int | None:
    text = request.GET.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 16 else None
