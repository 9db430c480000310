"""What the cart says below its lines: the offers that apply, and how far free shipping is."""

from collections.abc import Sequence
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from django.utils.translation import gettext as _

from accounts.models import Member
from shop.cart.cart import Line
from shop.discounts.models import Discount
from shop.discounts.savings import Item, Savings, find_savings, gaps_to_free_shipping
from shop.orders.discounts import limit_problem
from shop.shipping.queries import all_rates, services_for, weight_of
from shop.storefront.countries import country_name
from shop.storefront.money import format_money
from shop.storefront.places import Place
from shop.storefront.queries import shop_details


class Summary(NamedTuple):
    savings: Savings
    total: Decimal
    shipping_note: str


def summarise(lines: Sequence[Line], member: Member | None) -> Summary:
    items = [Item(line.book.pk, line.total) for line in lines]
    limits = partial(
        limit_problem, member_id=member.pk if member else None, email=member.email if member else ""
    )
    savings = find_savings(items, shop_details().currency, limit_problem=limits)
    total = sum((item.total for item in items), -savings.total)
    offers = [(gap, offer) for gap, offer in gaps_to_free_shipping(items) if not limits(offer)]
    return Summary(savings, total, _shipping_note(lines, offers))


def _shipping_note(lines: Sequence[Line], offers: list[tuple[Decimal, Discount]]) -> str:
    """The buyer's address is not known yet, so the rates for the shop's own country count."""
    shop = shop_details()
    printed = [line.total for line in lines if not line.is_ebook]
    if not (printed and all_rates()):
        return ""
    gaps = [(gap, "", str(offer) if offer.books_url else "") for gap, offer in offers]
    grams = weight_of(((line.edition, line.quantity) for line in lines), shop)
    for rate in services_for(Place(shop.country), grams):
        if rate.free_from is not None:
            gaps.append(
                (max(rate.free_from - sum(printed), Decimal(0)), country_name(shop.country), "")
            )
    if not gaps:
        return ""
    gap, country, offer = min(gaps)
    facts = {"gap": format_money(gap, shop.currency), "country": country, "offer": offer}
    if not gap:
        text = (
            _("This order ships free in %(country)s.") if country else _("This order ships free.")
        )
    elif country:
        text = _("Add %(gap)s more for free shipping in %(country)s.")
    elif offer:
        text = _("Add %(gap)s more from “%(offer)s” for free shipping.")
    else:
        text = _("Add %(gap)s more for free shipping.")
    return text % facts
