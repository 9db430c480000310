"""Splits a cell of authors into names. A comma may part two people, or the halves of one."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from django.utils.translation import gettext as _

from core.text import tidy
from shop.catalogue.models import Role
from shop.catalogue.names import MAX_NAMES, ROLES, split_role, with_role

if TYPE_CHECKING:
    from nameparser import ParsedName

MAY_BE_SEVERAL = re.compile(r"[,&/|，、(]| (and|AND|with|et) |\b[Bb]y |\btrans\. ")
# By the first letters of "translated by", "illustrations by", "trans.", "(eds.)" and the like.
BY_ROLE = {"tr": Role.TRANSLATOR, "il": Role.ILLUSTRATOR, "ed": Role.EDITOR}
ROLE_BY = re.compile(
    r"(?i)(?:^|[,;]? (?:and |with )?)"
    r"((?:translat(?:ed|ion)|illustrat(?:ed|ions)|edited|ed\.|trans\.|illus\.) by|trans\.(?= \w)) "
)
SHORT_ROLE = re.compile(r"(?:, | ?\()(eds?|trans|tr|illus|ill)(?:\.\)?|\))(?=$|[,;]| (?:&|and) )")
AND = re.compile(r",? (?:&|and|AND|with|et) ")
NOT_NAMES = r"(?i)^(written (and illustrated )?)?by |,? et al\.?$"
LIFE_DATES = re.compile(r"\d{3,4}\??[-–](\d{3,4})?\.?")
INITIALS = re.compile(r"(?:[^\W\d]\.[ -]?)+")
ORGANISATION = re.compile(
    r"(?i)\b(administration|association|cent(er|re)|committee|company|council|department|inc|"
    r"institute|ltd|llc|ministry|museum|organi[sz]ation|press|school|society|university)\b"
)


class Commas(Enum):
    PART_PEOPLE = auto()
    MAY_PART_PEOPLE = auto()
    FOLLOW_SURNAMES = auto()
    WITHIN_NAMES = auto()  # Something else parts the people.
    UNKNOWN = auto()


class BylineStyle(NamedTuple):
    """One cell can mislead, so its column decides."""

    separator: str = ";"
    commas: Commas = Commas.UNKNOWN


def find_style(cells: Sequence[str]) -> BylineStyle:
    if separator := obvious_separator(cells):
        return BylineStyle(separator, Commas.WITHIN_NAMES)
    slashed = [cell.split("/") for cell in cells if "/" in cell]
    if sum(all(map(_is_whole, parts)) for parts in slashed) > 0.7 * len(slashed) > 1:
        return BylineStyle("/", Commas.WITHIN_NAMES)
    seen = Counter(_evidence(tidy(cell)) for cell in cells)
    listed, inverted = seen["list"] + seen["natural"], seen["inverted"]
    if seen["list"] + seen["pair"] > max(1, inverted if listed > inverted / 2 else 2 * inverted):
        return BylineStyle(commas=Commas.PART_PEOPLE if listed else Commas.MAY_PART_PEOPLE)
    return BylineStyle(commas=Commas.FOLLOW_SURNAMES if inverted > listed else Commas.UNKNOWN)


def obvious_separator(cells: Sequence[str]) -> str | None:
    """A semicolon or bar, which no name contains, unless it is rare among commas or slashes."""
    others = sum("," in cell or "/" in cell for cell in cells)
    return next((m for m in ";|" if sum(m in cell for cell in cells) > others / 20), None)


def _evidence(cell: str) -> str:
    parts = _comma_parts(cell)
    if not all(map(_is_whole, parts)):
        return "inverted" if len(parts) > 1 else ""
    if len(parts) != 2:
        return "list" if len(parts) > 2 else "natural"
    return "inverted" if _is_inverted(*parts) else "pair"


def split_byline(cell: str, style: BylineStyle) -> tuple[str, str]:
    """The names with semicolons between them, and a remark if another reading is possible."""
    if cell.endswith(";") or not MAY_BE_SEVERAL.search(cell) or len(cell.split()) > 10 * MAX_NAMES:
        return cell, ""
    is_listed = style.separator in cell or ";" in cell
    names, is_sure = [], True
    spelt_out = SHORT_ROLE.sub(lambda short: f" ({BY_ROLE[short[1][:2]]})", cell)
    for piece in re.split(f"[;\n，、{style.separator}]", spelt_out):
        first, *credited = ROLE_BY.split(re.sub(NOT_NAMES, "", tidy(piece)))
        roles = [Role.AUTHOR, *(BY_ROLE[word[:2].lower()] for word in credited[::2])]
        for text, role in zip([first, *credited[1::2]], roles, strict=True):
            found, sure = _people(text, Commas.WITHIN_NAMES if is_listed else style.commas)
            names += [with_role(name, role) for name in found if name]
            is_sure &= sure
    if is_sure:
        return ";".join(names), ""
    remark = _(
        "The authors “%(cell)s” could be one or several, and were read as %(count)d. "
        "Put a semicolon after each name to be sure."
    )
    return ";".join(names), remark % {"cell": cell[:80], "count": len(names)}


def _people(text: str, commas: Commas) -> tuple[list[str], bool]:
    """The names in the text, and whether that reading is sure."""
    if ORGANISATION.search(text) and commas != Commas.PART_PEOPLE:
        return [text], not AND.search(text) and len(_comma_parts(text)) < 2
    groups = [_comma_parts(group) for group in AND.split(text)]
    if len(groups) > 1:
        has_short_name = any(len(parts) == 1 and not _is_whole(parts[0]) for parts in groups)
        if has_short_name or ORGANISATION.search(text):  # "Ann and Bo Lee", "Simon & Schuster"
            groups = [_comma_parts(text)]
            return _split_at_commas(groups[0], commas)[0], False
        if len(groups[-1]) == 1 and _is_whole(groups[0][0]):  # "Ann Lee, Bo Reed and Cy Ng"
            commas = Commas.PART_PEOPLE
    read = [_split_at_commas(parts, commas) for parts in groups]
    return [name for names, _sure in read for name in names], all(sure for _names, sure in read)


def _split_at_commas(parts: list[str], commas: Commas) -> tuple[list[str], bool]:
    if len(parts) < 2:
        return parts, True
    are_whole = all(map(_is_whole, parts))
    may_be_people = commas in (Commas.PART_PEOPLE, Commas.MAY_PART_PEOPLE)
    if len(parts) > 2:
        if are_whole or may_be_people:
            return parts, True
        if len(parts) % 2 == 0 and commas == Commas.FOLLOW_SURNAMES:
            return list(map(_turned, parts[::2], parts[1::2])), False
        return [", ".join(parts)], False
    if INITIALS.fullmatch(split_role(parts[1])[0]) or not any(map(_is_whole, parts)):
        return [_turned(*parts)], not may_be_people
    if may_be_people:
        return parts, commas == Commas.PART_PEOPLE and _is_whole(parts[1])
    if not are_whole:
        is_clear = not _is_whole(parts[0]) and _is_inverted(*parts)  # Unlike "Homer, Ann Lee".
        return [_turned(*parts)], commas != Commas.UNKNOWN or is_clear
    is_inverted = commas == Commas.FOLLOW_SURNAMES or _is_inverted(*parts)
    return [_turned(*parts) if is_inverted else ", ".join(parts)], commas == Commas.WITHIN_NAMES


def _comma_parts(text: str) -> list[str]:
    """A suffix or a role stays with its name. A library's dates of birth and death are dropped."""
    parts: list[str] = []
    for part in filter(None, map(str.strip, text.split(","))):
        if parts and part.lower() in ROLES:
            parts[-1] = with_role(parts[-1], part.lower())
        elif parts and (len(parts) > 1 or _is_whole(parts[0])) and _is_suffix(part):
            parts[-1] += f", {part}"
        elif not LIFE_DATES.fullmatch(part):
            parts.append(part)
    return parts


