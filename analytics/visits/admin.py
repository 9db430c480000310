"""Goals, and the read-only list of the sessionizer's runs on Celery."""

from django.contrib import admin

from analytics.visits.models import Goal, Part, Run
from core.admin import NoEditing, SavesChanges


class PartInline(NoEditing, admin.TabularInline[Part, Run]):
    model = Part
    can_delete = False


@admin.register(Run)
class RunAdmin(NoEditing, admin.ModelAdmin[Run]):
    list_display = ("__str__", "status", "stage", "ended_at", "error")
    list_filter = ("status",)
    ordering = ("-started_at",)
    fields = (
        *("status", "stage", "error", "started_at", "ended_at"),
        *("sent_at", "heartbeat_at", "resends", "options"),
    )
    inlines = (PartInline,)


@admin.register(Goal)
class GoalAdmin(SavesChanges):
    list_display = ("name", "site", "pages")
    list_select_related = ("site",)
    ordering = ("site", "name")
