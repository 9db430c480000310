"""Parses ISBNs as people and spreadsheets write them."""

import re

from django.utils.translation import gettext as _
from stdnum import ean

from core.errors import Invalid


def read_isbn(text: str, *, restore_zeros: bool = True) -> str:
    """Returns 13 digits. Zeros that a spreadsheet dropped are restored if the checksum agrees."""
    if _is_isbn13(text):
        return text
    # Saved again as a plain number, 9.78031E+12 ends in zeros, and may pass the check by chance.
    if re.search(r"\d[eE]\+?\d|^97[89]\d{3}0{7}$", text):
        raise Invalid(
            _("A spreadsheet rounded the ISBN to %(text)s. Format that column as text.")
            % {"text": text[:40]}
        )
    grouped = re.fullmatch(r"\d{1,3}([.,]\d{3}){2,4}", text)  # Formatted as an amount.
    digits = re.sub("[.,]", "", text) if grouped else text
    digits = re.sub(r"(?i)isbn(-?1[03](?=[:\s]))?|[.,]0+$|[][\s=\"':‐-―-]", "", digits)
    if restore_zeros and 7 <= len(digits) < 10:
        digits = digits.zfill(10)
    if _is_isbn13(digits):
        return digits
    if re.fullmatch("[0-9]{9}[0-9Xx]", digits) and _has_isbn10_checksum(digits):
        return f"978{digits[:9]}{ean.calc_check_digit(f'978{digits[:9]}')}"
    raise Invalid(_("“%(text)s” is not a valid ISBN.") % {"text": text[:40]})


def _has_isbn10_checksum(digits: str) -> bool:
    weighted = (at * (10 if digit in "Xx" else int(digit)) for at, digit in enumerate(digits, 1))
    return sum(weighted) % 11 == 0


def _is_isbn13(text: str) -> bool:
    # stdnum.isbn cleans its input several times, which would be a tenth of an import's time.
    match = re.fullmatch(r"(97[89][0-9]{3}(?!0{7})[0-9]{6})([0-9])", text)
    return match is not None and ean.calc_check_digit(match[1]) == match[2]
