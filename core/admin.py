"""Base classes and helpers for the admin pages of every app."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.forms import model_to_dict
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.translation import gettext as _

from core.forms import ChangesOnly

ROWS_PER_PAGE = 50  # Django takes about a millisecond to draw each.


class NoEditing:
    """For the admin of rows that only their app's write functions may make or change."""

    list_per_page = ROWS_PER_PAGE

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class SavesChanges(admin.ModelAdmin[Any]):
    """For every admin that edits: its form writes only the fields that were changed on it."""

    list_per_page = ROWS_PER_PAGE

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


class AddsOnce(SavesChanges):
    """For a short table with a unique column: after Back, saving the same row again is no error."""

    def render_change_form(
        self,
        request: HttpRequest,
        context: dict[str, Any],
        add: bool = False,
        *args: Any,
        **kwargs: Any,
    ) -> HttpResponse:
        form = context["adminform"].form
        codes = {error.code for errors in form.errors.as_data().values() for error in errors}
        if add and codes in ({"unique"}, {"unique_together"}):
            typed = model_to_dict(form.instance, form.fields)
            if typed in self.get_queryset(request).values(*typed):
                self.message_user(request, _("“%s” has been added already.") % form.instance)
                return self.response_post_save_add(request, form.instance)
        return super().render_change_form(request, context, add, *args, **kwargs)


def require_permissions(request: HttpRequest, *permissions: str) -> None:
    if not request.user.has_perms(permissions):
        raise PermissionDenied


def admin_page(request: HttpRequest, template: str, **context: Any) -> HttpResponse:
    """A page of our own, in the admin's frame."""
    return TemplateResponse(request, template, {**admin.site.each_context(request), **context})
