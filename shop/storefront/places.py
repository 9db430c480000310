"""Postcodes and regions as people write them, and the places that tax and shipping rates cover."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple, Self

import i18naddress
from django.utils.translation import gettext as _

from core.errors import Invalid
from core.text import fold, tidy
from shop.storefront.countries import country_name

EVERYWHERE_ELSE = "*"
RANGE = "..."
# Older than the ISO codes, and still written before a postcode.
CAR_CODES = {
    "AT": "A",
    "BE": "B",
    "DE": "D",
    "ES": "E",
    "FR": "F",
    "HU": "H",
    "IT": "I",
    "LU": "L",
    "NO": "N",
    "PT": "P",
    "SE": "S",
    "FI": "FIN",
    "LI": "FL",
    "SI": "SLO",
    "EE": "EST",
}


@cache
def postal_rules(country: str) -> i18naddress.ValidationRules:
    return i18naddress.get_validation_rules({"country_code": country})


def _compact(postcode: str) -> str:
    return re.sub(r"[^0-9A-Z]", "", _plain(postcode))


def _plain(text: str) -> str:
    text = tidy(unicodedata.normalize("NFKC", text)).upper()
    return "".join(str(unicodedata.decimal(each, each)) for each in text)


def standard_postcode(country: str, typed: str) -> str | None:
    """As the country's post writes it, without a prefix that its layout adds. None if invalid."""
    rules = postal_rules(country)
    if not (typed and rules.postal_code_matchers):
        return typed
    forms = _postcode_forms(country, typed)
    return next(filter(rules.postal_code_matchers[0].fullmatch, forms), None)


def _postcode_forms(country: str, typed: str) -> Iterator[str]:
    compact = _compact(typed)
    shorn = (compact.removeprefix(code) for code in (country, CAR_CODES.get(country, "")))
    for form in dict.fromkeys([compact, *shorn, country + compact]):
        for example in postal_rules(country).postal_code_examples:
            if len(_compact(example)) == len(form):
                characters = iter(form)
                yield "".join(next(characters) if each.isalnum() else each for each in example)
        yield from (_plain(typed), form)


class Region(NamedTuple):
    code: str
    name: str
    spellings: frozenset[str]
    postcodes: str  # A pattern for their start, or "" if that is not known.


@cache
def regions_of(country: str) -> list[Region]:
    data = i18naddress.load_validation_data(country)
    found = []
    for key in filter(None, data[country].get("sub_keys", "").split("~")):
        own = data[f"{country}/{key}"]
        names = {name for code, name in postal_rules(country).country_area_choices if code == key}
        iso = own.get("isoid", key)
        # WooCommerce writes JP13 for ISO's 13.
        spellings = frozenset(map(_bare, {key, iso, country + iso, *names}))
        name = own.get("lname") or own.get("name") or key
        found.append(Region(key, name, spellings, own.get("zip", "")))
    return found


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", fold(name))


def find_region(country: str, typed: str) -> Region | None:
    bare = _bare(typed)
    return next((each for each in regions_of(country) if bare in each.spellings), None)


class Place(NamedTuple):
    """Where an order goes. The region is a code of `regions_of`, if the country has those."""

    country: str
    region: str = ""
    postcode: str = ""

    @classmethod
    def of(cls, country: str, region: str = "", postcode: str = "") -> Self:
        """A parcel follows its postcode, so that decides where the typed region does not fit it."""
        if not country:
            return cls("")
        postcode = standard_postcode(country, postcode) or postcode
        named = find_region(country, region)
        if postcode and not (named and re.match(named.postcodes, postcode)):
            fits = [
                r for r in regions_of(country) if r.postcodes and re.match(r.postcodes, postcode)
            ]
            named = fits[0] if len(fits) == 1 else named
        return cls(country, named.code if named else fold(region), postcode)

    @property
    def postcode_forms(self) -> set[str]:
        """Whole, and without an extension such as that of 97301-1234."""
        return {_compact(self.postcode), _compact(re.split("[- ]", self.postcode)[0])} - {""}

    def closeness(self, region: str, postcodes: str) -> tuple[int, bool] | None:
        """How narrowly this part of its country describes the place. None if it is elsewhere."""
        if region and region != self.region:
            return None
        patterns, forms = _patterns(postcodes), self.postcode_forms
        narrowest = max((_fit(each, form) for each in patterns for form in forms), default=0)
        return None if patterns and not narrowest else (narrowest, bool(region))


@lru_cache(maxsize=1000)
def _patterns(postcodes: str) -> list[str]:
    return [*filter(None, postcodes.split("; "))]


def _fit(pattern: str, postcode: str) -> int:
    """Roughly how many of its characters the pattern fixes, doubled. 0 if it does not fit."""
    if pattern.endswith("*"):
        return 2 * (len(pattern) - 1) * postcode.startswith(pattern[:-1])
    if RANGE not in pattern:
        return (2 * len(pattern) + 1) * (pattern == postcode)
    low, high = pattern.split(RANGE)
    if len(postcode) == len(low) and low <= postcode <= high:
        return 2 * (len(low) - len(str(int(high) - int(low)))) + 1
    return 0


def clean_region(country: str, typed: str) -> str:
    """The region of a rate, as `Place` has it. Raises `Invalid`."""
    if not (typed := tidy(typed).strip("*")):
        return ""
    if len(country) != 2:
        raise Invalid(_("A region needs exactly one country."))
    if not (regions := regions_of(country)):
        return fold(typed)
    if region := find_region(country, typed):
        return region.code
    text = _("%(country)s has no region “%(typed)s”. Give its code or name, such as %(example)s.")
    raise Invalid(
        text % {"country": country_name(country), "typed": typed, "example": regions[0].name}
    )


def clean_postcodes(country: str, typed: str) -> str:
    """A rate's postcodes, such as `35*; 51001; 52000...52999`. Raises `Invalid`."""
    patterns = []
    for each in filter(None, map(str.strip, re.split("[;,\n]", _plain(typed.replace("\n", ";"))))):
        if each == "*":
            return ""
        if len(country) != 2:
            raise Invalid(_("Postcodes need exactly one country."))
        if not (pattern := _pattern(country, each)):
            text = _(
                "“%(typed)s” is no postcode in %(country)s. Write 10001, 100* or 10001...10099."
            )
            raise Invalid(text % {"typed": each, "country": country_name(country)})
        patterns.append(pattern)
    return "; ".join(dict.fromkeys(patterns))


def _pattern(country: str, typed: str) -> str:
    if RANGE in typed:
        low, high = map(_compact, typed.split(RANGE, 1))
        is_range = (low + high).isdecimal() and len(low) == len(high) and low <= high
        return f"{low}{RANGE}{high}" * is_range
    if "*" in typed:
        return f"{_compact(typed)}*" * bool(_compact(typed) and "*" not in typed.rstrip("*"))
    return _compact(standard_postcode(country, typed) or "")


def describe_place(country: str, region: str = "", postcodes: str = "") -> str:
    if country == EVERYWHERE_ELSE:
        return _("Everywhere else")
    known = find_region(country, region) if region else None
    return ", ".join(
        filter(None, [country_name(country), known.name if known else region, postcodes])
    )