def _turned(surname: str, given: str) -> str:
    given, role = split_role(given)
    given, comma, suffix = given.partition(",")
    return with_role(f"{given} {surname}{comma}{suffix}", role)


def _is_whole(text: str) -> bool:
    # Chinese, Japanese and Korean names have no space in them.
    return " " in split_role(text)[0].strip() or max(text, default="") >= "\u3040"


@lru_cache(maxsize=4096)
def _is_suffix(part: str) -> bool:
    text = split_role(part)[0]
    if len(text) > 12 or (" " in text and "." not in text and text.istitle()):
        return False
    name = _parse(f"Ann Lee, {text}")
    return (name.suffix == text and not name.ambiguities) or text.lower() in ("inc.", "ltd.")


def _is_inverted(first: str, second: str) -> bool:
    """For two parts of several words: "Le Guin, Ursula Kroeber" or "Ortega Ruiz, Ana M."."""
    return bool(INITIALS.fullmatch(second.partition(",")[0].split()[-1])) or _is_particle(
        first.split()[0]
    )


@lru_cache(maxsize=4096)
def _is_particle(word: str) -> bool:
    return len(word) < 6 and bool(_parse(f"Ann {word} Lee").family_particles)


def _parse(name: str) -> "ParsedName":
    import nameparser  # It takes 0.2 s to load, which only an import should pay.

    return nameparser.parse(name)
