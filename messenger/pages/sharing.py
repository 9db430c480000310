"""Sending a book as a card."""

from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts.auth import MemberRequest
from accounts.models import Member
from core.errors import Invalid, Refusal
from core.http import refused_with
from messenger import conversations, seats
from messenger.models import Seat
from messenger.pages import composing
from messenger.pages.scripted import Answer, for_script, stored
from messenger.pages.window import number
from shop.models import Book
from social import circles, naming

CHOICES = 30


@login_required
@never_cache
def share_book(request: MemberRequest, sku: str) -> HttpResponse:
    book, refusal = get_object_or_404(Book.objects.for_cards(), sku=sku), None
    if request.method == "POST":
        try:
            message = composing.submit(request.user, _chosen(request), request.POST, book.sku)
            return redirect(f"{message.conversation.get_absolute_url()}?latest")
        except Refusal as problem:
            refusal = problem
    recent = list(conversations.newest_first(request.user)[:CHOICES])
    context = {
        "book": book,
        "summaries": conversations.summaries(request.user, recent),
        "followed": [person for person, _w in circles.closest(request.user, "following", CHOICES)],
        "chosen": number(request.POST, "conversation"),
        "username": request.POST.get("username", ""),
        "refusal": refusal,
        **composing.composer(request.POST),
    }
    return refused_with(refusal, render(request, "messenger/share.html", context))


@require_POST
@for_script
def share_by_script(request: MemberRequest, sku: str) -> Answer:
    return stored(composing.submit(request.user, _chosen(request), request.POST, sku))


def _chosen(request: MemberRequest) -> Seat | Member:
    if pk := number(request.POST, "conversation"):
        if seat := seats.seats_of(request.user).filter(conversation=pk).first():
            return seat
        raise Invalid(_("You are no longer in this conversation."))
    if not (username := naming.typed_name(request.POST.get("username", ""))):
        raise Invalid(_("Choose a conversation, or type a username."))
    return naming.member_named(username)
