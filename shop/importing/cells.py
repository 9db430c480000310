"""Numbers and years as spreadsheets write them. What is ambiguous is refused, never guessed."""

import re
import unicodedata
from decimal import Decimal
from functools import cache

from babel.numbers import get_currency_precision, get_currency_symbol

from core.errors import Invalid
from shop.catalogue.models import MAX_STOCK

BLANKS = {"", "-", "–", "—", "n/a", "na", "null", "none", "nan", "\\n"}
LOCAL_SIGNS = {"CNY": {"元", "RMB"}, "TWD": {"元"}, "JPY": {"円"}, "KRW": {"원"}}
MAX_SIGN_LENGTH = 4
MAX_PRICE = Decimal(10**10)


class ForeignPrice(Invalid):
    pass


def is_blank(cell: str) -> bool:
    return cell.lower() in BLANKS


def is_spreadsheet_error(cell: str) -> bool:
    return bool(re.fullmatch(r"#(N/A|NAME\?|(REF|VALUE|DIV/0|NUM|NULL|SPILL)!|#{2,})", cell))


def read_price(cell: str, currency: str) -> Decimal:
    match = re.fullmatch(r"([^\d.,(-]*)([\d.,][\d.,'’ ]*)([^\d.,)-]*\.?)", _plain(cell))
    marks = {mark.strip(" .").upper() for mark in (match[1], match[3])} - {""} if match else set()
    if not match or any(len(mark) > MAX_SIGN_LENGTH for mark in marks):
        raise Invalid(f"{cell[:40]!r} is not a price.")
    if not marks <= _signs(currency):
        raise ForeignPrice(f"The price {cell[:40]!r} is not in the shop's currency, {currency}.")
    decimals = min(get_currency_precision(currency), 2)
    price = _number(match[2], groups_only=decimals == 0)
    if price >= MAX_PRICE:
        raise Invalid(f"The price {cell[:40]} is too large.")
    # 11.990000000000002 is how a spreadsheet stores 11.99.
    if abs(price - round(price, decimals)) > Decimal("0.00001"):
        raise Invalid(f"The price {cell[:40]} has more than {decimals} decimal places.")
    return round(price, 2)


def read_stock(cell: str) -> int:
    count = _number(_plain(cell), groups_only=True)
    if count > MAX_STOCK or count % 1:
        raise Invalid(f"The stock {cell[:40]!r} is not a whole number up to {MAX_STOCK:,}.")
    return int(count)


def read_year(cell: str) -> int:
    """From a year, negative for BC, or from a date in any order."""
    text = _plain(cell)
    if match := re.fullmatch(r"(-?\d{1,4}|\d[,. '’]\d{3})([.,]0{1,2})?", text):
        return int(re.sub(r"[^\d-]", "", match[1]))
    if len(years := re.findall(r"(?<![\d.])\d{4}(?!\d)|(?<=\d\.)\d{4}$", text)) == 1:
        return int(years[0])
    raise Invalid(f"{cell[:40]!r} does not hold a year.")


def _plain(cell: str) -> str:
    """Without the marks that make a spreadsheet keep a cell as text."""
    text = unicodedata.normalize("NFKC", cell[:100]).replace("−", "-")
    text = re.sub(r'^="(.*)"$|^[\'+]', r"\1", text).strip()
    is_scientific = re.fullmatch(r"\d\.\d+[eE][+-]\d\d", text)
    return f"{Decimal(text):.6f}".removesuffix(".000000") if is_scientific else text


@cache
def _signs(currency: str) -> set[str]:
    symbol = get_currency_symbol(currency, locale="en")
    signs = {currency, symbol, symbol.lstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZ"), f"{currency[:2]}$"}
    return signs | LOCAL_SIGNS.get(currency, set())


def _number(text: str, *, groups_only: bool) -> Decimal:
    """`groups_only` is for amounts without fractions, where 1,234 can mean just one thing."""
    digits = re.sub(r"['’ ]", "", text)
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits):
        if not groups_only:
            raise Invalid(f"{text.strip()} could be a fraction or thousands. Write it as 1234.00.")
        return Decimal(re.sub("[.,]", "", digits))
    for point, group in (".,", ",."):
        if re.fullmatch(
            rf"(\d+|\d{{1,3}}([{group}]\d{{3}})+|(?=[{point}]\d))([{point}]\d*)?", digits
        ):
            return Decimal(digits.replace(group, "").replace(point, "."))
    raise Invalid(f"{text[:40]!r} is not a number of zero or more.")
