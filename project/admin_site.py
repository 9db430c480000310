from typing import Any

from django.contrib.admin import AdminSite
from django.http import HttpRequest


class ShopAdminSite(AdminSite):
    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        from shop.storefront import details  # The admin is set up before any model can load.

        name = details.current().name
        return {**super().each_context(request), "site_header": name, "site_title": name}

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        """The shop comes first: it is the day's work."""
        apps = super().get_app_list(request, app_label)
        return sorted(apps, key=lambda app: app["app_label"] != "shop")
