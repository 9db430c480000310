from typing import Any

from django.conf import settings
from django.contrib.admin import AdminSite
from django.http import HttpRequest


class ShopAdminSite(AdminSite):
    site_header = site_title = settings.SHOP_NAME

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        """The shop comes first: it is the day's work."""
        apps = super().get_app_list(request, app_label)
        return sorted(apps, key=lambda app: app["app_label"] != "shop")
