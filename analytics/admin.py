from django.contrib import admin

from analytics.models import DailyViews
from analytics.runs import admin as run_admin  # noqa: F401  (Django looks only here.)
from core.admin import NoEditing


@admin.register(DailyViews)
class DailyViewsAdmin(NoEditing, admin.ModelAdmin[DailyViews]):
    list_display = ["day", "book", "views"]
    date_hierarchy = "day"
    ordering = ["-day", "-views"]
    search_fields = ["book__title", "=book__sku"]
