"""What a buyer chooses at checkout, and what the shop offers."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.conf import settings
from django.utils.translation import gettext as _

from core.errors import Invalid
from shop.cart.cart import Line
from shop.checkout.models import EVERYWHERE_ELSE, ShippingRate
from shop.orders.addresses import Address
from shop.orders.models import Delivery, Payment
from shop.storefront.countries import country_choices
from shop.storefront.models import Storefront


@dataclass(frozen=True)
class Choices:
    delivery: Delivery
    payment: Payment
    name: str = ""
    email: str = ""
    phone: str = ""
    note: str = ""
    address: Address | None = None


@dataclass(frozen=True)
class Offer:
    """The ways in which this shop delivers these lines and takes payment."""

    deliveries: list[Delivery]
    payments: list[Payment]
    countries: list[tuple[str, str]]

    @classmethod
    def of(cls, shop: Storefront, lines: Sequence[Line]) -> "Offer":
        rated = set(ShippingRate.objects.values_list("country", flat=True))
        countries = (
            [c for c in country_choices() if rated & {c[0], EVERYWHERE_ELSE}] if rated else []
        )
        payments = {
            Payment.STRIPE: bool(settings.STRIPE_SECRET_KEY),
            Payment.TRANSFER: bool(shop.bank_details),
            Payment.IN_PERSON: shop.offers_pickup,
        }
        takes_money_from_afar = payments[Payment.STRIPE] or payments[Payment.TRANSFER]
        deliveries = {
            Delivery.SHIPPING: bool(countries) and takes_money_from_afar,
            Delivery.PICKUP: shop.offers_pickup,
        }
        if all(line.is_ebook for line in lines):
            deliveries = {Delivery.DOWNLOAD: True}
        return cls(
            [way for way, is_offered in deliveries.items() if is_offered],
            [way for way, is_offered in payments.items() if is_offered],
            countries,
        )

    def problems(self, choices: Choices) -> dict[str, str]:
        """By field."""
        if choices.delivery not in self.deliveries:
            return {"delivery": _("The shop does not offer this way of delivery.")}
        if choices.payment not in self.payments:
            return {"payment": _("The shop does not offer this way to pay.")}
        if choices.delivery != Delivery.SHIPPING:
            return {}
        if choices.payment == Payment.IN_PERSON:
            return {"payment": _("An order that is shipped must be paid for beforehand.")}
        if choices.address is None or not choices.address.country:
            return {"country": _("Say which country to ship to.")}
        if choices.address.country not in dict(self.countries):
            return {"country": _("The shop does not ship to this country.")}
        return choices.address.problems()

    def check(self, choices: Choices) -> None:
        if problems := self.problems(choices):
            raise Invalid(" ".join(f"{field}: {text}" for field, text in problems.items()))
