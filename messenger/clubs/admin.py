"""Staff close a club or give it a moderator. No page here shows a post."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from core.admin import SavesChanges
from core.errors import Refusal
from messenger.clubs import leaving, moderating, roster
from messenger.clubs.models import Club

SHOWN = ("name", "description", "is_private", "book", "size", "moderators", "founded_at")


class AppointmentForm(forms.ModelForm[Club]):
    new_moderator = forms.CharField(
        label=_("Appoint a moderator"),
        max_length=40,
        required=False,
        help_text=_("The username of someone who is already in the club."),
    )

    def clean_new_moderator(self) -> Member | None:
        if not (username := self.cleaned_data["new_moderator"].lstrip("@")):
            return None
        roster.lock(self.instance)  # The admin's transaction holds it until the appointment.
        active = roster.everyone(self.instance).filter(member__is_active=True)
        if (seat := active.filter(member__username=username).first()) is None:
            raise forms.ValidationError(_("Nobody in the club has that username."))
        try:
            moderating.check_room(self.instance)
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from refusal
        return seat.member


@admin.register(Club)
class ClubAdmin(SavesChanges):
    form = AppointmentForm
    list_display = ("name", "is_private", "size", "book", "founded_at")
    list_filter = ["is_private"]
    list_select_related = ["conversation", "book"]
    search_fields = ["conversation__title", "description"]
    ordering = ["-size"]
    readonly_fields = SHOWN

    def get_fields(self, request: HttpRequest, obj: Club | None = None) -> Any:
        return (*SHOWN, "new_moderator") if self.has_change_permission(request, obj) else SHOWN

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    @admin.display(description=_("moderators"))
    def moderators(self, club: Club) -> str:
        return ", ".join(seat.member.username for seat in roster.moderators(club)) or "—"

    def save_model(self, request: HttpRequest, obj: Club, form: Any, change: bool) -> None:
        if member := form.cleaned_data["new_moderator"]:
            moderating.promote(obj, member)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Django would list who is invited or banned, and leave out the posts."""
        names = [_("%(club)s, with all its posts") % {"club": club} for club in objs]
        return names, {self.opts.verbose_name_plural: len(names)}, set(), []

    def delete_model(self, request: HttpRequest, obj: Club) -> None:
        leaving.shut(obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Club]) -> None:
        for club in queryset:
            leaving.shut(club)
