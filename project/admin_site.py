"""The admin site: its title, its extra URLs, and a check on every action."""

from functools import wraps
from typing import Any

from django.contrib.admin import AdminSite, ModelAdmin
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.core.exceptions import BadRequest, ValidationError
from django.http import HttpRequest
from django.template.response import TemplateResponse
from django.urls import URLPattern, URLResolver, path


class ShopAdminSite(AdminSite):
    """Imports inside its methods, since Django loads this class before the models."""

    index_template = "admin/first_screen.html"

    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        @wraps(view)
        def checked(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            if isinstance(admin := getattr(view, "__self__", None), ModelAdmin):
                _check_selection(request, admin)
            return view(request, *args, **kwargs)

        return super().admin_view(checked, cacheable)

    def get_urls(self) -> list[URLResolver | URLPattern]:
        from project.backups.admin import release
        from project.demo.admin import remove
        from shop.counter.urls import ROUTES
        from shop.desk.views import change_currency

        return [
            path("demo/remove/", self.admin_view(remove), name="remove_demo"),
            path("release/", self.admin_view(release), name="release"),
            path(
                "shop/storefront/currency/",
                self.admin_view(change_currency),
                name="shop_storefront_currency",
            ),
            *(
                path(route, self.admin_view(view), name=name)
                for name, (route, view) in ROUTES.items()
            ),
            *super().get_urls(),
        ]

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        from shop.storefront.queries import shop_details

        name = shop_details().name
        return {**super().each_context(request), "site_header": name, "site_title": name}

    def index(self, request: HttpRequest, extra_context: Any = None) -> TemplateResponse:
        from project.dashboard import cards

        return super().index(request, cards(request) | (extra_context or {}))

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        from project.dashboard import menu

        apps = super().get_app_list(request, app_label)
        return apps if app_label else menu(request, apps)


def _check_selection(request: HttpRequest, admin: "ModelAdmin[Any]") -> None:
    """Django hands an action's ids to the query unchecked, and a malformed one would be a 500."""
    try:
        for pk in request.POST.getlist(ACTION_CHECKBOX_NAME):
            admin.opts.pk.to_python(pk)
    except ValidationError as error:
        raise BadRequest("What is selected is not an id.") from error
