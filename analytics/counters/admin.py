"""The read-only list of each book's views by day."""

from django.contrib import admin

from analytics.counters.models import DailyViews
from core.admin import NoEditing


@admin.register(DailyViews)
class DailyViewsAdmin(NoEditing, admin.ModelAdmin[DailyViews]):
    list_display = ["day", "book", "views"]
    date_hierarchy = "day"
    ordering = ["-day", "-views"]
    search_fields = ["book__title", "=book__sku"]
