"""The shop's many pages in the admin's menu, sorted by the work they are for."""

from typing import Any

from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _

from shop.desk import roles

# By the sub-package that holds the model. The others belong with the catalogue.
SECTION_OF = {
    "orders": "orders",
    "stripe_checkout": "orders",
    "publishing": "publishing",
    "epub": "publishing",
    "storefront": "settings",
    "checkout": "settings",
}
COME_FIRST = {"Order", "Book", "Storefront"}


def sections(request: HttpRequest, models: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Takes and gives entries as `AdminSite.get_app_list` has them."""
    titles = {
        "orders": _("Selling"),
        "catalogue": _("Catalogue"),
        "publishing": _("Publishing"),
        "settings": _("Shop settings"),
    }
    pages: dict[str, list[dict[str, Any]]] = {name: [] for name in titles}
    for model in sorted(models, key=lambda model: model["object_name"] not in COME_FIRST):
        package = model["model"].__module__.split(".")[1]
        pages[SECTION_OF.get(package, "catalogue")].append(model)
    if request.user.has_perm(roles.SEE_SALES):
        url = reverse("admin:shop_order_sales")
        pages["orders"].append(
            {"name": _("Export sales"), "object_name": "Sales", "admin_url": url}
        )
    return [
        {
            "name": titles[name],
            "app_label": f"shop-{name}",
            "app_url": listed[0]["admin_url"] or listed[0]["add_url"],
            "models": listed,
        }
        for name, listed in pages.items()
        if listed
    ]
