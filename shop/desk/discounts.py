"""Discounts in the admin and the API."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any

from django.contrib import admin
from django.core.exceptions import ValidationError
from django.db import IntegrityError
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext_lazy as _
from ninja import Field, Query, Schema, Status
from pydantic import AwareDatetime, WithJsonSchema

from accounts.auth import ScopedRouter, TokenRequest, require_staff
from core.admin import AddsOnce
from core.api import PageWithCount, Window
from core.db import atomic_write
from core.errors import Conflict, Invalid
from shop.discounts.models import MAX_CODE, Discount
from shop.orders.api import Amount
from shop.orders.discounts import recount
from shop.orders.models import Status as OrderStatus
from shop.storefront.forms import PricesForm


def with_uses() -> QuerySet[Discount]:
    kept = Q(uses__order__status__in=set(OrderStatus) - {OrderStatus.CANCELLED})
    return Discount.objects.annotate(use_count=Count("uses", filter=kept)).order_by("-pk")


@admin.register(Discount)
class DiscountAdmin(AddsOnce):
    form = PricesForm
    list_display = ["__str__", "code", "saving", "state", "use_count", "ends_at"]
    search_fields = ["name", "code"]
    fieldsets = [
        (None, {"fields": ["name", "code", "is_active"]}),
        (_("What it gives"), {"fields": ["percent", "amount", "free_shipping"]}),
        (
            _("On which books"),
            {
                "description": _("Without a list or tags, on all."),
                "fields": ["shelf", "tags", "minimum"],
            },
        ),
        (
            _("When, and how often"),
            {"fields": ["starts_at", "ends_at", "max_uses", "max_uses_per_buyer"]},
        ),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Discount]:
        return with_uses()

    @admin.display(description=_("state"))
    def state(self, discount: Discount) -> Any:
        return discount.why_not_now() or _("It is running.")

    @admin.display(description=_("orders"), ordering="use_count")
    def use_count(self, discount: Any) -> Any:
        return discount.use_count

    def save_model(self, request: HttpRequest, obj: Discount, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        recount([obj])


router = ScopedRouter("shop", tags=["order desk"])

Number = Annotated[Decimal, WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "number"}]})]
Limit = Annotated[int, Field(ge=1, le=1_000_000_000, strict=True)]
Moment = Annotated[AwareDatetime, Field(ge="2000-01-01T00:00:00Z", le="2999-01-01T00:00:00Z")]


class DiscountIn(Schema):
    name: str = Field("", max_length=80)
    code: str | None = Field(
        None, max_length=MAX_CODE, description="Without one, it applies by itself."
    )
    percent: Number | None = None
    amount: Number | None = None
    free_shipping: bool = False
    shelf_id: Limit | None = Field(
        None, alias="list", description="The number in a list’s address."
    )
    tags: str = Field("", max_length=500)
    minimum: Number | None = None
    starts_at: Moment | None = None
    ends_at: Moment | None = None
    max_uses: Limit | None = None
    max_uses_per_buyer: Limit | None = None


class DiscountOut(Schema):
    id: int
    name: str
    code: str | None
    percent: str | None
    amount: Amount | None
    free_shipping: bool
    list: int | None = Field(alias="shelf_id")
    tags: str
    minimum: Amount | None
    starts_at: datetime | None
    ends_at: datetime | None
    max_uses: int | None
    max_uses_per_buyer: int | None
    is_active: bool
    uses: int = Field(alias="use_count")

    @staticmethod
    def resolve_percent(discount: Discount) -> str | None:
        return f"{discount.percent.normalize():f}" if discount.percent else None


@router.get("/desk/discounts", response=PageWithCount[DiscountOut])
def list_discounts(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    require_staff(request.auth, "shop.view_discount")
    return {"count": Discount.objects.count(), "items": list(with_uses()[window.rows])}


@router.post("/desk/discounts", response={201: DiscountOut})
def add_discount(request: TokenRequest, body: DiscountIn) -> Status[Discount]:
    """Give one of `percent`, `amount` and `free_shipping`. 409 if the code is taken."""
    require_staff(request.auth, "shop.add_discount")
    discount = Discount(**body.dict())
    try:
        discount.full_clean(validate_unique=False)
        atomic_write(discount.save)()
    except ValidationError as error:
        problems = (f"{name}: {texts[0]}" for name, texts in error.message_dict.items())
        raise Invalid(" ".join(problems)) from error
    except IntegrityError as error:
        raise Conflict(
            _("There is a discount with the code %s already.") % discount.code
        ) from error
    return Status(201, with_uses().get(pk=discount.pk))


@router.post("/desk/discounts/{int:number}/end", response=DiscountOut)
def end_discount(request: TokenRequest, number: int) -> Discount:
    """Orders that have used it keep their prices."""
    require_staff(request.auth, "shop.change_discount")
    Discount.objects.filter(pk=number).update(is_active=False)
    return get_object_or_404(with_uses(), pk=number)
