"""Discounts. One without a code is an offer, which applies by itself."""

from decimal import Decimal

from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from core.db import ExactCharField
from core.errors import Invalid
from core.text import caseless
from shop.catalogue.tag_expression import Expression
from shop.storefront.fields import percent_field, price_field
from shop.storefront.money import format_money, format_percent, round_money
from shop.storefront.queries import shop_details

MAX_CODE = 40
HAS_ITS_LIST = models.Q(shelf__is_featured=True, shelf__member__is_staff=True)
HIGHEST_AMOUNT = 10**10  # The field refuses it, and it could not be rounded.


def clean_code(typed: str) -> str:
    return caseless(typed).upper().replace(" ", "")


def _limit(
    label: StrOrPromise, hint: StrOrPromise
) -> "models.PositiveIntegerField[int | None, int | None]":
    return models.PositiveIntegerField(
        label, null=True, blank=True, validators=[MinValueValidator(1)], help_text=hint
    )


class Discount(models.Model):
    name = models.CharField(
        _("name"), max_length=80, blank=True, help_text=_("Buyers see it: “Winter sale”, say.")
    )
    code = ExactCharField(
        _("code"),
        max_length=MAX_CODE,
        null=True,
        blank=True,
        unique=True,
        help_text=_("Without a code it applies by itself, and every page announces it."),
    )
    percent = percent_field(_("percentage off"), null=True, blank=True)
    amount = price_field(_("or an amount off"), null=True, blank=True)
    free_shipping = models.BooleanField(_("or free shipping"), default=False)

    # Named by text, since shelves belong to an app above this one.
    shelf = models.ForeignKey(
        "social.Shelf",
        models.CASCADE,
        null=True,
        blank=True,
        related_name="+",
        limit_choices_to={"is_featured": True},
        verbose_name=_("list"),
    )
    tags = models.CharField(
        _("tags"),
        max_length=500,
        blank=True,
        help_text=Expression.HINT,
    )
    minimum = price_field(
        _("minimum"),
        null=True,
        blank=True,
        help_text=_("What the books that it covers must cost together."),
    )

    starts_at = models.DateTimeField(_("starts"), null=True, blank=True)
    ends_at = models.DateTimeField(_("ends"), null=True, blank=True)
    max_uses = _limit(
        _("most orders"), _("An order that is cancelled or expires gives its use back.")
    )
    max_uses_per_buyer = _limit(
        _("most orders for each buyer"),
        _("By account and email address. The counter does not check it."),
    )
    is_active = models.BooleanField(_("active"), default=True)
    # So that pages need not count. `orders.discounts` keeps it, and counts again for each order.
    is_used_up = models.BooleanField(default=False, editable=False)

    class Meta:
        verbose_name = _("discount")
        verbose_name_plural = _("discounts")

    def __str__(self) -> str:
        return self.name or self.code or self.saving

    def clean(self) -> None:
        self.code = clean_code(self.code or "") or None
        problems = {}
        if len(self.code or "") > MAX_CODE:
            problems["code"] = _("That code is too long.")
        if sum(map(bool, (self.percent, self.amount, self.free_shipping))) != 1:
            problems["percent"] = _("Give one of a percentage, an amount and free shipping.")
        amount = self.amount if self.amount and abs(self.amount) < HIGHEST_AMOUNT else None
        if amount and amount != round_money(amount, shop_details().currency):
            problems["amount"] = _("The shop’s currency has no such fractions.")
        if self.starts_at and self.ends_at and self.ends_at <= self.starts_at:
            problems["ends_at"] = _("It must end after it starts.")
        try:
            self.tags = str(Expression.of_known_tags(self.tags))
        except Invalid as problem:
            problems["tags"] = str(problem)  # type: ignore[assignment]
        if self.tags and self.shelf_id:
            problems["tags"] = _("Choose a list or tags, but not both.")
        if problems:
            raise ValidationError(problems)

    @property
    def saving(self) -> str:
        if self.free_shipping:
            return str(_("Free shipping"))
        if self.percent:
            return _("%s off") % format_percent(self.percent)
        return _("%s off") % format_money(self.amount or Decimal(0), shop_details().currency)

    @property
    def books_url(self) -> str:
        """Where to see the books that it covers. It is empty if it covers all."""
        if self.shelf_id:
            return reverse("social:list", args=[self.shelf_id])
        return self.tags and f"{reverse('shop:browse')}?{urlencode({'tags': self.tags})}"

    def why_not_now(self) -> str:
        now = timezone.now()
        if not self.is_active or (self.ends_at and self.ends_at <= now):
            return str(_("It has ended."))
        if self.shelf_id and not Discount.objects.filter(HAS_ITS_LIST, pk=self.pk).exists():
            return str(_("Its list is no longer the shop’s."))
        if self.starts_at and now < self.starts_at:
            return str(_("It has not started yet."))
        return str(_("It has been used up.")) if self.is_used_up else ""
