"""Parses numbers, dates, formats and prices as spreadsheets write them. It never guesses."""

import re
import time
import unicodedata
from collections import Counter
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import cache, lru_cache

from babel.numbers import get_currency_symbol, is_currency
from django.utils.translation import gettext as _

from core.errors import Invalid
from core.tables.cells import Number
from core.text import tidy
from shop.catalogue.models import MAX_STOCK, Condition, EditionFormat
from shop.catalogue.names import Names, read_name
from shop.storefront import money

BLANKS = {"", "-", "–", "—", "n/a", "na", "null", "none", "nan", "\\n"}
SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(REF|VALUE|DIV/0|NUM|NULL|SPILL)!|#{2,})")
YES = {"yes", "y", "true", "t", "1", "1.0", "x", "✓", "on", "listed", "ja", "oui", "是", "예"}
NO = {"no", "n", "false", "f", "0", "0.0", "-1", "off", "unlisted", "nein", "non", "否", "아니오"}
MAX_POSITION = 100_000
DATE_PATTERNS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y"),
    *("%d %B %Y", "%d %b %Y", "%d-%b-%Y", "%B %d, %Y", "%b %d, %Y"),
]
GRAMS: dict[str, int | Decimal] = {
    "g": 1,
    "kg": 1000,
    "oz": Decimal("28.3495"),
    "lb": Decimal("453.592"),
}


def _by_word(words: dict[str, str]) -> dict[str, str]:
    return {word: str(value) for value, spellings in words.items() for word in spellings.split()}


# In lower case, without spaces or punctuation.
FORMATS = _by_word(
    {
        EditionFormat.PRINT: "print printed book",
        EditionFormat.HARDBACK: "hardback hardcover hb hbk hc cloth clothbound",
        EditionFormat.PAPERBACK: ("paperback softcover pb pbk tradepaperback massmarketpaperback"),
        EditionFormat.EBOOK: "ebook epub pdf digital",
        EditionFormat.OTHER: "other othergoods goods gift merchandise",
    }
)
CONDITIONS = _by_word(
    {
        Condition.NEW: "new brandnew",
        Condition.LIKE_NEW: "likenew asnew fine nearfine",
        Condition.VERY_GOOD: "verygood vg",
        Condition.GOOD: "good",
        Condition.FAIR: "fair acceptable poor",
        Condition.USED: "used secondhand",
    }
)


class BadCell(Invalid):
    """The cell is left out and reported, and the rest of its row is taken."""


def is_blank(cell: str) -> bool:
    return len(cell) < 5 and cell.lower() in BLANKS


def is_spreadsheet_error(cell: str) -> bool:
    return cell.startswith("#") and bool(SPREADSHEET_ERROR.fullmatch(cell))


def escape_literal(text: str) -> str:
    """Marks a text that really is "NA" or "#N/A" with an apostrophe, as a spreadsheet would."""
    bare = text.lstrip("'")
    return f"'{text}" if bare and (is_blank(bare) or is_spreadsheet_error(bare)) else text


