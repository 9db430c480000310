from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.utils.translation import gettext_lazy as _

from accounts.models import ApiToken, Member
from core.admin import NoEditing


@admin.register(Member)
class MemberAdmin(UserAdmin[Member]):
    list_display = ["username", "name", "email", "is_staff", "is_active", "date_joined"]
    search_fields = ["username", "name", "email"]
    readonly_fields = ("last_login", "date_joined")
    fieldsets = [
        (None, {"fields": ["username", "password", "name", "email", "bio"]}),
        (
            _("Permissions"),
            {"fields": ["is_active", "is_staff", "is_superuser", "groups", "user_permissions"]},
        ),
        (_("Dates"), {"fields": readonly_fields}),
    ]


@admin.register(ApiToken)
class ApiTokenAdmin(NoEditing, admin.ModelAdmin[ApiToken]):
    """Deleting a token revokes it."""

    list_display = fields = ("hint", "member", "created_at")
    search_fields = ["member__username", "hint"]
