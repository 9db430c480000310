"""The package document: which files an EPUB has, and the order in which they are read."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from core.errors import Invalid
from core.text import tidy
from shop.epub.archive import CONTAINER, Address, Archive

PAGES = {"application/xhtml+xml", "text/html", "application/xml", "text/x-oeb1-document"}


@dataclass(frozen=True)
class Item:
    path: str
    media_type: str
    properties: frozenset[str]
    fallback: str

    @property
    def is_page(self) -> bool:
        return self.media_type in PAGES or self.path.lower().endswith((".xhtml", ".html", ".htm"))

    @property
    def is_picture(self) -> bool:
        return self.media_type.startswith("image/")


class Package:
    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        named = archive.xml(CONTAINER).find(".//rootfile[@full-path]")
        address = None if named is None else archive.locate(named.get("full-path", ""))
        if not address or not address.path:
            raise Invalid(_("%s names no package document.") % CONTAINER)
        self.path = address.path
        self.root = archive.xml(self.path)
        self.items: dict[str, Item] = {}
        for item in self.root.iterfind("manifest/item[@href]"):
            href = item.get("href", "")
            self.items[item.get("id", "")] = Item(
                (archive.locate(href, self.path) or Address(tidy(href))).path,
                item.get("media-type", "").strip().lower(),
                frozenset(item.get("properties", "").split()),
                item.get("fallback", ""),
            )

    def spine(self) -> dict[Item, bool]:
        """Each item in reading order, and whether it is linear."""
        spine: dict[Item, bool] = {}
        for reference in self.root.iterfind("spine/itemref"):
            item = self._readable(reference.get("idref", ""))
            if item.path not in self.archive:
                raise Invalid(_("The spine names %s, which is missing from the EPUB.") % item.path)
            spine.setdefault(item, reference.get("linear") != "no")
        if not spine:
            raise Invalid(_("The spine in %s is empty, so there is nothing to read.") % self.path)
        return spine

    def _readable(self, name: str) -> Item:
        if not (first := self.items.get(name)):
            raise Invalid(_("The spine names “%s”, which is missing from the manifest.") % name)
        for item in (first, self.items.get(first.fallback)):
            if item and item.is_page:
                return item
        if first.is_picture:
            return first
        raise Invalid(_("The spine names %s, which is neither a page nor a picture.") % first.path)

    def having(self, property: str) -> Item | None:
        return next((item for item in self.items.values() if property in item.properties), None)

    def cover_picture(self) -> str | None:
        named = self.root.find(".//meta[@name='cover']")
        name = "" if named is None else named.get("content", "")
        # Some tools write the picture's path where its id belongs.
        places = [self.archive.locate(name, self.path), self.guide().get("cover")]
        paths = {place.path for place in places if place}
        by_path = (item for item in self.items.values() if item.path in paths)
        candidates = [self.having("cover-image"), self.items.get(name), *by_path]
        return next((item.path for item in candidates if item and item.is_picture), None)

    def guide(self) -> dict[str, Address]:
        """EPUB 2's landmarks, such as `cover` and `text`."""
        return {
            reference.get("type", ""): address
            for reference in self.root.iterfind("guide/reference")
            if (address := self.archive.locate(reference.get("href", ""), self.path))
        }
