"""Imports tax rates from a table in WooCommerce's layout.

There, one row of each priority applies at a place, and they add up. Here one row applies, so each
place in the file gets the sum.
"""

from collections.abc import Iterable, Mapping
from decimal import Decimal, InvalidOperation
from itertools import chain, combinations, product
from typing import NamedTuple

from django.utils.translation import gettext as _

from core.batches import grouped
from core.db import atomic_write
from core.errors import Invalid
from core.tables.reader import Row, Table
from core.text import caseless
from shop.storefront.countries import is_country
from shop.storefront.models import Storefront
from shop.storefront.places import (
    EVERYWHERE_ELSE,
    RANGE,
    Place,
    clean_postcodes,
    clean_region,
    describe_place,
)
from shop.tax.models import TaxRate

COLUMNS = {
    "country": ["countrycode", "country"],
    "region": ["statecode", "state", "region"],
    "postcodes": ["postcodezip", "zippostcode", "postcode", "postcodes", "zip"],
    "city": ["city", "cities"],
    "rate": ["rate", "taxrate"],
    "priority": ["priority"],
    "compound": ["compound"],
    "shipping": ["shipping"],
    "tax_class": ["taxclass", "class"],
}
STANDARD = "standard"
MAX_ROWS = 100_000
MAX_PATTERNS = 500  # Rows with * or a range. Every place is compared with each.
PROBLEMS_LISTED = 5
PLACES = Decimal("0.0001")


class Area(NamedTuple):
    country: str
    region: str
    postcodes: str  # One pattern at most.


class Rule(NamedTuple):
    area: Area
    percent: Decimal
    tax_class: str = ""
    priority: int = 1
    is_compound: bool = False
    on_shipping: bool = True


class Change(NamedTuple):
    old: TaxRate | None
    new: TaxRate


def read_rules(table: Table) -> list[Rule]:
    """Refuses the whole file for a bad row, since a rate that is left out means a wrong tax."""
    if not {"country", "rate"} <= table.headings.keys():
        raise Invalid(_("The file needs the columns “Country code” and “Rate %”."))
    rules: dict[object, tuple[int, Rule]] = {}
    problems = []
    for row in table:
        try:
            for rule in _rules_in(row):
                line, first = rules.setdefault(
                    (rule.area, rule.tax_class, rule.priority), (row.line, rule)
                )
                if first != rule:
                    raise Invalid(
                        _("Line %d gives this place another rate of the same priority.") % line
                    )
        except Invalid as problem:
            problems.append(
                _("Line %(line)d: %(problem)s") % {"line": row.line, "problem": problem}
            )
        if len(rules) > MAX_ROWS:
            raise Invalid(_("A file may hold at most %s rates.") % f"{MAX_ROWS:,}")
        if len(problems) == PROBLEMS_LISTED:
            break
    if problems or not rules:
        raise Invalid(" ".join(problems) or _("The file holds no rates."))
    found = [rule for _line, rule in rules.values()]
    if sum(_is_pattern(rule.area) for rule in found) > MAX_PATTERNS:
        raise Invalid(_("At most %d postcodes may have a * or be a range.") % MAX_PATTERNS)
    return found


def _rules_in(row: Row) -> list[Rule]:
    if row.problem:
        raise Invalid(row.problem)
    cell = dict.fromkeys(COLUMNS, "") | {name: text.strip() for name, text in row.cells.items()}
    for name in ("priority", "compound", "shipping"):  # As a spreadsheet may write them.
        cell[name] = cell[name].removesuffix(".0")
    country = cell["country"].upper() or EVERYWHERE_ELSE
    if country != EVERYWHERE_ELSE and not is_country(country):
        raise Invalid(_("“%s” is no country’s two-letter code.") % cell["country"][:40])
    region = clean_region(country, cell["region"][:100])
    postcodes = clean_postcodes(country, cell["postcodes"])
    if cell["city"].strip("*") and not postcodes:
        raise Invalid(_("Rates cannot go by city. Give its postcodes."))
    if not (priority := cell["priority"] or "1").isdecimal() or len(priority) > 9:
        raise Invalid(_("A priority is a whole number."))
    terms = (
        _percent(cell["rate"]),
        caseless(cell["tax_class"][:100]) or STANDARD,
        int(priority),
        _is_ticked(cell["compound"] or "0"),
        _is_ticked(cell["shipping"] or "1"),
    )
    return [Rule(Area(country, region, each), *terms) for each in postcodes.split("; ")]


def _percent(text: str) -> Decimal:
    try:
        if 0 <= (percent := Decimal(text.rstrip("% ").replace(",", "."))) <= 100:
            return percent
    except InvalidOperation:
        pass
    raise Invalid(_("“%s” is no rate from 0 to 100.") % text[:40])


def _is_ticked(text: str) -> bool:
    if text.lower() not in ("0", "1", "no", "yes", "false", "true"):
        raise Invalid(_("Write 1 or 0, not “%s”.") % text[:40])
    return text.lower() in ("1", "yes", "true")


