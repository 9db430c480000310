"""What checkout reads: the shop's ways to deliver and to pay, and the buyer's earlier orders."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from accounts.models import Member
from core.text import digest
from shop.cart.cart import Cart, Line
from shop.cart.queries import mark_ordered_ebooks
from shop.checkout.bill import Choices
from shop.orders.addresses import Address
from shop.orders.models import Delivery, Order, Payment
from shop.orders.queries import orders_placed_by
from shop.shipping.queries import countries_shipped_to, rates_to
from shop.storefront.countries import is_country
from shop.storefront.models import PolicyPage, Storefront
from shop.storefront.places import regions_of
from shop.storefront.queries import stripe_keys
from shop.tax.queries import has_regional_rates, needs_known_region

MAX_EARLIER_ADDRESSES = 5


class CheckoutOptions:
    """The ways in which the shop can deliver these lines and take payment for them."""

    def __init__(self, shop: Storefront, lines: Sequence[Line]) -> None:
        self.countries = countries_shipped_to()
        payments = {
            Payment.STRIPE: bool(stripe_keys().secret_key),
            Payment.TRANSFER: bool(shop.bank_details),
            Payment.IN_PERSON: shop.offers_pickup,
        }
        can_prepay = payments[Payment.STRIPE] or payments[Payment.TRANSFER]
        deliveries = {
            Delivery.SHIPPING: bool(self.countries) and can_prepay,
            Delivery.PICKUP: shop.offers_pickup,
        }
        if lines and all(line.is_ebook for line in lines):
            deliveries = {Delivery.DOWNLOAD: True}
        self.deliveries = [way for way, is_offered in deliveries.items() if is_offered]
        self.payments = [way for way, is_offered in payments.items() if is_offered]

    def problems(self, choices: Choices) -> dict[str, str]:
        """What is wrong with the buyer's choices, by field."""
        if choices.delivery not in self.deliveries:
            return {"delivery": _("The shop does not offer this way of delivery.")}
        if choices.payment not in self.payments:
            return {"payment": _("The shop does not offer this way to pay.")}
        if choices.delivery != Delivery.SHIPPING:
            is_download = choices.delivery == Delivery.DOWNLOAD
            return _tax_place_problems(choices.address) if is_download and choices.address else {}
        if choices.payment == Payment.IN_PERSON:
            return {"payment": _("An order that is shipped must be paid for beforehand.")}
        if choices.address is None or not choices.address.country:
            return {"country": _("Say which country to ship to.")}
        if choices.address.country not in dict(self.countries):
            return {"country": _("The shop does not ship to this country.")}
        if problems := choices.address.problems():
            return problems
        if not rates_to(choices.address.place):
            return {"postcode": _("The shop does not ship to this part of the country.")}
        return _region_problems(choices.address)


def _region_problems(address: Address) -> dict[str, str]:
    if not needs_known_region(address.place):
        return {}
    text = _("The tax depends on this. Give its code or its full name, such as %s.")
    return {"region": text % regions_of(address.country)[0].name}


def _tax_place_problems(address: Address) -> dict[str, str]:
    if not address.country:
        return {}
    if not is_country(address.country):
        return {"country": _("There is no such country.")}
    if address.postcode:
        wrong = {name: text for name, text in address.problems().items() if name == "postcode"}
        return wrong or _region_problems(address)
    if has_regional_rates(address.country):
        return {"postcode": _("The tax in %s depends on your postcode.") % address.country_name}
    return {}


def current_terms() -> list[tuple[str, str]]:
    return list(PolicyPage.objects.values_list("title", "body"))


def cart_problems(lines: Sequence[Line], member: Member | None) -> list[str]:
    problems = [line.problem for line in mark_ordered_ebooks(lines, member) if line.problem]
    if member is None and any(line.is_ebook for line in lines):
        problems.append(_("Sign in to buy an e-book, so that it stays yours."))
    return problems


def key_digest(cart: Cart, key: str) -> str:
    """An idempotency key as it is stored. Two buyers may use the same key."""
    return digest(f"{cart.owner}\n{key}")


def order_with_key(cart: Cart, key: str) -> Order | None:
    return Order.objects.filter(key_digest=key_digest(cart, key)).first()


def earlier_addresses(member: Member) -> list[Order]:
    """The latest order to each address that the member has had books shipped to."""
    latest: dict[object, Order] = {}
    for order in orders_placed_by(member).filter(delivery=Delivery.SHIPPING)[:50]:
        latest.setdefault((order.name, order.address), order)
    return list(latest.values())[:MAX_EARLIER_ADDRESSES]