def unescape_literal(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and escape_literal(cell) != cell else cell


def read_sku(cell: str) -> str:
    """Exports write ="00123" so that a spreadsheet keeps the zeros."""
    return tidy(re.sub(r'^="([0-9]+)"$', r"\1", cell))


@lru_cache(maxsize=4096, typed=True)
def read_stock(cell: str) -> int:
    count = read_number(plain_text(cell), groups_only=not isinstance(cell, Number))
    if count > MAX_STOCK or count % 1:
        raise Invalid(
            _("The stock %(cell)r is not a whole number up to %(limit)s.")
            % {"cell": cell[:40], "limit": f"{MAX_STOCK:,}"}
        )
    return int(count)


@lru_cache(maxsize=4096, typed=True)
def read_position(cell: str) -> Decimal:
    if match := re.fullmatch(
        r"(?i)(?:#|no\.?|book|vol\.?)? ?(-?\d+([.,]\d\d?)?)", plain_text(cell)
    ):
        position = Decimal(match[1].replace(",", "."))
        if abs(position) < MAX_POSITION:
            return position
    raise BadCell(_("%(cell)r is not a number in a series.") % {"cell": cell[:40]})


def read_yes_or_no(cell: str) -> bool:
    if (word := plain_text(cell).lower()) not in YES | NO:
        # This skips the row. Leaving the cell out would list a book that may be meant as hidden.
        raise Invalid(_("%(cell)r is neither yes nor no.") % {"cell": cell[:40]})
    return word in YES


@lru_cache(maxsize=4096, typed=True)
def read_year(cell: str) -> int | None:
    """From a year, negative for BC, or from a date in any order."""
    text = plain_text(cell)
    if re.match(r"010[01]-\d\d-\d\d|0000-00-00", text):  # Calibre's and MySQL's "no date".
        return None
    if match := re.fullmatch(r"(-?\d{1,4}|\d[,. '’]\d{3})([.,]0{1,2})?", text):
        return int(re.sub(r"[^\d-]", "", match[1]))
    if len(years := re.findall(r"(?<![\d.])\d{4}(?!\d)|(?<=\d\.)\d{4}$", text)) == 1:
        return int(years[0])
    if match := re.fullmatch(r"([12]\d{3})(0[1-9]|1[0-2])([0-3]\d)?", text):
        return int(match[1])
    raise BadCell(_("%(cell)r does not hold a year.") % {"cell": cell[:40]})


@lru_cache(maxsize=4096)
def read_date(cell: str) -> date:
    """Year first, or in an order that can mean only one day."""
    text, found = plain_text(cell), set()
    text = re.sub(r"[T ]\d\d?:\d\d.*", "", text)
    for pattern in DATE_PATTERNS[:1] if re.match(r"\d{4}-", text) else DATE_PATTERNS:
        with suppress(ValueError):
            found.add(date(*time.strptime(text, pattern)[:3]))
    if len(found) != 1:
        raise BadCell(_("%(cell)r is not one day. Write it as 2027-03-09.") % {"cell": cell[:40]})
    return found.pop()


def read_count(cell: str) -> int:
    try:
        return read_stock(cell)
    except Invalid:
        raise BadCell(_("%(cell)r is not a whole number.") % {"cell": cell[:40]}) from None


@lru_cache(maxsize=4096, typed=True)
def read_weight(cell: str, heading: str) -> int:
    """In grams, unless the cell or its heading names another unit."""
    if spelt := re.search(r"(?i) ?(pound|ounce)s?$", cell):
        cell = cell[: spelt.start()] + (" lb" if spelt[1].lower() == "pound" else " oz")
    unit = re.search(r"(?<![a-z])(kg|oz|lb|g)(?:s|rams)?\b", f"{cell} {heading}".lower())
    grams = GRAMS[unit[1]] if unit else 1
    with suppress(Invalid):
        text = re.sub(r"(?i)\s*(kg|oz|lb|g)(s|rams)?$", "", plain_text(cell))
        weight = read_number(text, groups_only=grams == 1 and not isinstance(cell, Number)) * grams
        if (unit or weight % 1 == 0) and weight <= MAX_STOCK:
            return round(weight)
    raise BadCell(
        _("%(cell)r is not a weight. Write it as 350 g or 0.35 kg.") % {"cell": cell[:40]}
    )


@lru_cache(maxsize=256)
def read_format(cell: str) -> str:
    return _read_word(cell, FORMATS, EditionFormat.values)


@lru_cache(maxsize=256)
def read_condition(cell: str) -> str:
    try:
        return _read_word(cell, CONDITIONS, Condition.values)
    except BadCell as problem:  # This skips the row, since a used copy must not be sold as new.
        raise Invalid(str(problem)) from None


def _read_word(cell: str, words: dict[str, str], known: list[str]) -> str:
    word = re.sub(r"[\W_]", "", plain_text(cell).lower())
    if found := words.get(word) or words.get(word.removeprefix("used")):
        return found
    raise BadCell(
        _("%(cell)r is none of: %(known)s.") % {"cell": cell[:40], "known": ", ".join(known)}
    )


def plain_text(cell: str) -> str:
    """The cell without the quoting that makes a spreadsheet keep it as text."""
    text = unicodedata.normalize("NFKC", cell[:100]).replace("−", "-")
    text = re.sub(r'^="(.*)"$|^[\'+]', r"\1", text).strip()
    is_scientific = re.fullmatch(r"\d\.\d+[eE][+-]\d\d", text)
    return f"{Decimal(text):.6f}".removesuffix(".000000") if is_scientific else text


def read_number(text: str, *, groups_only: bool) -> Decimal:
    """`groups_only` is for amounts without fractions, where 1,234 can mean just one thing."""
    digits = re.sub(r"['’ ]", "", text)
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits):
        if not groups_only:
            raise Invalid(
                _("%(cell)s could be a fraction or thousands. Write it as 1234.00.")
                % {"cell": text.strip()}
            )
        return Decimal(re.sub("[.,]", "", digits))
    for point, group in (".,", ",."):
        if re.fullmatch(
            rf"(\d+|[1-9]\d{{0,2}}([{group}]\d{{3}})+|(?=[{point}]\d))([{point}]\d*)?", digits
        ):
            return Decimal(digits.replace(group, "").replace(point, "."))
    raise Invalid(_("%(cell)r is not a number of zero or more.") % {"cell": text[:40]})


