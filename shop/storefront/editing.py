"""Every write to the shop's details and policy pages."""

from collections.abc import Collection, Mapping
from typing import Any

from core.images import Picture, Resized
from core.transactions import after_commit, atomic_write
from shop.storefront import details
from shop.storefront.models import PolicyPage, Storefront


@atomic_write
def save_details(values: Mapping[str, Any]) -> None:
    shop = _locked()
    for name, value in values.items():
        setattr(shop, name, value)
    shop.save()
    details.changed()


@atomic_write
def set_logo(logo: Resized | None) -> None:
    old, new = _locked().logo, logo.store("logos/logo").name if logo else ""
    save_details({"logo": new})
    if old and old != new:
        after_commit(Picture(old).delete)


def _locked() -> Storefront:
    return Storefront.objects.select_for_update().first() or Storefront.load()


@atomic_write
def save_policy(page: PolicyPage) -> None:
    page.save()
    details.changed()


@atomic_write
def delete_policies(ids: Collection[int]) -> None:
    PolicyPage.objects.filter(pk__in=ids).delete()
    details.changed()
