"""Starting a conversation with one person or several, and looking after a group."""

import re
import secrets
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts.auth import MemberRequest
from accounts.models import Member
from accounts.queries import active_member
from core.errors import Invalid, Refusal
from core.forms import ChangesOnly, LinesField
from core.http import refusals_on
from core.text import digest
from messenger import groups, history, seats, sending
from messenger.drafts import MAX_LENGTH, Draft
from messenger.models import Conversation, Message
from messenger.pages.scripted import Answer, for_script, stored
from messenger.pages.window import PAGE_SIZE
from social import circles

OFFERED_PEOPLE = 24


class PeopleForm(forms.Form):
    """People are ticked among those one follows, or named."""

    ticked = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)
    named = forms.CharField(
        label=_("By username"),
        required=False,
        max_length=1000,
        help_text=_("Separate them with spaces or commas."),
        widget=forms.TextInput({"autocapitalize": "none", "spellcheck": "false"}),
    )

    def __init__(self, offered: list[Member], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        field = self.fields["ticked"]
        assert isinstance(field, forms.ChoiceField)
        field.choices = [(member.username, str(member)) for member in offered]

    def clean(self) -> None:
        named = re.findall(r"[^\s,@]+", self.cleaned_data.get("named", ""))
        chosen = {name.lower(): name for name in [*self.cleaned_data.get("ticked", []), *named]}
        usernames = list(chosen.values())[: groups.MAX_MEMBERS + 1]
        try:
            self.people = list(map(active_member, usernames))
        except Http404 as unknown:
            raise forms.ValidationError({"named": str(unknown)}) from unknown
        if not self.people:
            raise forms.ValidationError({"named": _("Choose at least one person.")})


class StartForm(PeopleForm):
    title = forms.CharField(
        label=_("A name, if it is a group (optional)"),
        required=False,
        max_length=groups.MAX_TITLE,
        widget=forms.TextInput({"dir": "auto"}),
    )
    text = LinesField(
        label=_("Your message"),
        max_length=MAX_LENGTH,
        widget=forms.Textarea({"rows": 3, "dir": "auto"}),
    )
    key = forms.CharField(widget=forms.HiddenInput, initial=secrets.token_hex)


class NameForm(ChangesOnly, forms.Form):
    title = forms.CharField(
        required=False, widget=forms.TextInput({"dir": "auto", "maxlength": groups.MAX_TITLE})
    )


def _closest(member: Member) -> list[Member]:
    return [person for person, _weight in circles.closest(member, "following", OFFERED_PEOPLE)]


@login_required
@never_cache
def start(request: MemberRequest) -> HttpResponse:
    form = StartForm(_closest(request.user), request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            return redirect(_first_message(request.user, form).conversation)
    return render(request, "messenger/groups/start.html", {"form": form})


@require_POST
@for_script
def start_by_script(request: MemberRequest) -> Answer:
    form = StartForm(_closest(request.user), request.POST)
    if not form.is_valid():
        raise Invalid(" ".join(str(error) for errors in form.errors.values() for error in errors))
    return stored(_first_message(request.user, form))


def _first_message(sender: Member, form: StartForm) -> Message:
    text, title = form.cleaned_data["text"], form.cleaned_data["title"]
    others = [person for person in form.people if person != sender] or [sender]
    # With its content in the key, a double click sends once; Back and a change sends again.
    key = digest(str([form.cleaned_data["key"], text, title, [other.pk for other in others]]))
    if len(others) == 1:
        return sending.send(sender=sender, recipient=others[0], text=text, key=key)
    return groups.start_once(sender, others, Draft(text, key), title=title)


@login_required
@never_cache
def details(request: MemberRequest, pk: int) -> HttpResponse:
    if groups.was_removed(request.user, pk):
        return _after_removal(request, pk)
    seat = seats.seat_for(request.user, pk)
    if seat.conversation.kind != Conversation.Kind.GROUP:
        raise Http404
    present = list(seat.conversation.members.order_by("seats__pk"))
    action, problem = request.POST.get("action"), None
    offered = [person for person in _closest(request.user) if person not in present]
    form = PeopleForm(offered, request.POST if action == "add" else None)
    typed_name = request.POST if action == "rename" else None
    name_form = NameForm(typed_name, initial={"title": seat.conversation.title})
    try:
        if action == "leave":
            groups.leave(seat)
            messages.success(request, _("You have left the group."))
            return redirect("messenger:list")
        if action == "remove":
            groups.remove_member(seat, request.POST.get("member", ""))
            return redirect("messenger:group", pk)
        if name_form.is_valid():
            if name_form.has_changed():
                groups.rename(seat, name_form.cleaned_data["title"])
            return redirect(seat.conversation)
        if form.is_valid():
            groups.add_members(seat, form.people)
            return redirect(seat.conversation)
    except Refusal as refusal:
        problem = refusal
    context = {
        "conversation": seat.conversation,
        "name_form": name_form,
        "maker": groups.maker_of(seat.conversation),
        "present": present,
        "has_room": len(present) < groups.MAX_MEMBERS,
        "form": form,
        "problem": problem,
    }
    return render(request, "messenger/groups/details.html", context)


def _after_removal(request: MemberRequest, pk: int) -> HttpResponse:
    """The last messages that they were sent, so that removing someone escapes no report."""
    received = Message.objects.filter(conversation=pk, deliveries__inbox=request.user.pk)
    shown = history.as_seen_by(request.user, received.order_by("-seq")[:PAGE_SIZE])[::-1]
    context = {"conversation": Conversation.objects.get(pk=pk), "shown": shown}
    return render(request, "messenger/groups/removed.html", context)
