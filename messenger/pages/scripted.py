"""What the pages' scripts ask, in JSON. A route names a conversation, or a member to write to."""

from collections.abc import Callable
from functools import wraps
from http import HTTPStatus
from typing import Any

from django.http import Http404, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts.auth import MemberRequest
from accounts.queries import active_member
from core.errors import Invalid, Refusal
from core.http import refused_with
from core.text import digest
from messenger import conversations, deleting, history, seats, sending, unread
from messenger.drafts import Draft
from messenger.models import Message, Seat
from messenger.pages import composing
from messenger.pages.seen import seen_by_others
from messenger.pages.window import PAGE_SIZE, number

MAX_KEYS = 50
MAX_DELETED = 1000

Answer = dict[str, Any]


def for_script(view: Callable[..., Answer]) -> Callable[..., HttpResponse]:
    """A tab says whose it is, so that it never acts for someone who has signed in since."""

    @never_cache
    @wraps(view)
    def answer(request: MemberRequest, **where: object) -> HttpResponse:
        member = str(request.user.pk)
        if not request.user.is_authenticated or request.headers.get("X-Member", member) != member:
            return JsonResponse({"detail": _("You are signed out.")}, status=401)
        try:
            return JsonResponse(view(request, **where))
        except Http404:
            gone = _("This conversation is no longer open to you.")
            return JsonResponse({"detail": gone}, status=HTTPStatus.NOT_FOUND)
        except Refusal as refusal:
            return refused_with(refusal, JsonResponse({"detail": str(refusal)}))

    return answer


@for_script
def badge(request: MemberRequest) -> Answer:
    return {
        "all": unread.unread_count(request.user),
        "notices": unread.unread_notices(request.user),
    }


@require_POST
@for_script
def send(request: MemberRequest, pk: int = 0, username: str = "") -> Answer:
    text, key = composing.typed(request.POST), request.POST.get("key")
    if not key:
        raise Invalid(_("A message needs a key."))
    if username:
        return stored(sending.send_to(request.user, username, Draft(text, key)))
    return stored(sending.post_to(request.user, pk, Draft(text, key)))


def stored(message: Message) -> Answer:
    return {"conversation": message.conversation_id, "seq": message.seq}


@require_POST
@for_script
def read(request: MemberRequest, pk: int) -> Answer:
    seat = seats.seat_for(request.user, pk)
    unread.mark_read(seat, number(request.POST, "upto") or 0)
    return {"read": seat.read_seq}


@for_script
def delete(request: MemberRequest, pk: int, seq: int) -> Answer:
    deleting.delete(seats.seat_for(request.user, pk), seq)
    return {}


@for_script
def updates(request: MemberRequest, pk: int = 0, username: str = "") -> Answer:
    """For a page that shows the messages from `first` to `last`. It marks nothing read."""
    if not username:
        return _updates(request, seats.seat_for(request.user, pk))
    seat = conversations.between(request.user, active_member(username))
    return _updates(request, seat) if seat else {}


def _updates(request: MemberRequest, seat: Seat) -> Answer:
    conversation = seat.conversation
    first, last = (number(request.GET, name) or 0 for name in ("first", "last"))
    shown = [] if "stay" in request.GET else history.after(seat, last, PAGE_SIZE)
    reached = shown[-1].seq if shown else last
    messages = Message.objects.filter(conversation=conversation)
    deleted = messages.filter(deleted_at__isnull=False, seq__range=(first, last))
    # Which of the messages that the page shows as on their way it now has in their place.
    keys = {digest(key): key for key in request.GET.getlist("key")[:MAX_KEYS]}
    arrived = messages.filter(sender=seat.member_id, key_digest__in=keys, seq__lte=reached)
    context = {"seat": seat, "conversation": conversation, "shown": shown}
    return {
        "conversation": conversation.pk,
        "url": conversation.get_absolute_url(),
        "html": render_to_string("messenger/_messages.html", context, request),
        "last": reached,
        "has_later": reached < conversation.last_seq,
        "deleted": list(
            deleted.order_by("-deleted_at").values_list("seq", flat=True)[:MAX_DELETED]
        ),
        "stored": [keys[found] for found in arrived.values_list("key_digest", flat=True)],
        "seen": seen_by_others(seat),
        "read": seat.read_seq,
        "is_muted": seat.is_muted,
    }
