"""Formats an amount in the shop's currency, or in another."""

from decimal import Decimal

from django import template

from shop.storefront.money import format_money
from shop.storefront.queries import shop_details

register = template.Library()


@register.filter
def money(amount: Decimal, currency: str = "") -> str:
    return format_money(Decimal(amount), currency or shop_details().currency)
