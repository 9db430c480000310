"""The admin's pages for conversations and clubs. None of them shows a message or a post."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from core.admin import NoEditing, SavesChanges
from core.errors import Refusal
from messenger.clubs.models import Club
from messenger.clubs.queries import club_members, club_moderators
from messenger.clubs.services import check_moderator_limit, delete_club, lock_club, make_moderator
from messenger.conversations.models import Conversation

CLUB_FIELDS = ("name", "description", "is_private", "book", "size", "moderators", "started_at")


@admin.register(Conversation)
class ConversationAdmin(NoEditing, admin.ModelAdmin[Conversation]):
    """Shows who talks to whom, and how much."""

    list_display = fields = ("between", "kind", "last_seq", "active_at")
    search_fields = ["members__username"]
    ordering = ["-active_at"]
    view_on_site = False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Conversation]:
        in_the_open = [Conversation.Kind.CLUB, Conversation.Kind.COMMENTS]
        return (
            super().get_queryset(request).exclude(kind__in=in_the_open).prefetch_related("members")
        )

    def has_delete_permission(self, request: HttpRequest, obj: Conversation | None = None) -> bool:
        return False

    @admin.display(description=_("between"))
    def between(self, conversation: Conversation) -> str:
        return ", ".join(member.username for member in conversation.members.all()) or "—"


class NewModeratorForm(forms.ModelForm[Club]):
    new_moderator = forms.CharField(
        label=_("Appoint a moderator"),
        max_length=40,
        required=False,
        help_text=_("The username of someone who is already in the club."),
    )

    def clean_new_moderator(self) -> Member | None:
        if not (username := self.cleaned_data["new_moderator"].lstrip("@")):
            return None
        lock_club(self.instance)  # The admin's transaction holds the lock until `save_model`.
        active = club_members(self.instance).filter(member__is_active=True)
        if (participant := active.filter(member__username=username).first()) is None:
            raise forms.ValidationError(_("Nobody in the club has that username."))
        try:
            check_moderator_limit(self.instance)
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from refusal
        return participant.member


@admin.register(Club)
class ClubAdmin(SavesChanges):
    """Staff can give a club a moderator, or close it by deleting it."""

    form = NewModeratorForm
    list_display = ("name", "is_private", "size", "book", "started_at")
    list_filter = ["is_private"]
    list_select_related = ["conversation", "book"]
    search_fields = ["conversation__title", "description"]
    ordering = ["-size"]
    readonly_fields = CLUB_FIELDS

    def get_fields(self, request: HttpRequest, obj: Club | None = None) -> Any:
        may_change = self.has_change_permission(request, obj)
        return (*CLUB_FIELDS, "new_moderator") if may_change else CLUB_FIELDS

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    @admin.display(description=_("moderators"))
    def moderators(self, club: Club) -> str:
        return ", ".join(moderator.member.username for moderator in club_moderators(club)) or "—"

    def save_model(self, request: HttpRequest, obj: Club, form: Any, change: bool) -> None:
        if member := form.cleaned_data["new_moderator"]:
            make_moderator(obj, member)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Django's own list would name who is invited or banned, and leave out the posts."""
        names = [_("%(club)s, with all its posts") % {"club": club} for club in objs]
        return names, {self.opts.verbose_name_plural: len(names)}, set(), []

    def delete_model(self, request: HttpRequest, obj: Club) -> None:
        delete_club(obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Club]) -> None:
        for club in queryset:
            delete_club(club)
