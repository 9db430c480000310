"""The message pages. They all work without JavaScript; `json_views` serves the scripts."""

import secrets
from collections.abc import Callable
from functools import wraps
from http import HTTPStatus

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_POST

from accounts.auth import MemberRequest
from accounts.models import Member
from accounts.moderation.queries import reports_made_by
from accounts.queries import active_member
from accounts.sessions import public_page
from core.errors import Refusal
from core.http import number_from, redirect_back, refusals_on, refused_with, showing_refusals
from core.text import excerpt
from messenger.conversations import (
    forms,
    groups,
    json_views,
    mail,
    orders,
    permissions,
    queries,
    search,
    services,
    unread,
)
from messenger.conversations.models import Conversation, Message, Participant, Preferences
from shop.catalogue.models import Book
from shop.catalogue.queries import book_or_404
from social.graph.queries import closest_members, members_blocked_by
from social.reviews.text import without_spoilers

PER_PAGE = 30
SHARE_CHOICES = 30
# The chat script sets this cookie. It marks messages read itself, since it knows what is in view.
SCRIPT_MARKS_READ = "marks_read"


@login_required
@never_cache
def conversation_list(request: MemberRequest) -> HttpResponse:
    recent = queries.recent_participations(request.user)
    page = Paginator(recent, PER_PAGE).get_page(request.GET.get("page"))
    context = {"page": page, "summaries": queries.summarise(request.user, list(page))}
    return render(request, "messenger/conversations/list.html", context)


@login_required
@never_cache
def search_messages(request: MemberRequest) -> HttpResponse:
    template = "messenger/conversations/search.html"
    words, asked = request.GET.get("q", "").strip(), request.GET.get("page", "")
    page = max(int(asked), 1) if asked.isdecimal() and len(asked) < 6 else 1
    rows = slice((page - 1) * PER_PAGE, page * PER_PAGE + 1)  # The extra row shows there is more.
    try:
        found = search.search_messages(request.user, words, rows)
    except Refusal as refusal:
        response = render(request, template, {"words": words, "problem": refusal})
        return refused_with(refusal, response)
    ids = {message.conversation_id for message in found}
    own = list(queries.participations_of(request.user).filter(conversation__in=ids))
    titles = {one.conversation.pk: one.title for one in queries.summarise(request.user, own)}
    results = [
        (
            message,
            titles.get(message.conversation_id),
            excerpt(without_spoilers(message.text), search.parse_terms(words)[0][0]),
        )
        for message in found[:PER_PAGE]
    ]
    context = {"words": words, "results": results, "page": page, "has_more": len(found) > PER_PAGE}
    return render(request, template, context)


# One conversation


