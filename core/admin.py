from typing import Any

from django.http import HttpRequest


class NoEditing:
    """For the admin of rows that only their app's write functions may make or change."""

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
