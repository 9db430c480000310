"""Prices as files give them. One in another currency is never taken for the shop's."""

import re
from collections import Counter
from decimal import Decimal
from functools import cache, lru_cache

from babel.numbers import get_currency_symbol, is_currency
from django.utils.translation import gettext as _

from core.errors import Invalid
from core.tables.cells import Number
from shop.importing.cells import Doubtful, plain, read_number
from shop.storefront import money

LOCAL_SIGNS = {
    "CNY": {"元", "RMB", "人民币"},
    "TWD": {"元", "NT", "NTD", "新台币", "新台幣"},
    "JPY": {"円"},
    "KRW": {"원"},
}
MAX_PRICE = Decimal(10**10)
_PRICE = re.compile(r"([^\d.,(-]*)([\d.,][\d.,'’ ]*+)([^\d.,()-]*\.?) ?(?:\(([^()]*)\))?")


@lru_cache(maxsize=4096, typed=True)
def read_price(cell: str, currency: str, *, unmarked_is_foreign: bool = False) -> Decimal:
    text, about = plain(cell), {"cell": cell[:40], "currency": currency}
    if not (parts := _amount_and_marks(text)):
        if re.match(r"[^-]*\d", text) and re.search(r"[^\d\s.,()-]", text):
            raise Doubtful(_("%(cell)r is not one plain price.") % about)
        raise Invalid(_("%(cell)r is not a price.") % about)
    amount, marks = parts
    if not marks <= _signs(currency):
        raise Doubtful(_("The price %(cell)r is not in the shop's currency, %(currency)s.") % about)
    if unmarked_is_foreign and not marks:
        raise Doubtful(
            _("The price %(cell)r is in a column that is not in the shop's currency, %(currency)s.")
            % about
        )
    is_whole = money.smallest_amount(currency) == 1 and not isinstance(cell, Number)
    price = read_number(amount, groups_only=is_whole)
    if price >= MAX_PRICE:
        raise Invalid(_("The price %(cell)s is too large.") % about)
    # 11.990000000000002 is how a spreadsheet stores 11.99.
    if abs(price - (rounded := money.rounded(price, currency))) > Decimal("0.00001"):
        raise Invalid(_("The price %(cell)s has more decimal places than %(currency)s.") % about)
    return rounded


def is_foreign_column(heading: str, cells: Counter[str], currency: str) -> bool:
    """Whether its heading, or most of its prices, name another currency."""
    named = {word for word in re.findall(r"\b[A-Z]{3}\b", heading) if is_currency(word)}
    if named := named or set(re.findall("[$€£¥₩元円원]", heading)):
        return not named <= _signs(currency)
    is_foreign: Counter[bool] = Counter()
    for cell, count in cells.items():
        if parts := _amount_and_marks(plain(cell)):
            is_foreign[not parts[1] <= _signs(currency)] += count
    return is_foreign[True] > is_foreign[False]


def _amount_and_marks(text: str) -> tuple[str, set[str]] | None:
    if not (match := _PRICE.fullmatch(text)) or not re.search(r"\d", match[2]):
        return None
    before, amount, after, bracketed = match.groups("")
    marks = {mark.strip(" .").upper() for mark in (before, after)} - {""}
    # Brackets hold a remark, as in "£20 (boxed set)", unless nothing else names the currency.
    if bracketed and (not marks or is_currency(bracketed)):
        marks.add(bracketed.strip().upper())
    return amount, marks


@cache
def _signs(currency: str) -> set[str]:
    symbol = get_currency_symbol(currency, locale="en")
    signs = {currency, symbol, symbol.lstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZ"), f"{currency[:2]}$"}
    return signs | LOCAL_SIGNS.get(currency, set())
