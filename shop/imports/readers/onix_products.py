"""Turns one ONIX product into the cells of a row. What a record does not say is left out."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from core.errors import Invalid
from core.text import caseless
from shop.catalogue.isbn import read_isbn
from shop.catalogue.models import Condition, EditionFormat
from shop.catalogue.names import with_role
from shop.imports.readers import onix_codes as codes
from shop.imports.readers.base import Cells, unambiguous
from shop.storefront.models import Storefront

BLOCKS = ("descriptivedetail", "collateraldetail", "publishingdetail", "relatedmaterial")
MAX_TAGS = 20
UNITS = {"gr": "g", "kg": "kg", "lb": "lb", "oz": "oz"}


class Composite(dict[str, list[Any]]):
    """The texts or composites within an element, by their name."""

    def text(self, name: str) -> str:
        value = self[name][0] if name in self else ""
        return value if isinstance(value, str) else ""

    def texts(self, name: str) -> list[str]:
        return [value for value in self.get(name, ()) if isinstance(value, str)]

    def all(self, name: str) -> list["Composite"]:
        return [value for value in self.get(name, ()) if not isinstance(value, str)]

    def having(self, name: str, key: str, *values: str) -> "Composite":
        """The first one whose `key` is the first of `values` that any has, or an empty one."""
        if name in self:
            each = self.all(name)
            for value in values:
                for found in each:
                    if found.text(key) == value:
                        return found
        return EMPTY


EMPTY = Composite()


@dataclass
class ProductReader:
    shop: Storefront
    today: date
    header: Composite = field(default_factory=Composite)

    def read(self, product: Composite) -> tuple[Cells, list[str], list[str]]:
        """Returns the cells, notes, and the ISBNs and ids of its work. `Invalid` skips it."""
        # Without its blocks, a product of 3.0 is laid out nearly as one of 2.1.
        for block in [block for name in BLOCKS for block in product.all(name)]:
            product |= block
        for supply in product.all("productsupply"):
            for detail in supply.all("supplydetail"):
                for price in detail.all("price"):  # It holds in its market, unless it says where.
                    price.setdefault("territory", _first(supply, "market").all("territory"))
                product.setdefault("supplydetail", []).append(detail)
            market = _first(supply, "marketpublishingdetail")
            product.setdefault("marketdate", []).extend(market.all("marketdate"))
        notice, today = product.text("notificationtype"), f"{self.today:%Y%m%d}"
        if notice in codes.TESTS:
            raise Invalid(_("It is a test record."))
        if not (isbn := _isbn(product)):
            raise Invalid(_("It has no valid ISBN."))
        cells, notes = {"isbn": isbn, "condition": Condition.NEW.value}, list[str]()
        is_cancelled = product.text("publishingstatus") in codes.NOT_TO_BE_SOLD or any(
            supply.text("productavailability") == "01" or supply.text("availabilitycode") == "AB"
            for supply in product.all("supplydetail")
        )
        if notice == codes.DELETE or is_cancelled:
            reason = _("The feed has deleted, cancelled or withdrawn it.")
            return cells | {"withdrawn": reason, "if_new": reason}, [], []
        if (day := _day(product, "09") or product.text("announcementdate"))[:8] > today:
            raise Invalid(_("It may not be announced before %s.") % _dashed(day))
        cells |= _descriptive(product) | self._dates(product, today, notes)
        cells |= {"description": _description(product), "cover_url": _cover(product)}
        cells["price"] = self._price(product, today)
        if not cells["price"] and (notice != codes.PARTIAL or "supplydetail" in product):
            notes.append(_("It has no retail price in %s.") % self.shop.currency)
        related = _related(product, cells["title"])
        return {name: cell for name, cell in cells.items() if cell}, notes, related

    @staticmethod
    def _dates(product: Composite, today: str, notes: list[str]) -> Cells:
        day = _day(product, "01") or product.text("publicationdate")
        in_market = product.having("marketdate", "marketdaterole", "02")
        embargoes = [_day(product, "02"), in_market.text("date")]
        for supply in product.all("supplydetail"):
            embargo = supply.having("supplydate", "supplydaterole", "02")
            embargoes += [supply.text("onsaledate"), embargo.text("date")]
        year, release = day[:4], max([day[:8], *(e[:8] for e in embargoes if e[:8] > today)])
        if len(release) < 8 and release > today[: len(release)]:
            notes.append(
                _("It is due in %s. With a day, it can be pre-ordered.") % _dashed(release)
            )
        return {"year": year, "release_date": _dashed(release) if len(release) == 8 else ""}

    def _price(self, product: Composite, today: str) -> str:
        """The retail price in the shop's currency that fits the day, its country and its tax."""
        ranked: list[tuple[tuple[int, ...], int, str]] = []
        for supply in product.all("supplydetail"):
            for price in supply.all("price"):
                currency = price.text("currencycode") or self.header.text("defaultcurrencycode")
                kind = price.text("pricetype") or self.header.text("defaultpricetype") or "01"
                start, end = _period(price)
                is_retail = kind in codes.PRICES_WITH_TAX or kind in codes.PRICES_WITHOUT_TAX
                is_open = price.text("pricequalifier") in codes.OPEN_PRICES
                is_single = price.text("minimumorderquantity") in ("", "1")
                amount = price.text("priceamount")
                is_ours = currency == self.shop.currency and end >= today and amount.strip("0.,")
                # A condition makes it a rental's price, say.
                is_for_us = self._fit(price) >= 0 and "pricecondition" not in price
                if is_ours and is_for_us and is_retail and is_open and is_single:
                    has_other_tax = (kind in codes.PRICES_WITH_TAX) != self.shop.prices_include_tax
                    rank = start > today, -self._fit(price), has_other_tax
                    ranked.append((rank, len(ranked), amount))
        return unambiguous(min(ranked)[2]) if ranked else ""

    def _fit(self, price: Composite) -> int:
        """1 if it names the shop's country, -1 if it rules that out, and else 0."""
        territory = _first(price, "territory")
        named = [*territory.text("countriesincluded").split(), *price.texts("countrycode")]
        if not self.shop.country:
            return 0
        if self.shop.country in named:
            return 1
        return (
            -1 if named or self.shop.country in territory.text("countriesexcluded").split() else 0
        )


