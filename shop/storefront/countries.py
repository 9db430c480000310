"""Countries by their two-letter codes, named in the reader's language."""

from functools import cache

from babel import Locale
from django.conf import settings
from django.utils.translation import get_language, to_locale

from core.text import fold

# Unions, placeholders, and territories that have no post of their own.
NOT_COUNTRIES = {"EU", "EZ", "UN", "QO", "XA", "XB", "ZZ", "CP", "CQ", "DG", "EA", "IC", "BV", "HM"}


def _names() -> dict[str, str]:
    return _names_in(get_language() or settings.LANGUAGE_CODE)


@cache
def _names_in(language: str) -> dict[str, str]:
    names = Locale.parse(to_locale(language)).territories
    codes = map(str, names)
    return {code: names[code] for code in codes if code.isalpha() and code not in NOT_COUNTRIES}


def country_choices() -> list[tuple[str, str]]:
    return sorted(_names().items(), key=lambda country: fold(country[1]))


def country_name(code: str) -> str:
    return _names().get(code, code)


def is_country(code: str) -> bool:
    return code in _names()
