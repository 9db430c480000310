"""Postal addresses, as each country wants them filled in and written."""

import re
from dataclasses import dataclass
from typing import Self

from django.utils.translation import gettext as _

from core.text import tidy
from shop.storefront.countries import country_name, is_country
from shop.storefront.places import Place, postal_rules, standard_postcode

# Our fields, as i18naddress names them.
LIBRARY_FIELDS = {
    "street": "street_address",
    "city": "city",
    "region": "country_area",
    "postcode": "postal_code",
    "country": "country_code",
}


@dataclass(frozen=True)
class Address:
    street: str
    city: str
    region: str
    postcode: str
    country: str

    @classmethod
    def from_input(cls, *, street: str, **parts: str) -> Self:
        street = "\n".join(filter(None, map(tidy, street.splitlines())))
        parts = {name: tidy(text) for name, text in parts.items()}
        if is_country(parts["country"]):
            typed = parts["postcode"]
            parts["postcode"] = standard_postcode(parts["country"], typed) or typed
        return cls(street=street, **parts)

    @property
    def place(self) -> Place:
        return Place.of(self.country, self.region, self.postcode)

    def problems(self) -> dict[str, str]:
        """What is wrong, by field. Only the parts that the country's post needs are required."""
        rules = postal_rules(self.country)
        found = {
            field: _("An address in %(country)s needs this.") % {"country": self.country_name}
            for field, theirs in LIBRARY_FIELDS.items()
            if theirs in rules.required_fields and not getattr(self, field)
        }
        if standard_postcode(self.country, self.postcode) is None:
            found["postcode"] = _("A postcode in %(country)s looks like %(example)s.") % {
                "country": self.country_name,
                "example": next(iter(rules.postal_code_examples), "12345"),
            }
        return found

    @property
    def country_name(self) -> str:
        return country_name(self.country)

    def lines(self, name: str) -> list[str]:
        rules = postal_rules(self.country)
        is_latin = not re.search(r"[^\x00-\u024f\u1e00-\u206f]", self.street + self.city)
        layout = rules.address_latin_format if is_latin else rules.address_format
        parts = {
            "N": name,
            "A": self.street,
            "C": self.city,
            "S": self.region,
            "Z": self.postcode.upper(),
        }
        # What the buyer typed is kept, even where the country's layout has no place for it.
        layout += "".join(f"%n%{code}" for code in parts if f"%{code}" not in layout)
        text = re.sub(r"%(\w)", lambda found: {"n": "\n", **parts}.get(found[1], ""), layout)
        lines = [" ".join(line.split()).strip(" ,-") for line in text.splitlines()]
        return [*filter(None, lines), self.country_name]
