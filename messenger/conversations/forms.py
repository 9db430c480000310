"""The forms of the message pages, and readers for the plain ones that send a message."""

import re
import secrets
from collections.abc import Collection

from django import forms
from django.http import Http404, QueryDict
from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from accounts.queries import active_member
from core.errors import Invalid
from core.forms import ChangesOnly, LinesField
from core.http import number_from
from core.text import digest
from messenger.conversations import groups, queries, services
from messenger.conversations.models import Message, Participant, Preferences
from messenger.conversations.services import Draft
from social.graph.queries import clean_typed_name, closest_members, member_named

SUGGESTED_PEOPLE = 24


class PeopleForm(forms.Form):
    """Chooses people, by ticking those whom the member follows or by typing usernames."""

    ticked = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)
    named = forms.CharField(
        label=_("By username"),
        required=False,
        max_length=1000,
        help_text=_("Separate them with spaces or commas."),
        widget=forms.TextInput({"autocapitalize": "none", "spellcheck": "false"}),
    )

    def __init__(
        self, member: Member, data: QueryDict | None, exclude: Collection[Member] = ()
    ) -> None:
        super().__init__(data)
        self.member = member
        followed = closest_members(member, "following", SUGGESTED_PEOPLE)
        field = self.fields["ticked"]
        assert isinstance(field, forms.ChoiceField)
        field.choices = [(one.username, str(one)) for one, _w in followed if one not in exclude]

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


class NewConversationForm(PeopleForm):
    title = forms.CharField(
        label=_("A name, if it is a group (optional)"),
        required=False,
        max_length=groups.MAX_TITLE,
        widget=forms.TextInput({"dir": "auto"}),
    )
    text = LinesField(
        label=_("Your message"),
        max_length=services.MAX_LENGTH,
        widget=forms.Textarea({"rows": 3, "dir": "auto"}),
    )
    key = forms.CharField(widget=forms.HiddenInput, initial=secrets.token_hex)

    def send(self) -> Message:
        """Sends a direct message to one person, or starts a group with several."""
        sender, text, title = self.member, self.cleaned_data["text"], self.cleaned_data["title"]
        others = [person for person in self.people if person != sender] or [sender]
        # The key covers the content, for the reason given in `draft_from`.
        key = digest(str([self.cleaned_data["key"], text, title, [other.pk for other in others]]))
        if len(others) == 1:
            return services.send_message(sender=sender, recipient=others[0], text=text, key=key)
        return groups.start_group_once(sender, others, Draft(text, key), title=title)


class GroupNameForm(ChangesOnly, forms.Form):
    title = forms.CharField(
        required=False, widget=forms.TextInput({"dir": "auto", "maxlength": groups.MAX_TITLE})
    )


class PreferencesForm(ChangesOnly, forms.Form):
    accepts = forms.ChoiceField(
        label=_("Who may write to me"), choices=Preferences.Accepts, widget=forms.RadioSelect
    )
    mails_unread = forms.BooleanField(label=_("Email me about unread messages"), required=False)


def text_from(data: QueryDict) -> str:
    return data.get("text", "").replace("\r\n", "\n")


def draft_from(data: QueryDict, destination: str, book_sku: str = "") -> Draft:
    """The draft's key covers the form's key, the destination and the text.

    So a double click sends one message, while going Back and changing the text sends another.
    """
    text, key = text_from(data), data.get("key") or secrets.token_urlsafe(16)
    return Draft(text, f"{key}:{destination}:{digest(text)}", book_sku)


def send_form(
    sender: Member, to: Participant | Member, data: QueryDict, book_sku: str = ""
) -> Message:
    """Sends a posted form to one of the sender's conversations, or to a member."""
    if isinstance(to, Participant):
        return services.post_message(to, draft_from(data, str(to.conversation_id), book_sku))
    draft = draft_from(data, f"@{to.pk}")
    return services.send_message(
        sender=sender, recipient=to, text=draft.text, key=draft.key, book_sku=book_sku
    )


def send_share_form(sender: Member, data: QueryDict, book_sku: str) -> Message:
    """Sends the form that shares a book, which names a conversation or a username."""
    to: Participant | Member | None
    if pk := number_from(data, "conversation"):
        if not (to := queries.participations_of(sender).filter(conversation=pk).first()):
            raise Invalid(_("You are no longer in this conversation."))
    elif username := clean_typed_name(data.get("username", "")):
        to = member_named(username)
    else:
        raise Invalid(_("Choose a conversation, or type a username."))
    return send_form(sender, to, data, book_sku)
