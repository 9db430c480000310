"""The shop's details as pages read them: from Redis, at most once per request."""

from collections.abc import Mapping, Sequence
from threading import local
from typing import Any, NamedTuple

from django.conf import settings
from django.core.signals import request_started
from django.http import HttpRequest

from core import stored_settings
from core.batches import grouped
from core.cache.memory import cached
from core.cache.topics import CATALOGUE
from core.cache.versions import EVERYTHING, expire, version_of
from core.db import after_commit
from core.redis.derived import DerivedDocument
from shop.storefront.models import Page, PolicyPage, Storefront

ONLY_PART = ""  # There is one shop, so its Redis key has no variable part.
FIELDS = {field.name for field in Storefront._meta.fields}


class PolicyLink(NamedTuple):
    slug: str
    title: str


class Details(NamedTuple):
    shop: Storefront
    policies: list[PolicyLink]
    pages: dict[str, list[dict[str, str]]]  # By placement, each with its `url` and `title`.


def _from_sql(parts: Sequence[str]) -> Mapping[str, Any]:
    shop = Storefront.objects.filter(pk=Storefront.ONLY_ROW).values().first()
    policies = [list(link) for link in PolicyPage.objects.values_list("slug", "title")]
    linked = Page.objects.filter(placement__in=[Page.Placement.MENU, Page.Placement.FOOTER])
    pages = grouped(
        (each.placement, {"url": each.get_absolute_url(), "title": each.title})
        for each in linked.defer("body")
    )
    return {ONLY_PART: {"shop": shop or {}, "policies": policies, "pages": dict(pages)}}


# The shop's details and the links to its pages, as JSON.
DETAILS = DerivedDocument("shop:details", part=str, from_sql=_from_sql)


class _RequestCache(local):
    in_request = False
    details: Details | None = None


_cache = _RequestCache()


def reset_request_cache(signal: object, **ignored: Any) -> None:
    _cache.in_request, _cache.details = signal is request_started, None


def _details() -> Details:
    if _cache.details:
        return _cache.details
    details = cached("shop", version_of(CATALOGUE), _stored_details)
    if _cache.in_request:
        _cache.details = details
    return details


def _stored_details() -> Details:
    stored = DETAILS.read(ONLY_PART)
    if "pages" not in stored or set(stored["shop"] or FIELDS) != FIELDS:  # From before an upgrade.
        stored = DETAILS.rebuild_or_read([ONLY_PART])[ONLY_PART]
    fields = {"name": settings.SHOP_NAME, "currency": settings.CURRENCY, **stored["shop"]}
    policies = [PolicyLink(*link) for link in stored["policies"]]
    return Details(Storefront(**fields), policies, stored["pages"])


def shop_details() -> Storefront:
    """For display. A write reads `Storefront.load()` instead."""
    return _details().shop


def policy_links() -> list[PolicyLink]:
    return _details().policies


def page_links() -> dict[str, list[dict[str, str]]]:
    return _details().pages


def invalidate_shop_details() -> None:
    """Call it in the transaction that writes the shop's details or a page."""
    _cache.details = None
    after_commit(DETAILS.forget, [ONLY_PART])
    after_commit(expire, EVERYTHING)  # A page may have been rendered from the key until just now.


def site_url(request: HttpRequest, path: str) -> str:
    """The full URL of a path. It uses BOOKHALL_URL if that is set, and else the request's host."""
    return f"{settings.SITE_URL}{path}" if settings.SITE_URL else request.build_absolute_uri(path)


class StripeKeys(NamedTuple):
    secret_key: str = ""
    webhook_secret: str = ""


def stripe_keys() -> StripeKeys:
    """The environment's come before those given in the admin."""
    if settings.STRIPE_SECRET_KEY or settings.STRIPE_WEBHOOK_SECRET:
        return StripeKeys(settings.STRIPE_SECRET_KEY, settings.STRIPE_WEBHOOK_SECRET)
    return StripeKeys(**stored_settings.read(stored_settings.STRIPE))
