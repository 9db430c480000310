"""The JSON views that the scripts in `static/js/chat/` call. They use the session, not a token."""

from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from accounts.auth import Json, MemberRequest, json_view
from accounts.queries import active_member
from core.errors import Invalid
from core.http import number_from
from core.text import digest
from messenger.conversations import forms, orders, queries, services, unread
from messenger.conversations.models import Message, Participant
from messenger.conversations.services import Draft
from messenger.notices.models import Notice

MAX_KEYS = 50
MAX_DELETED = 1000


@json_view
def badge(request: MemberRequest) -> Json:
    return {
        "all": unread.unread_count(request.user),
        "notices": Notice.objects.unread_by(request.user).count(),
    }


@require_POST
@json_view
def send(request: MemberRequest, pk: int = 0, username: str = "") -> Json:
    text, key = forms.text_from(request.POST), request.POST.get("key")
    if not key:
        raise Invalid(_("A message needs a key."))
    if username:
        return _sent(services.send_by_username(request.user, username, Draft(text, key)))
    return _sent(services.post_by_id(request.user, pk, Draft(text, key)))


@require_POST
@json_view
def new_conversation(request: MemberRequest) -> Json:
    form = forms.NewConversationForm(request.user, request.POST)
    if not form.is_valid():
        raise Invalid(" ".join(str(error) for errors in form.errors.values() for error in errors))
    return _sent(form.send())


@require_POST
@json_view
def share_book(request: MemberRequest, sku: str) -> Json:
    return _sent(forms.send_share_form(request.user, request.POST, sku))


@require_POST
@json_view
def write_about_order(request: MemberRequest, number: int) -> Json:
    order = orders.order_for(request.user, number)
    draft = forms.draft_from(request.POST, f"order {order.pk}")
    return _sent(orders.write_about_order(request.user, order, draft))


def _sent(message: Message) -> Json:
    return {"conversation": message.conversation_id, "seq": message.seq}


@require_POST
@json_view
def mark_read(request: MemberRequest, pk: int) -> Json:
    participant = queries.participant_for(request.user, pk)
    unread.mark_read(participant, number_from(request.POST, "upto") or 0)
    return {"read": participant.read_seq}


@json_view
def delete_message(request: MemberRequest, pk: int, seq: int) -> Json:
    """Reached through `views.delete_message`, which has the URL."""
    services.delete_message(queries.participant_for(request.user, pk), seq)
    return {}


@json_view
def updates(request: MemberRequest, pk: int = 0, username: str = "") -> Json:
    """What has changed for a page that shows messages `first` to `last`. It marks nothing read."""
    if not username:
        return _updates(request, queries.participant_for(request.user, pk))
    participant = queries.direct_participant(request.user, active_member(username))
    return _updates(request, participant) if participant else {}


def _updates(request: MemberRequest, participant: Participant) -> Json:
    conversation = participant.conversation
    first, last = (number_from(request.GET, name) or 0 for name in ("first", "last"))
    # `stay` comes from a page of older history, which does not want the later messages yet.
    stays = "stay" in request.GET
    new = [] if stays else queries.messages_after(participant, last, queries.PAGE_SIZE)
    new_last = new[-1].seq if new else last
    deleted = conversation.messages.filter(deleted_at__isnull=False, seq__range=(first, last))
    # The page sends the keys of its pending messages, and learns which are now in the thread.
    keys = {digest(key): key for key in request.GET.getlist("key")[:MAX_KEYS]}
    stored = conversation.messages.filter(
        sender=participant.member_id, key_digest__in=keys, seq__lte=new_last
    )
    context = {"participant": participant, "conversation": conversation, "shown": new}
    return {
        "conversation": conversation.pk,
        "url": conversation.get_absolute_url(),
        "html": render_to_string("messenger/conversations/_messages.html", context, request),
        "last": new_last,
        "has_later": new_last < conversation.last_seq,
        "deleted": list(
            deleted.order_by("-deleted_at").values_list("seq", flat=True)[:MAX_DELETED]
        ),
        "stored": [keys[found] for found in stored.values_list("key_digest", flat=True)],
        "seen": queries.seen_label(participant),
        "read": participant.read_seq,
        "is_muted": participant.is_muted,
    }
