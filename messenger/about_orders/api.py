from typing import Any

from django.http import Http404
from django.utils.translation import gettext as _
from ninja import Status

from accounts.auth import ScopedRouter, TokenRequest
from core.api import NO_CONTENT
from messenger.about_orders import staffing, writing
from messenger.api import ConversationOut, DraftIn, MessageOut, Number, UptoIn, get_conversation
from messenger.inbox.items import described

router = ScopedRouter("messages", tags=["messages"])


@router.post("/orders/{int:number}/messages", response={201: MessageOut})
def write_about_order(request: TokenRequest, number: Number, body: DraftIn) -> Status[Any]:
    """From the buyer to the shop, or from staff who handle orders to the buyer."""
    order = writing.order_for(request.auth, number)
    return Status(201, described(writing.write(request.auth, order, body.draft())))


@router.get("/orders/{int:number}/conversation", response=ConversationOut)
def get_order_conversation(request: TokenRequest, number: Number) -> dict[str, Any]:
    """404 until someone has written."""
    seat = writing.enter(request.auth, writing.order_for(request.auth, number))
    if seat is None:
        raise Http404(_("Nobody has written about this order."))
    return get_conversation(request, seat.conversation_id)


@router.post("/orders/{int:number}/conversation/dismiss", response={204: None})
def dismiss_question(request: TokenRequest, number: Number, body: UptoIn) -> Status[None]:
    """For staff who handle orders: the buyer's messages up to this `seq` need no answer."""
    staffing.dismiss_question(request.auth, number, body.upto)
    return NO_CONTENT