# Prices. One in another currency is never taken for the shop's.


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
    text, about = plain_text(cell), {"cell": cell[:40], "currency": currency}
    if not (parts := _amount_and_signs(text)):
        if re.match(r"[^-]*\d", text) and re.search(r"[^\d\s.,()-]", text):
            raise BadCell(_("%(cell)r is not one plain price.") % about)
        raise Invalid(_("%(cell)r is not a price.") % about)
    amount, signs = parts
    if not signs <= _currency_signs(currency):
        raise BadCell(_("The price %(cell)r is not in the shop's currency, %(currency)s.") % about)
    if unmarked_is_foreign and not signs:
        raise BadCell(
            _("The price %(cell)r is in a column that is not in the shop's currency, %(currency)s.")
            % about
        )
    is_whole = money.smallest_amount(currency) == 1 and not isinstance(cell, Number)
    price = read_number(amount, groups_only=is_whole)
    if price >= MAX_PRICE:
        raise Invalid(_("The price %(cell)s is too large.") % about)
    # 11.990000000000002 is how a spreadsheet stores 11.99.
    if abs(price - (rounded := money.round_money(price, currency))) > Decimal("0.00001"):
        raise Invalid(_("The price %(cell)s has more decimal places than %(currency)s.") % about)
    return rounded


def is_foreign_column(heading: str, cells: Counter[str], currency: str) -> bool:
    """Whether its heading, or most of its prices, name another currency."""
    named = {word for word in re.findall(r"\b[A-Z]{3}\b", heading) if is_currency(word)}
    if named := named or set(re.findall("[$€£¥₩元円원]", heading)):
        return not named <= _currency_signs(currency)
    is_foreign: Counter[bool] = Counter()
    for cell, count in cells.items():
        if parts := _amount_and_signs(plain_text(cell)):
            is_foreign[not parts[1] <= _currency_signs(currency)] += count
    return is_foreign[True] > is_foreign[False]


def _amount_and_signs(text: str) -> tuple[str, set[str]] | None:
    if not (match := _PRICE.fullmatch(text)) or not re.search(r"\d", match[2]):
        return None
    before, amount, after, bracketed = match.groups("")
    signs = {mark.strip(" .").upper() for mark in (before, after)} - {""}
    # Brackets hold a remark, as in "£20 (boxed set)", unless nothing else names the currency.
    if bracketed and (not signs or is_currency(bracketed)):
        signs.add(bracketed.strip().upper())
    return amount, signs


@cache
def _currency_signs(currency: str) -> set[str]:
    symbol = get_currency_symbol(currency, locale="en")
    signs = {currency, symbol, symbol.lstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZ"), f"{currency[:2]}$"}
    return signs | LOCAL_SIGNS.get(currency, set())


# A series and a book's number in it, written in one cell.


# A boxed set, #1-3, belongs to the series but has no one place in it.
_NUMBERED = re.compile(r"(.*?[^\s,]),? ?# ?(\d{1,5}(?:\.\d\d?)?)( ?[-–,&] ?[\d#., -]+)?")
_LAST_BRACKETS = re.compile(r"\S ?\(([^()]{1,200})\)$")


def split_series(text: str) -> tuple[Names, Decimal | None] | None:
    """From "Discworld #3" or "Discworld, #3". Of several series, the first is taken."""
    if match := _NUMBERED.fullmatch(text.partition(";")[0][:250].strip()):
        return read_name(match[1]), None if match[3] else Decimal(match[2])
    return None


def series_in_title(title: str) -> tuple[Names, Decimal | None] | None:
    """From "Mort (Discworld, #4)", as Goodreads writes titles."""
    match = _LAST_BRACKETS.search(title) if "#" in title else None
    return split_series(match[1]) if match else None
