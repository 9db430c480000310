"""The shop's details as pages read them: from Redis, at most once per request."""

from collections.abc import Mapping, Sequence
from threading import local
from typing import Any, NamedTuple

from django.conf import settings
from django.core.signals import request_started
from django.http import HttpRequest

from core.cache.memory import cached
from core.cache.topics import CATALOGUE
from core.cache.versions import EVERYTHING, expire, version_of, versions_so_far
from core.db import after_commit
from core.redis.derived import DerivedDocument
from shop.storefront.models import PolicyPage, Storefront

ONLY_PART = ""  # There is one shop, so its Redis key has no variable part.
FIELDS = {field.name for field in Storefront._meta.fields}


class PolicyLink(NamedTuple):
    slug: str
    title: str


class Details(NamedTuple):
    shop: Storefront
    policies: list[PolicyLink]


def _from_sql(parts: Sequence[str]) -> Mapping[str, Any]:
    shop = Storefront.objects.filter(pk=Storefront.ONLY_ROW).values().first()
    policies = [list(link) for link in PolicyPage.objects.values_list("slug", "title")]
    return {ONLY_PART: {"shop": shop or {}, "policies": policies}}


# The shop's details and policies, as JSON.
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
    # A page that has asked for the versions already saves a call to Redis.
    version = version_of(CATALOGUE) if CATALOGUE in (versions_so_far() or ()) else None
    details = cached("shop", version, _stored_details)
    if _cache.in_request:
        _cache.details = details
    return details


def _stored_details() -> Details:
    stored = DETAILS.read(ONLY_PART)
    if not FIELDS.issuperset(stored["shop"]):  # It was stored before an upgrade renamed a field.
        stored = _from_sql([ONLY_PART])[ONLY_PART]
    fields = {"name": settings.SHOP_NAME, "currency": settings.CURRENCY, **stored["shop"]}
    return Details(Storefront(**fields), [PolicyLink(*link) for link in stored["policies"]])


def shop_details() -> Storefront:
    """For display. A write reads `Storefront.load()` instead."""
    return _details().shop


def policy_links() -> list[PolicyLink]:
    return _details().policies


def invalidate_shop_details() -> None:
    """Call it in the transaction that writes the shop's details or a policy page."""
    _cache.details = None
    after_commit(DETAILS.forget, [ONLY_PART])
    after_commit(expire, EVERYTHING)  # A page may have been rendered from the key until just now.


def site_url(request: HttpRequest, path: str) -> str:
    """The full URL of a path. It uses BOOKHALL_URL if that is set, and else the request's host."""
    return f"{settings.SITE_URL}{path}" if settings.SITE_URL else request.build_absolute_uri(path)
