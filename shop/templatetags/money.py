"""Formats an amount in the shop's currency, or in another."""

from decimal import Decimal

from django import template

from shop.storefront import details
from shop.storefront.money import written

register = template.Library()


@register.filter
def money(amount: Decimal, currency: str = "") -> str:
    return written(Decimal(amount), currency or details.current().currency)
