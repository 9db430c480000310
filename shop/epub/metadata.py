"""Reads an EPUB's metadata as the catalogue's fields."""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from babel import Locale, UnknownLocaleError
from django.utils.translation import gettext as _

from core.errors import Invalid
from core.text import tidy
from shop.catalogue.isbn import read_isbn
from shop.catalogue.names import MAX_NAMES, Names, read_name, read_tags
from shop.epub import xhtml
from shop.epub.remarks import Remarks
from shop.epub.xhtml import BLOCKS, Element, text_of

MAX_DESCRIPTION = 20_000


@dataclass(frozen=True)
class Metadata:
    identifier: str
    values: dict[str, Any]  # Columns of `Book`. What the file does not say is left out.
    authors: Names
    tags: Names
    series: Names
    publisher: Names

    @property
    def title(self) -> str:
        return str(self.values["title"])

    @property
    def language(self) -> str:
        return str(self.values.get("language", ""))

    @property
    def is_right_to_left(self) -> bool:
        """The language decides. Page direction cannot, since Japanese books turn leftwards too."""
        with suppress(ValueError, UnknownLocaleError):
            return Locale.parse(self.language.replace("-", "_")).text_direction == "rtl"
        return False


class _Fields:
    def __init__(self, package: Element) -> None:
        self._named: dict[str, list[Element]] = defaultdict(list)
        for element in package.iterfind("metadata//*"):
            name = element.get("property") or element.get("name") or element.tag.lower()
            self._named[element.get("refines", "") + name].append(element)

    def elements(self, name: str) -> list[Element]:
        return [element for element in self._named[name] if _value(element)]

    def all(self, name: str) -> list[str]:
        return [_value(element) for element in self.elements(name)]

    def first(self, name: str) -> str:
        return next(iter(self.all(name)), "")

    def refinements(self, element: Element, name: str) -> list[str]:
        """Reads a property of an element, from EPUB 2's attribute or EPUB 3's refinements."""
        attribute = element.get(name)
        return [attribute] if attribute else self.all(f"#{element.get('id')}{name}")[:10]


def read_metadata(package: Element, file_name: str, remarks: Remarks) -> Metadata:
    fields = _Fields(package)

    def names(read: Callable[[str], Names], written: list[str]) -> Names:
        found: Names = {}
        for each in written[:MAX_NAMES]:
            try:
                found |= read(each.replace(";", ",") if read is read_name else each)
            except Invalid as refusal:
                remarks.add(_("Details that were left out"), str(refusal))
        return dict(list(found.items())[:MAX_NAMES])

    series, position = _series(fields)
    values = {
        "title": (_title(fields) or tidy(file_name) or _("Untitled"))[:500],
        "language": fields.first("language")[:35],
        "isbn": _isbn(fields),
        "year": _year(fields),
        "description": _description(fields),
        "series_position": position,
    }
    unique = package.get("unique-identifier")
    identifiers = sorted(fields.elements("identifier"), key=lambda each: each.get("id") != unique)
    # Of a library heading such as "Time travel -- Fiction", the first part becomes the tag.
    subjects = [subject.split("--")[0] for subject in fields.all("subject")]
    return Metadata(
        identifier=_value(identifiers[0]) if identifiers else "",
        values={name: value for name, value in values.items() if value not in ("", None)},
        authors=names(read_name, _authors(fields)),
        tags=names(read_tags, fields.all("schema:genre") + subjects),
        series=names(read_name, [series]),
        publisher=names(read_name, [fields.first("publisher")]),
    )


def _value(element: Element) -> str:
    return tidy(element.get("content") or text_of(element))


def _title(fields: _Fields) -> str:
    titles = fields.elements("title")
    typed = {
        kind: _value(t) for t in reversed(titles) for kind in fields.refinements(t, "title-type")
    }
    main = typed.get("main") or fields.first("title")
    return f"{main}: {typed['subtitle']}" if typed.get("subtitle", main) != main else main


def _authors(fields: _Fields) -> list[str]:
    creators = fields.elements("creator")
    writers = [each for each in creators if "aut" in (fields.refinements(each, "role") or ["aut"])]
    return [name for each in writers or creators for name in _value(each).split(";")]


def _isbn(fields: _Fields) -> str:
    for element in fields.elements("identifier"):
        text = _value(element).lower().removeprefix("urn:")
        # One ten-digit number in eleven passes the check by chance.
        if "isbn" in text + element.get("scheme", "").lower() or text.startswith(("978", "979")):
            with suppress(Invalid):
                return read_isbn(text[:40], restore_zeros=False)
    return ""


def _year(fields: _Fields) -> int | None:
    for date in fields.elements("date"):
        year = re.match("[12][0-9]{3}", _value(date))  # Calibre writes 0101 for no date.
        if year and "publication" in date.get("event", "publication"):
            return int(year[0])
    return None


def _series(fields: _Fields) -> tuple[str, Decimal | None]:
    name, number = fields.first("calibre:series"), fields.first("calibre:series_index")
    for collection in fields.elements("belongs-to-collection"):
        if fields.refinements(collection, "collection-type") in ([], ["series"]):
            name, number = (
                _value(collection),
                "".join(fields.refinements(collection, "group-position")),
            )
            break
    is_number = name and re.fullmatch(r"[0-9]{1,5}(\.[0-9]{1,2}0*)?", number)
    return name, Decimal(number) if is_number else None


def _description(fields: _Fields) -> str:
    """Converts the description, which is usually escaped HTML, to plain paragraphs."""
    found = fields.elements("description")
    if not found:
        return ""
    root = found[0]
    text = text_of(root).strip()[:MAX_DESCRIPTION]
    if re.search(r"</\w+>|<br", text):
        root = xhtml.parse_html(f"<div>{text}", "dc:description")
    elif not len(root):
        return "\n".join(map(tidy, text.splitlines()))
    for element in root.iterdescendants():
        if element.tag in ("script", "style"):
            element.text = None
        elif element.tag in BLOCKS or element.tag == "br":
            element.tail = f"\u2029{element.tail or ''}"
    paragraphs = map(tidy, text_of(root)[:MAX_DESCRIPTION].split("\u2029"))
    return "\n\n".join(filter(None, paragraphs))