def _first(composite: Composite, name: str, default: Composite = EMPTY) -> Composite:
    return next(iter(composite.all(name)), default)


def _isbn(product: Composite) -> str:
    listed = [product.having("productidentifier", "productidtype", t) for t in codes.ISBN_TYPES]
    for text in (*(each.text("idvalue") for each in listed), *map(product.text, ("ean13", "isbn"))):
        if text:
            with suppress(Invalid):
                return read_isbn(text, restore_zeros=False)
    return ""


def _related(product: Composite, title: str) -> list[str]:
    others = product.all("relatedproduct")
    names = [
        _isbn(o) for o in others if codes.SAME_WORK.intersection(o.texts("productrelationcode"))
    ]
    for work in (product, product.having("relatedwork", "workrelationcode", "01")):
        for each in work.all("workidentifier"):
            # Two publishers may give the same id, so the title is part of it.
            if value := each.text("idvalue"):
                names.append(f"work {value[:50]} {caseless(title.partition(':')[0])[:100]}")
    return [name for name in names if name]


def _day(product: Composite, role: str) -> str:
    return (
        product.having("publishingdate", "publishingdaterole", role).text("date").replace("-", "")
    )


def _dashed(day: str) -> str:
    return "-".join(filter(None, [day[:4], day[4:6], day[6:8]]))


def _period(price: Composite) -> tuple[str, str]:
    start, end, both = (
        price.having("pricedate", "pricedaterole", role).text("date") for role in ("14", "15", "24")
    )
    start = start or both[:8] or price.text("priceeffectivefrom")
    return start[:8], (end or both[8:] or price.text("priceeffectiveuntil") or "99999999")[:8]


def _descriptive(product: Composite) -> Cells:
    title = product.having("titledetail", "titletype", "01", "00")
    own = (
        title.having("titleelement", "titleelementlevel", "01")
        or product.having("title", "titletype", "01", "00")
        or _first(title, "titleelement", product)
    )
    weight = product.having("measure", "measuretype", "08")
    unit = UNITS.get(weight.text("measureunitcode"))
    extent = product.having("extent", "extenttype", "00", "11", "05", "07", "08", "06", "10")
    language = product.having("language", "languagerole", "01").text("languagecode")
    publisher = product.having("publisher", "publishingrole", "01", "") or product
    imprint = _first(product, "imprint", product)
    form = product.text("productform")
    format = form and codes.FORMS.get(form, codes.FORMS.get(form[0], EditionFormat.OTHER))
    return {
        "title": ": ".join(filter(None, [_full_title(title, own), own.text("subtitle")])),
        "authors": "".join(f"{name};" for name in _contributors(product)),
        "tags": "".join(f"{tag};" for tag in list(dict.fromkeys(_subjects(product)))[:MAX_TAGS]),
        "format": str(format),
        "note": _("Audio") if form.startswith("A") else "",
        "weight": f"{unambiguous(weight.text('measurement'))} {unit}" if unit else "",
        "pages": (extent.text("extentunit") in ("", "03") and extent.text("extentvalue"))
        or product.text("numberofpages"),
        "language": language or product.text("languageoftext"),
        "publisher": publisher.text("publishername") or imprint.text("imprintname"),
        **_series(product, title),
    }


