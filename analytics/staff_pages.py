"""Who may open the analytics pages, and when their code is loaded."""

from collections.abc import Callable

from django.contrib.admin.views.decorators import staff_member_required
from django.contrib.auth.decorators import permission_required
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.utils.module_loading import import_string

VIEW_REPORTS = "analytics.view_dailyviews"


def staff_page(
    view: str, permission: str | tuple[str, ...] = VIEW_REPORTS
) -> Callable[..., HttpResponseBase]:
    """Takes a view's dotted path, and imports it on first use. These views load Polars, which no
    other page needs, and a process that has used Polars cannot fork.
    """

    @staff_member_required
    @permission_required(permission, raise_exception=True)
    def page(request: HttpRequest, **arguments: object) -> HttpResponseBase:
        response: HttpResponseBase = import_string(view)(request, **arguments)
        return response

    return page
