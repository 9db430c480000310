"""Writes to the shop's details and pages."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from django.db.models import QuerySet

from core.db import after_commit, atomic_write
from core.images import Picture, Resized
from core.text import tidy
from shop.storefront.models import Page, PolicyPage, Storefront, WrittenPage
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
def save_page(page: WrittenPage, *, only: Collection[str] | None = None) -> None:
    page.save(update_fields=only)
    invalidate_shop_details()


@atomic_write
def add_picture(page: Page, picture: Resized, description: str) -> None:
    """At the end of the text, from where the owner can move it."""
    page = Page.objects.select_for_update().get(pk=page.pk)
    stored = picture.store(f"pages/page{page.pk}")
    label = re.sub(r"[^\w\s,.]", r"\\\g<0>", tidy(description))
    page.body = f"{page.body}\n\n![{label}]({stored.url})".lstrip()
    page.pictures = sorted({*page.pictures, stored.name})
    page.save(update_fields=["body", "pictures"])


@atomic_write
def delete_pages(pages: QuerySet[Any]) -> None:
    """With their pictures, except those that another page shows too."""
    pictures = [name for page in pages if isinstance(page, Page) for name in page.pictures]
    pages.delete()
    for name in pictures:
        if not any(
            kind.objects.filter(body__contains=name).exists() for kind in (Page, PolicyPage)
        ):
            after_commit(Picture(name).delete)
    invalidate_shop_details()