def keep_text_on_404(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Shows the member what they typed if the conversation closed while they were typing."""

    @wraps(view)
    def wrapper(request: MemberRequest, **kwargs: object) -> HttpResponse:
        try:
            return view(request, **kwargs)
        except Http404:
            if not (draft := forms.text_from(request.POST)):
                raise
            template = "messenger/conversations/closed.html"
            return render(request, template, {"draft": draft}, status=HTTPStatus.NOT_FOUND)

    return wrapper


@login_required
@never_cache
@keep_text_on_404
def conversation_page(request: MemberRequest, pk: int) -> HttpResponse:
    try:
        participant = queries.participant_for(request.user, pk)
    except Http404:
        if request.method != "POST" and groups.was_removed(request.user, pk):
            return redirect("messenger:group", pk)
        raise
    return _chat_page(request, participant)


@login_required
@never_cache
@keep_text_on_404
def write_to(request: MemberRequest, username: str) -> HttpResponse:
    """The page of a direct conversation that has no message yet, and so does not exist."""
    other = active_member(username)
    if request.method != "POST":
        if other == request.user:
            return redirect("messenger:list")
        if participant := queries.direct_participant(request.user, other):
            return redirect(participant.conversation)
        if not permissions.may_write(request.user, other):
            template = "messenger/conversations/unreachable.html"
            return render(request, template, status=HTTPStatus.FORBIDDEN)
    return _chat_page(request, other)


def _chat_page(request: MemberRequest, to: Participant | Member) -> HttpResponse:
    refusal = None
    if request.method == "POST":
        try:
            return _redirect_to_latest(forms.send_form(request.user, to, request.POST))
        except Refusal as error:
            refusal = error
    if isinstance(to, Participant):
        context = _conversation_context(request, to)
    else:
        context = _first_message_context(request.user, to)
    return _render_composer(request, "messenger/conversations/conversation.html", context, refusal)


def _conversation_context(request: MemberRequest, participant: Participant) -> dict[str, object]:
    member, conversation = request.user, participant.conversation
    history = queries.history_page(
        participant,
        before=number_from(request.GET, "before"),
        after=number_from(request.GET, "after"),
        at=number_from(request.GET, "at"),
        latest="latest" in request.GET,
    )
    is_prefetch = "Sec-Purpose" in request.headers
    if SCRIPT_MARKS_READ not in request.COOKIES and not is_prefetch:
        unread.mark_read(participant, history.last)
    (summary,) = queries.summarise(member, [participant])
    is_direct = conversation.kind == Conversation.Kind.DIRECT
    other = next(iter(summary.others), None) if is_direct else None
    must_confirm = conversation.is_club and not member.is_confirmed
    if is_direct:
        may_write = other is not None and permissions.may_write(member, other, conversation)
    elif conversation.kind == Conversation.Kind.ORDER:
        may_write = queries.active_buyer(conversation.order) is not None
    else:
        may_write = not must_confirm
    return {
        "participant": participant,
        "conversation": conversation,
        "summary": summary,
        "other": other,
        "title": summary.title,
        # The browser's queue of unsent messages. Its name must not change with the first message.
        "queue": conversation.identity if is_direct else conversation.pk,
        "history": history,
        "shown": history.messages,
        "seen": queries.seen_label(participant),
        "must_confirm": must_confirm,
        "may_write": may_write,
    }


def _first_message_context(member: Member, other: Member) -> dict[str, object]:
    is_limited = not member.is_confirmed and permissions.strangers_among(member, [other])
    return {
        "other": other,
        "title": str(other),
        "queue": Conversation.direct_identity(member, other),
        "must_confirm": is_limited,
        "may_write": not is_limited or permissions.is_within_daily_limit(member, other),
    }


def _render_composer(
    request: MemberRequest, template: str, context: dict[str, object], refusal: Refusal | None
) -> HttpResponse:
    """Renders a page with a message form, which keeps the text that was refused."""
    form = {"draft": forms.text_from(request.POST), "key": secrets.token_urlsafe(16)}
    return refused_with(refusal, render(request, template, {**context, **form, "refusal": refusal}))


def _redirect_to_latest(message: Message) -> HttpResponse:
    return redirect(f"{message.conversation.get_absolute_url()}?latest")


@login_required
@require_POST
def delete_message(request: MemberRequest, pk: int, seq: int) -> HttpResponse:
    if "X-Member" in request.headers:  # The script posts the same form.
        return json_views.delete_message(request, pk=pk, seq=seq)
    participant = queries.participant_for(request.user, pk)
    with showing_refusals(request):
        services.delete_message(participant, seq)
    return redirect(f"{participant.conversation.get_absolute_url()}?at={seq}#m-{seq}")


@login_required
@require_POST
def mute(request: MemberRequest, pk: int) -> HttpResponse:
    participant = queries.participant_for(request.user, pk)
    services.set_muted(participant, request.POST.get("muted") == "yes")
    return redirect_back(request, participant.conversation.get_absolute_url())


# Starting a conversation


@login_required
@never_cache
def new_conversation(request: MemberRequest) -> HttpResponse:
    form = forms.NewConversationForm(request.user, request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            return redirect(form.send().conversation)
    return render(request, "messenger/conversations/new.html", {"form": form})


@login_required
@never_cache
def share_book(request: MemberRequest, sku: str) -> HttpResponse:
    member, refusal = request.user, None
    book = book_or_404(Book.objects.for_cards(), sku)
    if request.method == "POST":
        try:
            return _redirect_to_latest(forms.send_share_form(member, request.POST, book.sku))
        except Refusal as error:
            refusal = error
    recent = list(queries.recent_participations(member)[:SHARE_CHOICES])
    context = {
        "book": book,
        "summaries": queries.summarise(member, recent),
        "followed": [one for one, _weight in closest_members(member, "following", SHARE_CHOICES)],
        "chosen": number_from(request.POST, "conversation"),
        "username": request.POST.get("username", ""),
    }
    return _render_composer(request, "messenger/conversations/share.html", context, refusal)


@login_required
@never_cache
def about_order(request: MemberRequest, number: int) -> HttpResponse:
    """Redirects to the order's conversation, or asks for its first message."""
    order, refusal = orders.order_for(request.user, number), None
    if request.method == "POST":
        draft = forms.draft_from(request.POST, f"order {order.pk}")
        try:
            return redirect(orders.write_about_order(request.user, order, draft).conversation)
        except Refusal as error:
            refusal = error
    elif participant := orders.open_order_conversation(request.user, order):
        return redirect(participant.conversation)
    context = {"order": order, "max_length": services.MAX_LENGTH}
    return _render_composer(request, "messenger/conversations/about_order.html", context, refusal)


@login_required
@require_POST
def dismiss_question(request: MemberRequest, number: int) -> HttpResponse:
    orders.dismiss_question(request.user, number, number_from(request.POST, "upto") or 0)
    return redirect("admin:index")


# Groups


@login_required
@never_cache
def group_details(request: MemberRequest, pk: int) -> HttpResponse:
    if groups.was_removed(request.user, pk):
        return _removed_from_group(request, pk)
    participant = queries.participant_for(request.user, pk)
    group = participant.conversation
    if group.kind != Conversation.Kind.GROUP:
        raise Http404
    present = list(group.members.order_by("participations__pk"))
    action, problem = request.POST.get("action"), None
    add_form = forms.PeopleForm(request.user, request.POST if action == "add" else None, present)
    name_form = forms.GroupNameForm(
        request.POST if action == "rename" else None, initial={"title": group.title}
    )
    try:
        if action == "leave":
            groups.leave_group(participant)
            messages.success(request, _("You have left the group."))
            return redirect("messenger:list")
        if action == "remove":
            groups.remove_from_group(participant, request.POST.get("member", ""))
            return redirect("messenger:group", pk)
        if name_form.is_valid():
            if name_form.has_changed():
                groups.rename_group(participant, name_form.cleaned_data["title"])
            return redirect(group)
        if add_form.is_valid():
            groups.add_to_group(participant, add_form.people)
            return redirect(group)
    except Refusal as refusal:
        problem = refusal
    context = {
        "conversation": group,
        "owner": groups.group_owner(group),
        "present": present,
        "has_room": len(present) < groups.MAX_MEMBERS,
        "form": add_form,
        "name_form": name_form,
        "problem": problem,
    }
    return render(request, "messenger/conversations/group.html", context)


def _removed_from_group(request: MemberRequest, pk: int) -> HttpResponse:
    """Shows the last messages that the member received, so that they can still report them."""
    received = Message.objects.filter(conversation=pk, deliveries__inbox=request.user.pk)
    shown = queries.as_seen_by(request.user, received.order_by("-seq")[: queries.PAGE_SIZE])[::-1]
    context = {"conversation": Conversation.objects.get(pk=pk), "shown": shown}
    return render(request, "messenger/conversations/group_removed.html", context)


# Settings


@login_required
@never_cache
def preferences(request: MemberRequest) -> HttpResponse:
    saved = Preferences.of(request.user)
    form = forms.PreferencesForm(
        request.POST if request.method == "POST" else None,
        initial={"accepts": saved.accepts, "mails_unread": saved.mails_unread},
    )
    if form.is_valid():
        services.set_preferences(request.user, **form.changes)
        messages.success(request, _("Your message settings are saved."))
        return redirect("messenger:preferences")
    context = {
        "form": form,
        "blocked": members_blocked_by(request.user),
        "reports": reports_made_by(request.user)[:20],
    }
    return render(request, "messenger/conversations/preferences.html", context)


@csrf_exempt  # A mail program posts here with no cookie (RFC 8058). The token is signed.
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
@public_page
def unsubscribe(request: HttpRequest, token: str) -> HttpResponse:
    """GET only asks, since mail scanners open every link. RFC 8058 forbids a redirect."""
    member = mail.read_unsubscribe_token(token)
    if request.method == "POST":
        services.set_preferences(member, mails_unread=False)
    context = {"member": member, "is_subscribed": Preferences.of(member).mails_unread}
    return render(request, "messenger/conversations/unsubscribe.html", context)
