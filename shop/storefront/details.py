"""The shop's details as pages see them: from Redis, at most once in a request."""

from collections.abc import Mapping, Sequence
from threading import local
from typing import Any, NamedTuple

from django.conf import settings
from django.core.signals import request_finished, request_started
from django.dispatch import receiver

from core.db import after_commit
from core.redis.derived import DerivedDocument
from shop.storefront.models import PolicyPage, Storefront

WHOLE = ""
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
    return {WHOLE: {"shop": shop or {}, "policies": policies}}


DETAILS = DerivedDocument("shop:details", part=str, from_sql=_from_sql)


class _ThisRequest(local):
    is_open = False
    details: Details | None = None


_request = _ThisRequest()


@receiver([request_started, request_finished])
def _reset(signal: object, **ignored: Any) -> None:
    _request.is_open, _request.details = signal is request_started, None


def _details() -> Details:
    if _request.details:
        return _request.details
    stored = DETAILS.read(WHOLE)
    if not FIELDS.issuperset(stored["shop"]):  # Stored before an upgrade renamed a field.
        stored = _from_sql([WHOLE])[WHOLE]
    fields = {"name": settings.SHOP_NAME, "currency": settings.CURRENCY, **stored["shop"]}
    details = Details(Storefront(**fields), [PolicyLink(*link) for link in stored["policies"]])
    if _request.is_open:
        _request.details = details
    return details


def current() -> Storefront:
    return _details().shop


def policies() -> list[PolicyLink]:
    return _details().policies


def changed() -> None:
    """Call it in the transaction that writes the shop's details or a policy page."""
    _request.details = None
    after_commit(DETAILS.forget, [WHOLE])
