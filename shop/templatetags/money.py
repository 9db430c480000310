"""Formats amounts, in the shop's currency or another, and tax rates."""

from decimal import Decimal

from django import template

from shop.orders.invoices import tax_by_rate
from shop.storefront.money import format_money, format_percent
from shop.storefront.queries import shop_details

register = template.Library()


@register.filter
def money(amount: Decimal, currency: str = "") -> str:
    return format_money(Decimal(amount), currency or shop_details().currency)


register.filter("percent", format_percent)
register.filter(tax_by_rate)