def _full_title(detail: Composite, own: Composite) -> str:
    """A volume may have only its number, under the title of its set."""
    title = _title(own) or _title(detail.having("titleelement", "titleelementlevel", "02"))
    part = own.text("partnumber")
    is_named = not (title and part) or _number(part) in re.findall(r"[\w.]+", title)
    return title if is_named else f"{title}, {part}"


def _title(element: Composite) -> str:
    prefix, rest = element.text("titleprefix"), element.text("titlewithoutprefix")
    whole = element.text("titletext") or element.text("distinctivetitle")
    joined = prefix + rest if prefix.endswith(("'", "’", "-")) else f"{prefix} {rest}".strip()
    return joined if rest and (prefix or not whole) else whole


def _series(product: Composite, title: Composite) -> Cells:
    collection = product.having("collection", "collectiontype", "10", "20", "00", "11")
    for detail in (collection.having("titledetail", "titletype", "01", "00"), title):
        if name := _title(detail.having("titleelement", "titleelementlevel", "02")):
            numbers = [each.text("partnumber") for each in detail.all("titleelement")]
            numbers += [
                s.text("collectionsequencenumber") for s in collection.all("collectionsequence")
            ]
            return {"series": name, "series_position": _number(next(filter(None, numbers), ""))}
    series = _first(product, "series")
    name = series.text("titleofseries") or _title(_first(series, "title"))
    return {"series": name, "series_position": name and _number(series.text("numberwithinseries"))}


def _number(text: str) -> str:
    """From "3", "Volume 3" or "Band 3"."""
    return found[0] if (found := re.search(r"\d+(\.\d\d?)?", text)) else text


def _contributors(product: Composite) -> Iterator[str]:
    people = product.all("contributor")
    for person in sorted(people, key=lambda person: person.text("sequencenumber").zfill(9)):
        parts = ("namesbeforekey", "prefixtokey", "keynames", "namesafterkey", "suffixtokey")
        name = (
            person.text("personname")
            or " ".join(filter(None, map(person.text, parts)))
            or _uninverted(person.text("personnameinverted"))
            or person.text("corporatename")
        )
        roles = [
            codes.ROLES[code] for code in person.texts("contributorrole") if code in codes.ROLES
        ]
        if name and roles:
            yield with_role(name.replace(";", ","), roles[0])


def _uninverted(name: str) -> str:
    """From "King, Martin Luther, Jr."."""
    surname, _comma, rest = name.partition(", ")
    given, comma, suffix = rest.partition(", ")
    return f"{given} {surname}{comma}{suffix}".strip()


def _subjects(product: Composite) -> Iterator[str]:
    yield from _broad_subjects(codes.BISAC, product.text("basicmainsubject"))
    for subject in (*product.all("mainsubject"), *product.all("subject")):
        scheme, heading = (
            subject.text("subjectschemeidentifier"),
            subject.text("subjectheadingtext"),
        )
        if scheme in codes.SUBJECT_SCHEMES and heading:
            marks = ";" if ";" in heading else " / |," if scheme == "20" else " / "
            for tag in map(str.strip, re.split(marks, heading)):
                if 0 < len(tag) <= 50 and tag.lower() != "general":
                    yield tag.lower() if tag.isupper() else tag
        else:
            yield from _broad_subjects(scheme, subject.text("subjectcode"))


def _broad_subjects(scheme: str, code: str) -> list[str]:
    if scheme != codes.BISAC and scheme not in codes.THEMA_AND_BIC:
        return []
    known = codes.BISAC_SUBJECTS if scheme == codes.BISAC else codes.THEMA_SUBJECTS
    return [known[code[:end]] for end in range(1, min(len(code), 6) + 1) if code[:end] in known]


def _is_open(content: Composite) -> bool:
    """Some texts and pictures are for the trade or the press alone."""
    audiences = content.texts("contentaudience")
    start = content.having("contentdate", "contentdaterole", "14", "24").text("date")
    if start and start[:8] > f"{timezone.localdate():%Y%m%d}":
        return False
    return not audiences or not codes.OPEN_AUDIENCES.isdisjoint(audiences)


def _description(product: Composite) -> str:
    texts = Composite(text=list(filter(_is_open, product.all("textcontent"))))
    found = texts.having("text", "texttype", "03", "02", "05") or product.having(
        "othertext", "texttypecode", "03", "01", "02", "18", "17"
    )
    return found.text("text") or product.text("maindescription") or product.text("annotation")


def _cover(product: Composite) -> str:
    for resource in filter(_is_open, product.all("supportingresource")):
        if resource.text("resourcecontenttype") == "01":
            return next((each.text("resourcelink") for each in resource.all("resourceversion")), "")
    media = product.having("mediafile", "mediafiletypecode", "04", "06", "07")
    return media.text("mediafilelink") or product.text("coverimagelink")
