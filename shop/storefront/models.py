"""The shop's details and its written pages."""

import re
from typing import Any

from django.conf import settings
from django.core.validators import (
    MaxValueValidator,
    MinValueValidator,
    RegexValidator,
    URLValidator,
)
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from core.images import Picture
from shop.storefront import themes
from shop.storefront.fields import region_field
from shop.storefront.places import Place


class Storefront(models.Model):
    """The shop's own details: one row, which the owner's first save makes."""

    ONLY_ROW = 1

    name = models.CharField(_("name"), max_length=80)
    logo = models.CharField(_("logo"), max_length=100, blank=True, editable=False)
    theme = models.CharField(
        _("theme"),
        max_length=20,
        choices=themes.choices,
        default=themes.DEFAULT,
        db_default=themes.DEFAULT,
    )
    accent = models.CharField(
        _("accent colour"),
        max_length=7,
        blank=True,
        default="",
        db_default="",
        validators=[RegexValidator(r"^#[0-9a-fA-F]{6}\Z", _("Give a colour such as #1f6f5c."))],
        help_text=_(
            "For links and buttons. It is made darker or lighter where it would be hard to read."
        ),
    )
    currency = models.CharField(
        _("currency"),
        max_length=3,
        help_text=_("If you change it, the next page converts your prices."),
    )
    prices_include_tax = models.BooleanField(
        _("prices include tax"),
        default=True,
        help_text=_("Otherwise tax is added at checkout."),
    )
    email = models.EmailField(
        _("email"), blank=True, help_text=_("Hears of new orders, and gets buyers' replies.")
    )
    address = models.TextField(_("address"), max_length=500, blank=True)
    country = models.CharField(
        _("country"),
        max_length=2,
        blank=True,
        help_text=_(
            "With the region and postcode, it decides the tax on pickups and at the counter."
        ),
    )
    region = region_field()
    postcode = models.CharField(_("postcode"), max_length=20, blank=True, default="", db_default="")
    tax_number = models.CharField(
        _("tax number"),
        max_length=100,
        blank=True,
        default="",
        db_default="",
        help_text=_("It goes on invoices."),
    )
    usual_weight = models.PositiveIntegerField(
        _("usual weight in grams"),
        default=400,
        db_default=400,
        help_text=_("For an edition that has none."),
    )
    offers_pickup = models.BooleanField(_("offer pickup"), default=True)
    pickup_note = models.TextField(
        _("note on pickup"), max_length=1000, blank=True, help_text=_("Such as opening hours.")
    )
    bank_details = models.TextField(
        _("bank details"),
        max_length=1000,
        blank=True,
        help_text=_("Fill this in to offer payment by bank transfer."),
    )
    hold_days = models.PositiveSmallIntegerField(
        _("days to pay"),
        default=7,
        validators=[MinValueValidator(1), MaxValueValidator(90)],
        help_text=_(
            "An order to be paid at the shop or by transfer keeps its books this long. "
            "Then it is cancelled."
        ),
    )
    guest_hold_days = models.PositiveSmallIntegerField(
        _("days to pay, for guests"),
        default=3,
        validators=[MinValueValidator(1), MaxValueValidator(90)],
        help_text=_(
            "A shorter time for guests, and for members who have neither paid nor confirmed "
            "their address."
        ),
    )
    low_stock = models.PositiveSmallIntegerField(
        _("low stock"), default=2, help_text=_("Books with this many copies or fewer are listed.")
    )
    sends_weekly_mail = models.BooleanField(
        _("weekly mail"),
        default=True,
        db_default=True,
        help_text=_("On Mondays, owners get last week’s figures and what is most worth doing."),
    )

    class Meta:
        verbose_name = verbose_name_plural = _("shop details")

    def __str__(self) -> str:
        return self.name

    @classmethod
    def load(cls) -> "Storefront":
        """Reads SQL, as a write must. Pages use the cached `queries.shop_details`."""
        defaults = cls(pk=cls.ONLY_ROW, name=settings.SHOP_NAME, currency=settings.CURRENCY)
        return cls.objects.filter(pk=cls.ONLY_ROW).first() or defaults

    @classmethod
    def locked(cls) -> "Storefront":
        return cls.objects.select_for_update().first() or cls.load()

    @property
    def stylesheet(self) -> str:
        return themes.stylesheet(self.theme, self.accent)

    @property
    def place(self) -> Place:
        return Place.of(self.country, self.region, self.postcode)

    @property
    def logo_picture(self) -> Picture | None:
        return Picture(self.logo) if self.logo else None


class WrittenPage(models.Model):
    title = models.CharField(_("title"), max_length=80)
    slug = models.SlugField(_("URL name"), unique=True)
    body = models.TextField(_("text"), max_length=100_000, help_text=_("In Markdown."))
    position = models.PositiveSmallIntegerField(_("position"), default=0)

    class Meta:
        abstract = True
        ordering = ["position", "pk"]

    def __str__(self) -> str:
        return self.title


class PolicyPage(WrittenPage):
    """It is linked from the footer, and buyers agree to it at checkout."""

    class Meta(WrittenPage.Meta):
        verbose_name = _("policy page")
        verbose_name_plural = _("policy pages")

    def get_absolute_url(self) -> str:
        return reverse("shop:policy", args=[self.slug])


def validate_link(link: str) -> None:
    if not re.fullmatch(r"/(?![/\\])\S*", link):
        URLValidator(
            ["http", "https"], message=_("Give a path such as /books/, or a whole address.")
        )(link)


def link_field(label: Any, **options: Any) -> "models.CharField[str, str]":
    return models.CharField(
        label, max_length=500, blank=True, validators=[validate_link], **options
    )


class Page(WrittenPage):
    """A page such as About or Events, or only a link in the menu."""

    class Placement(models.TextChoices):
        MENU = "menu", _("In the menu")
        FOOTER = "footer", _("In the footer")
        UNLINKED = "unlinked", _("Only by its address")
        DRAFT = "draft", _("A draft, for staff")

    body = models.TextField(_("text"), max_length=100_000, blank=True, help_text=_("In Markdown."))
    link = link_field(
        _("or a link"), help_text=_("Then the menu leads there: to a list or a tag, say.")
    )
    placement = models.CharField(
        _("shown"), max_length=10, choices=Placement, default=Placement.MENU.value
    )
    pictures = models.JSONField(default=list, editable=False)  # The names of those uploaded here.

    class Meta(WrittenPage.Meta):
        verbose_name = _("page")
        verbose_name_plural = _("pages and menu")

    def get_absolute_url(self) -> str:
        return self.link or reverse("shop:page", args=[self.slug])