def _is_pattern(area: Area) -> bool:
    return "*" in area.postcodes or RANGE in area.postcodes or ";" in area.postcodes


class _Rules:
    """Finds the rules that cover the whole of an area, the most specific first."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._by_postcode = grouped(
            ((rule.area.country, "" if _is_pattern(rule.area) else rule.area.postcodes), rule)
            for rule in rules
        )

    def covering(self, area: Area) -> list[Rule]:
        keys = {(area.country, area.postcodes), (area.country, ""), (EVERYWHERE_ELSE, "")}
        ends = [_place(area, end) for end in area.postcodes.split(RANGE)]
        fitting = []
        for rule in (rule for key in keys for rule in self._by_postcode.get(key, [])):
            fits = [place.closeness(rule.area.region, rule.area.postcodes) for place in ends]
            if rule.area == area or all(fits):
                fitting.append(
                    ((rule.area == area, fits[0], rule.area.country == area.country), rule)
                )
        return [rule for _fit, rule in sorted(fitting, key=lambda each: each[0], reverse=True)]


def _place(area: Area, postcode: str) -> Place:
    if area.country == EVERYWHERE_ELSE:
        return Place(area.country)
    return Place(area.country, area.region or Place.of(area.country, "", postcode).region, postcode)


def _check_overlaps(rules: list[Rule], known: _Rules) -> None:
    """A sum is for a whole area, so of two that add up, one must lie wholly within the other."""
    patterns = [rule for rule in rules if _is_pattern(rule.area)]
    regional = [rule for rule in rules if rule.area.region and not rule.area.postcodes]
    unplaced = [
        rule for rule in rules if regional and rule.area.postcodes and not _region_of(rule.area)
    ]
    meeting = (pair for pair in combinations(patterns, 2) if _meet(*(rule.area for rule in pair)))
    for one, other in chain(meeting, product(unplaced, regional)):
        is_alike = (one.area.country, one.tax_class) == (other.area.country, other.tax_class)
        if not is_alike or one.priority == other.priority:
            continue
        if one not in known.covering(other.area) and other not in known.covering(one.area):
            text = _(
                "The rates for %(one)s and %(other)s may add up in only a part of each. "
                "Give the state with each postcode, and divide the postcodes where they overlap."
            )
            raise Invalid(
                text % {"one": describe_place(*one.area), "other": describe_place(*other.area)}
            )


def _region_of(area: Area) -> str:
    regions = {_place(area, end).region for end in area.postcodes.split(RANGE)}
    return regions.pop() if len(regions) == 1 else ""


def _meet(one: Area, other: Area) -> bool:
    ends = [area.postcodes.rstrip("*").split(RANGE) for area in (one, other)]
    return max(each[0] for each in ends) <= min(each[-1] + "~" for each in ends)


def _sum(rules: Iterable[Rule]) -> Decimal:
    total = Decimal(0)
    for rule in sorted(rules, key=lambda rule: (rule.is_compound, rule.priority)):
        total += rule.percent * (1 + total / 100 * rule.is_compound)
    if total > 100:
        raise Invalid(_("At some place, the rates add up to more than 100%."))
    return total.quantize(PLACES)


def plan_changes(rules: list[Rule], classes: Mapping[str, str]) -> list[Change]:
    """`classes` gives the tax class for each of `TaxRate.PERCENTS`, or "" to leave it alone."""
    stored = {Area(r.country, r.region, r.postcodes): r for r in TaxRate.objects.order_by("pk")}
    wanted = [rule for rule in rules if rule.tax_class in classes.values()]
    in_file, in_shop = _Rules(wanted), _Rules(Rule(area, Decimal(0)) for area in stored)
    _check_overlaps(wanted, in_file)
    changes = []
    for area in dict.fromkeys(rule.area for rule in wanted):
        covering, old = in_file.covering(area), stored.get(area)
        before = next((stored[rule.area] for rule in in_shop.covering(area)), None)
        new = TaxRate(pk=old.pk if old else None, **area._asdict())
        for field in TaxRate.PERCENTS:
            applying = {r.priority: r for r in covering[::-1] if r.tax_class == classes[field]}
            percent = _sum(
                r for r in applying.values() if r.on_shipping or field != "shipping_percent"
            )
            setattr(
                new, field, before.effective(field) if before and not classes[field] else percent
            )
        if not old or any(old.effective(each) != new.effective(each) for each in TaxRate.PERCENTS):
            changes.append(Change(old, new))
    return changes


@atomic_write
def import_rates(rules: list[Rule], classes: Mapping[str, str]) -> int:
    """Rates for places that are not in the file stay. Returns how many were added or changed."""
    Storefront.locked()
    changes = plan_changes(rules, classes)
    TaxRate.objects.bulk_create([new for old, new in changes if not old], batch_size=1000)
    TaxRate.objects.bulk_update(
        [new for old, new in changes if old], TaxRate.PERCENTS, batch_size=200
    )
    return len(changes)
