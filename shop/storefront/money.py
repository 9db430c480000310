"""Exact amounts in a currency."""

from decimal import ROUND_HALF_UP, Decimal

from babel.numbers import format_currency, get_currency_precision
from django.conf import settings
from django.utils.translation import get_language, to_locale

STORED_PLACES = 2


def smallest_amount(currency: str) -> Decimal:
    """0.01 for euros and 1 for yen. Dinars, which have thousandths, go in hundredths."""
    return Decimal(1).scaleb(-min(get_currency_precision(currency), STORED_PLACES))


def rounded(amount: Decimal, currency: str) -> Decimal:
    return amount.quantize(smallest_amount(currency), ROUND_HALF_UP)


def written(amount: Decimal, currency: str) -> str:
    locale = to_locale(get_language() or settings.LANGUAGE_CODE)
    return format_currency(rounded(amount, currency), currency, locale=locale)
