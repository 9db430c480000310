"""Writes to the shop's details and policy pages."""

from collections.abc import Collection, Mapping
from typing import Any

from core.db import after_commit, atomic_write
from core.images import Picture, Resized
from shop.storefront.models import PolicyPage, Storefront
from shop.storefront.queries import invalidate_shop_details
from shop.storefront.signals import currency_changing


@atomic_write
def save_shop_details(values: Mapping[str, Any]) -> None:
    """Refuses a new currency once the shop has prices. `shop.desk.currency` converts those."""
    shop = Storefront.locked()
    if values.get("currency", shop.currency) != shop.currency:
        currency_changing.send(Storefront)
    for name, value in values.items():
        setattr(shop, name, value)
    shop.save()
    invalidate_shop_details()


@atomic_write
def set_logo(logo: Resized | None) -> None:
    old, new = Storefront.locked().logo, logo.store("logos/logo").name if logo else ""
    save_shop_details({"logo": new})
    if old and old != new:
        after_commit(Picture(old).delete)


@atomic_write
def save_policy(page: PolicyPage, *, only: Collection[str] | None = None) -> None:
    page.save(update_fields=only)
    invalidate_shop_details()


@atomic_write
def delete_policies(ids: Collection[int]) -> None:
    PolicyPage.objects.filter(pk__in=ids).delete()
    invalidate_shop_details()
