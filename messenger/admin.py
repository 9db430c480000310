"""Staff see who talks and how much. What members write to each other is not shown."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

import messenger.clubs.admin  # noqa: F401
from core.admin import NoEditing
from messenger.models import Conversation


@admin.register(Conversation)
class ConversationAdmin(NoEditing, admin.ModelAdmin[Conversation]):
    list_display = fields = ("between", "kind", "last_seq", "active_at")
    search_fields = ["members__username"]
    ordering = ["-active_at"]
    view_on_site = False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Conversation]:
        small = super().get_queryset(request).exclude(kind=Conversation.Kind.CLUB)
        return small.prefetch_related("members")

    def has_delete_permission(self, request: HttpRequest, obj: Conversation | None = None) -> bool:
        return False

    @admin.display(description=_("between"))
    def between(self, conversation: Conversation) -> str:
        return ", ".join(member.username for member in conversation.members.all()) or "—"
