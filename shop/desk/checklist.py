"""What a new shop must do before it goes live."""

from typing import NamedTuple

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _

from accounts import mail
from shop.catalogue.models import Book
from shop.checkout.models import ShippingRate, TaxRate
from shop.storefront.models import PolicyPage, Storefront


class Task(NamedTuple):
    title: str
    hint: str
    is_done: bool
    # The model whose admin page it is done on; empty for what is set in the environment.
    model: str = ""
    is_optional: bool = False

    @property
    def url(self) -> str:
        return reverse(f"admin:shop_{self.model}_changelist") if self.model else ""

    @property
    def permission(self) -> str:
        return f"shop.change_{self.model or 'storefront'}"


def _tasks(shop: Storefront) -> list[Task]:
    has_rates = ShippingRate.objects.exists()
    is_paid_from_afar = bool(shop.bank_details or settings.STRIPE_SECRET_KEY)
    is_pickup_only = shop.offers_pickup and not has_rates
    return [
        Task(
            _("Fill in the shop's details"),
            _("Its address, country and email go on receipts and packing slips."),
            bool(shop.address and shop.country and shop.email),
            "storefront",
        ),
        Task(
            _("Add your books"),
            _("One by one, or from a spreadsheet. A book needs a price to be sold."),
            Book.objects.listed().exclude(price=None, ebook_price=None).exists(),
            "book",
        ),
        Task(
            _("Set shipping rates"),
            _("The shop ships only to countries that have one. Not needed for pickup alone."),
            has_rates,
            "shippingrate",
            is_optional=is_pickup_only,
        ),
        Task(
            _("Offer online payment or bank transfer"),
            _("Shipping needs bank details or Stripe's keys. Not needed for pickup alone."),
            is_paid_from_afar,
            "storefront",
            is_optional=is_pickup_only,
        ),
        Task(
            _("Set tax rates"),
            _("Without one, no tax is charged. Not needed if you collect none."),
            TaxRate.objects.exists(),
            "taxrate",
            is_optional=True,
        ),
        Task(
            _("Write your policies"),
            _("Terms, returns and privacy."),
            PolicyPage.objects.exists(),
            "policypage",
        ),
        Task(
            _("Name a mail server"),
            _("Set EMAIL_URL and restart. Until then, no receipt reaches a buyer."),
            mail.has_mail_server(),
        ),
    ]


def checklist(request: HttpRequest, shop: Storefront) -> list[Task]:
    """This person's tasks; none once all that the shop needs of them is done."""
    tasks = [task for task in _tasks(shop) if request.user.has_perm(task.permission)]
    return [] if all(task.is_done or task.is_optional for task in tasks) else tasks
