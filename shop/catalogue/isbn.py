"""ISBNs as people and spreadsheets write them."""

import re

from django.utils.translation import gettext as _
from stdnum import isbn

from core.errors import Invalid


def read_isbn(text: str, *, restore_zeros: bool = True) -> str:
    """The 13 digits. Zeros that a spreadsheet dropped come back if the check digit agrees."""
    # Saved again as a plain number, 9.78031E+12 ends in zeros, and may pass the check by chance.
    if re.search(r"\d[eE]\+?\d|^97[89]\d{3}0{7}$", text):
        raise Invalid(
            _("A spreadsheet rounded the ISBN to %(text)s. Format that column as text.")
            % {"text": text[:40]}
        )
    digits = re.sub(r"(?i)isbn(-?1[03](?=[:\s]))?|[.,]0+$|[\s=\"':‐-―-]", "", text)
    if restore_zeros and 7 <= len(digits) < 10:
        digits = digits.zfill(10)
    if len(digits) not in (10, 13) or not digits.isascii() or not isbn.is_valid(digits):
        raise Invalid(_("%(text)s is not a valid ISBN.") % {"text": text[:40]})
    return str(isbn.to_isbn13(digits))
