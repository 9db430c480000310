"""The shop's details and its policy pages."""

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from core.images import Picture


class Storefront(models.Model):
    """The shop's own details: one row, which the owner's first save makes."""

    ONLY_ROW = 1

    name = models.CharField(_("name"), max_length=80)
    logo = models.CharField(_("logo"), max_length=100, blank=True, editable=False)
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
        help_text=_("Its tax rate applies to orders that are not shipped."),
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
    def logo_picture(self) -> Picture | None:
        return Picture(self.logo) if self.logo else None


class PolicyPage(models.Model):
    title = models.CharField(_("title"), max_length=80)
    slug = models.SlugField(_("URL name"), unique=True)
    body = models.TextField(_("text"), max_length=100_000, help_text=_("In Markdown."))
    position = models.PositiveSmallIntegerField(_("position"), default=0)

    class Meta:
        verbose_name = _("policy page")
        verbose_name_plural = _("policy pages")
        ordering = ["position", "pk"]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("shop:policy", args=[self.slug])
