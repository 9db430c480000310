"""Rounding and formatting exact amounts of a currency."""

from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal
from functools import cache, lru_cache
from itertools import accumulate, pairwise

from babel.core import get_global
from babel.numbers import (
    format_currency,
    get_currency_name,
    get_currency_precision,
    get_territory_currencies,
)
from django.conf import settings
from django.utils.translation import get_language, to_locale

STORED_PLACES = 2


@cache
def smallest_amount(currency: str) -> Decimal:
    """0.01 for euros and 1 for yen. Dinars, which have thousandths, go in hundredths."""
    return Decimal(1).scaleb(-min(get_currency_precision(currency), STORED_PLACES))


def round_money(amount: Decimal, currency: str) -> Decimal:
    return amount.quantize(smallest_amount(currency), ROUND_HALF_UP)


def format_money(amount: Decimal, currency: str) -> str:
    return _format(str(amount), currency, get_language())


@lru_cache(maxsize=4096)  # A shop has few prices, and each is on many cards.
def _format(amount: str, currency: str, language: str | None) -> str:
    return format_currency(round_money(Decimal(amount), currency), currency, locale=_locale())


def currency_choices(*also: str) -> list[tuple[str, str]]:
    """The currencies that are legal tender somewhere today, and those given."""
    countries = get_global("territory_currencies")
    codes = {code for country in countries for code in get_territory_currencies(country)}
    names = {code: get_currency_name(code, locale=_locale()) for code in codes.union(also)}
    return [(code, f"{code} – {name}") for code, name in sorted(names.items())]


def _locale() -> str:
    return to_locale(get_language() or settings.LANGUAGE_CODE)


def format_percent(percent: Decimal) -> str:
    return f"{percent.normalize():f}%"


def spread(amount: Decimal, weights: Sequence[Decimal], currency: str) -> list[Decimal]:
    """Shares in proportion to the weights, which sum to exactly the amount."""
    whole = sum(weights) or Decimal(1)
    so_far = [round_money(amount * part / whole, currency) for part in accumulate(weights)]
    return [after - before for before, after in pairwise([Decimal(0), *so_far])]
