"""The read-only list of the sessionizer's runs on Celery."""

from django.contrib import admin

from analytics.visits.models import Part, Run
from core.admin import NoEditing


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
