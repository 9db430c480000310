"""Every write to the shop's details and policy pages."""

from collections.abc import Collection, Mapping
from typing import Any

from django.utils.translation import gettext as _

from core.db import after_commit, atomic_write
from core.errors import Conflict
from core.images import Picture, Resized
from shop.storefront import currency, details
from shop.storefront.models import PolicyPage, Storefront


@atomic_write
def save_details(values: Mapping[str, Any]) -> None:
    shop = Storefront.locked()
    if values.get("currency", shop.currency) != shop.currency and currency.has_amounts():
        raise Conflict(_("The shop has prices, so its currency is changed with an exchange rate."))
    for name, value in values.items():
        setattr(shop, name, value)
    shop.save()
    details.changed()


@atomic_write
def set_logo(logo: Resized | None) -> None:
    old, new = Storefront.locked().logo, logo.store("logos/logo").name if logo else ""
    save_details({"logo": new})
    if old and old != new:
        after_commit(Picture(old).delete)


@atomic_write
def save_policy(page: PolicyPage, *, only: Collection[str] | None = None) -> None:
    page.save(update_fields=only)
    details.changed()


@atomic_write
def delete_policies(ids: Collection[int]) -> None:
    PolicyPage.objects.filter(pk__in=ids).delete()
    details.changed()
