from django.contrib import admin

from core.admin import NoEditing
from shop.orders.models import Order


@admin.register(Order)
class OrderAdmin(NoEditing, admin.ModelAdmin[Order]):
    list_display = ["number", "status", "name", "total", "placed_at"]
