"""Staff see who talks and how much. What members write to each other is not shown."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from core.admin import NoEditing
from messenger.models import Conversation


@admin.register(Conversation)
class ConversationAdmin(NoEditing, admin.ModelAdmin[Conversation]):
    list_display = fields = ("between", "last_seq", "active_at")
    search_fields = ["members__username"]
    ordering = ["-active_at"]
    view_on_site = False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Conversation]:
        return super().get_queryset(request).prefetch_related("members")

    def has_delete_permission(self, request: HttpRequest, obj: Conversation | None = None) -> bool:
        return False

    @admin.display(description=_("between"))
    def between(self, conversation: Conversation) -> str:
        return ", ".join(member.username for member in conversation.members.all()) or "—"
