"""The "Seen" under the last of a member's own messages that someone has read."""

from typing import TypedDict

from django.db.models import Max
from django.utils.translation import gettext as _

from messenger.models import Conversation, Message, Seat
from social import graph

# A mark further up than this is not worth a search through the whole history.
LOOK_BACK = 200


class Seen(TypedDict):
    seq: int
    label: str


def seen_by_others(seat: Seat) -> Seen | None:
    conversation = seat.conversation
    if conversation.is_club or not seat.has_written:
        return None
    readers = _readers(seat)
    upto = max((reader.read_seq for reader in readers), default=0)
    numbers = max(upto - LOOK_BACK, seat.first_seq), upto
    recent = Message.objects.filter(conversation=conversation, seq__range=numbers)
    own = recent.filter(sender=seat.member_id, is_event=False, deleted_at=None)
    if not (seq := own.aggregate(last=Max("seq"))["last"]):
        return None
    if conversation.kind != Conversation.Kind.GROUP:
        return Seen(seq=seq, label=_("Seen"))
    # Each name is isolated, so that a right-to-left one does not reorder its neighbours.
    names = [f"\u2068{r.member}\u2069" for r in readers if r.first_seq <= seq <= r.read_seq]
    label = _("Seen by %(names)s") % {"names": ", ".join(names)}
    return Seen(seq=seq, label=label) if names else None


def _readers(seat: Seat) -> list[Seat]:
    others = seat.conversation.seats.exclude(pk=seat.pk).select_related("member").order_by("pk")
    if seat.conversation.kind == Conversation.Kind.ORDER:
        return list(others.exclude(role=seat.role))
    return list(others.exclude(member__in=graph.estranged_from(seat.member)))
