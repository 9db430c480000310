"""Numbers and years as spreadsheets write them. What is ambiguous is refused, never guessed."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

from django.utils.translation import gettext as _

from core.errors import Invalid
from core.tables.cells import Number
from core.text import tidy
from shop.catalogue.models import MAX_STOCK

BLANKS = {"", "-", "–", "—", "n/a", "na", "null", "none", "nan", "\\n"}
SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(REF|VALUE|DIV/0|NUM|NULL|SPILL)!|#{2,})")
YES = {"yes", "y", "true", "t", "1", "1.0", "x", "✓", "on", "listed", "ja", "oui", "是", "예"}
NO = {"no", "n", "false", "f", "0", "0.0", "off", "unlisted", "nein", "non", "否", "아니오"}
MAX_POSITION = 100_000


class Doubtful(Invalid):
    """The cell is left out and reported, and the rest of its row is taken."""


def is_blank(cell: str) -> bool:
    return len(cell) < 5 and cell.lower() in BLANKS


def is_spreadsheet_error(cell: str) -> bool:
    return cell.startswith("#") and bool(SPREADSHEET_ERROR.fullmatch(cell))


def literal(text: str) -> str:
    """Marks a text that really is "NA" or "#N/A" with an apostrophe, as a spreadsheet would."""
    bare = text.lstrip("'")
    return f"'{text}" if bare and (is_blank(bare) or is_spreadsheet_error(bare)) else text


def without_literal_mark(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and literal(cell) != cell else cell


def read_sku(cell: str) -> str:
    """Exports write ="00123" so that a spreadsheet keeps the zeros."""
    return tidy(re.sub(r'^="([0-9]+)"$', r"\1", cell))


@lru_cache(maxsize=4096, typed=True)
def read_stock(cell: str) -> int:
    count = read_number(plain(cell), groups_only=not isinstance(cell, Number))
    if count > MAX_STOCK or count % 1:
        raise Invalid(
            _("The stock %(cell)r is not a whole number up to %(limit)s.")
            % {"cell": cell[:40], "limit": f"{MAX_STOCK:,}"}
        )
    return int(count)


@lru_cache(maxsize=4096, typed=True)
def read_position(cell: str) -> Decimal:
    if match := re.fullmatch(r"(?i)(?:#|no\.?|book|vol\.?)? ?(-?\d+([.,]\d\d?)?)", plain(cell)):
        position = Decimal(match[1].replace(",", "."))
        if abs(position) < MAX_POSITION:
            return position
    raise Doubtful(_("%(cell)r is not a number in a series.") % {"cell": cell[:40]})


def read_yes_or_no(cell: str) -> bool:
    if (word := plain(cell).lower()) not in YES | NO:
        # Not merely doubtful: the book would be published when it may be meant to be hidden.
        raise Invalid(_("%(cell)r is neither yes nor no.") % {"cell": cell[:40]})
    return word in YES


@lru_cache(maxsize=4096, typed=True)
def read_year(cell: str) -> int:
    """From a year, negative for BC, or from a date in any order."""
    text = plain(cell)
    if match := re.fullmatch(r"(-?\d{1,4}|\d[,. '’]\d{3})([.,]0{1,2})?", text):
        return int(re.sub(r"[^\d-]", "", match[1]))
    if len(years := re.findall(r"(?<![\d.])\d{4}(?!\d)|(?<=\d\.)\d{4}$", text)) == 1:
        return int(years[0])
    if match := re.fullmatch(r"([12]\d{3})(0[1-9]|1[0-2])([0-3]\d)?", text):
        return int(match[1])
    raise Doubtful(_("%(cell)r does not hold a year.") % {"cell": cell[:40]})


def plain(cell: str) -> str:
    """Without the marks that make a spreadsheet keep a cell as text."""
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
