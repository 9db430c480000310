"""The table of contents, from EPUB 3's navigation document or else EPUB 2's NCX."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.utils.translation import gettext as _

from core.errors import Invalid
from shop.epub import limits, xhtml
from shop.epub.archive import Address
from shop.epub.package import Package
from shop.epub.remarks import Remarks
from shop.epub.trees import kinds_of, label_of
from shop.epub.xhtml import Element

NCX = "application/x-dtbncx+xml"


@dataclass(frozen=True, eq=False)
class Entry:
    title: str
    address: Address
    parent: "Entry | None"


def read_contents(package: Package, remarks: Remarks) -> list[Entry]:
    ncx = next((item for item in package.items.values() if item.media_type == NCX), None)
    for item in filter(None, [package.having("nav"), ncx]):
        try:
            root = _parse(package.archive.text(item.path), item.path)
        except limits.PastLimit:
            raise
        except Invalid as refusal:
            remarks.add(_("A table of contents could not be used"), str(refusal))
            continue
        lists = [nav for nav in root.iter("nav") if "toc" in kinds_of(nav)]
        for top in [*lists, *root.iter("navMap", "navmap", "nav")][:1]:
            if entries := list(_entries(package, item.path, top, None)):
                return entries
    return []


def _parse(text: str, path: str) -> Element:
    try:
        return xhtml.parse_xml(text, path)
    except xhtml.IllFormed:
        return xhtml.parse_html(text, path)


def _entries(package: Package, path: str, under: Element, parent: Entry | None) -> Iterator[Entry]:
    for element in under:
        entry = None
        if (link := _link(element)) and (address := package.archive.locate(link[1], path)):
            yield (entry := Entry(link[0], address, parent))
        yield from _entries(package, path, element, entry or parent)


def _link(element: Element) -> tuple[str, str] | None:
    """An entry's title and href."""
    if element.tag == "li":
        for link in [*element.iterfind("a[@href]"), *element.iterfind("*/a[@href]")][:1]:
            return label_of(link), link.get("href", "")
    elif element.tag.lower() == "navpoint":
        label = next(element.iterchildren("navLabel", "navlabel"), None)
        for content in element.iterfind("content[@src]"):
            return "" if label is None else label_of(label), content.get("src", "")
    return None
