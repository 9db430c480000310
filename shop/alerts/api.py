"""The API of a member's stock alerts."""

from datetime import datetime
from typing import Any

from ninja import Field, Schema, Status

from accounts.auth import ScopedRouter, TokenRequest
from core.api import NO_CONTENT, Page
from shop.alerts import services
from shop.catalogue.queries import edition_or_404

router = ScopedRouter("shop", tags=["catalogue"])


class AlertOut(Schema):
    sku: str = Field(alias="edition.sku")
    title: str = Field(alias="edition.book.title")
    since: datetime


@router.get("/alerts", response=Page[AlertOut])
def list_alerts(request: TokenRequest) -> dict[str, Any]:
    alerts = request.auth.stock_alerts.filter(edition__book__is_listed=True)
    return {"items": list(alerts.select_related("edition__book").order_by("pk"))}


@router.put("/alerts/{sku}", response={204: None})
def add_alert(request: TokenRequest, sku: str) -> Status[None]:
    """One notice and mail when this sold-out edition is in stock. 409 if it is in stock now."""
    services.add_alert(request.auth, edition_or_404(sku))
    return NO_CONTENT


@router.delete("/alerts/{sku}", response={204: None})
def remove_alert(request: TokenRequest, sku: str) -> Status[None]:
    services.remove_alert(request.auth, edition_or_404(sku))
    return NO_CONTENT
