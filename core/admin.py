"""What the admin's pages of several apps share."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from core.forms import ChangesOnly


class NoEditing:
    """For the admin of rows that only their app's write functions may make or change."""

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class SavesChanges(admin.ModelAdmin[Any]):
    """For every admin that edits: its form writes only the fields that were changed on it."""

    def get_form(
        self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any
    ) -> Any:
        form = super().get_form(request, obj, change=change, **kwargs)
        if obj is None or issubclass(form, ChangesOnly):
            return form
        return type(form.__name__, (ChangesOnly, form), {})

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        columns = {field.name for field in self.opts.concrete_fields}
        obj.save(update_fields=columns.intersection(form.changed_data) if change else None)


def require(request: HttpRequest, *permissions: str) -> None:
    if not request.user.has_perms(permissions):
        raise PermissionDenied


def admin_page(request: HttpRequest, template: str, **context: Any) -> HttpResponse:
    """A page of our own, in the admin's frame."""
    return TemplateResponse(request, template, {**admin.site.each_context(request), **context})
