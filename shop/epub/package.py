"""An EPUB's structure: the ZIP archive, the package document and the table of contents."""

import posixpath
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, NamedTuple
from urllib.parse import unquote

from django.utils.translation import gettext as _

from core.errors import Invalid
from core.text import tidy
from shop.catalogue.services import MAX_EBOOK_MEGABYTES
from shop.epub import limits, xhtml
from shop.epub.limits import MEGABYTE, Budget, limit_exceeded
from shop.epub.remarks import Remarks
from shop.epub.xhtml import Element, label_of, semantic_types

CONTAINER = "META-INF/container.xml"
ENCRYPTION = "META-INF/encryption.xml"
FONT_OBFUSCATION = {"http://www.idpf.org/2008/embedding", "http://ns.adobe.com/pdf/enc#RC"}
FONT_SUFFIXES = (".otf", ".ttf", ".woff", ".woff2")
EXTERNAL_URL = re.compile(r"\s*([a-zA-Z][a-zA-Z0-9+.-]*:|[/\\]{2})")
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError)
PAGE_TYPES = {"application/xhtml+xml", "text/html", "application/xml", "text/x-oeb1-document"}
NCX_TYPE = "application/x-dtbncx+xml"


class Location(NamedTuple):
    path: str
    fragment: str = ""


class Archive:
    """The ZIP file. Entries are read into memory, and never unpacked under their own names."""

    def __init__(self, file: IO[bytes]) -> None:
        self._zip = _open(file)
        self._entries = {
            name: entry for entry in self._zip.infolist() for name in _spellings(entry)
        }
        # Books made on Windows or macOS often get a name's case wrong.
        self._caseless = {name.casefold(): name for name in self._entries}
        self._markup = Budget(limits.MARKUP_MEGABYTES, _("MB of text and markup"), MEGABYTE)
        self._tags = Budget(limits.TAGS, _("tags"))
        if CONTAINER not in self._zip.namelist():
            raise Invalid(_("This ZIP file is not an EPUB: it has no %s.") % CONTAINER)
        self._refuse_drm()

    def __contains__(self, path: str) -> bool:
        return path in self._entries

    def locate(self, href: str, base: str = "") -> Location | None:
        """Resolves a link in the file `base`. Returns None if it leads outside the book."""
        if EXTERNAL_URL.match(href):
            return None
        written, _mark, fragment = href.strip().replace("\\", "/").partition("#")
        if not written:
            return Location(base, unquote(fragment))
        paths = [
            posixpath.normpath(posixpath.join("/", posixpath.dirname(base), name)).lstrip("/")
            for name in map(_composed, (unquote(written.partition("?")[0]), written))
        ]
        found = (p if p in self else self._caseless.get(p.casefold()) for p in paths)
        return Location(next(filter(None, found), tidy(paths[0])), unquote(fragment))

    def size(self, path: str) -> int:
        if path not in self:
            raise Invalid(_("%s is missing from the EPUB.") % path)
        return self._entries[path].file_size

    def read(self, path: str) -> bytes:
        size = self.size(path)
        try:
            with self._zip.open(self._entries[path]) as entry:
                return entry.read(size + 1)  # The stated size may be false.
        except ZIP_ERRORS as error:
            raise Invalid(_("%s is damaged, and cannot be unpacked.") % path) from error

    def text(self, path: str) -> str:
        self._markup.spend(self.size(path))
        text = xhtml.decode(self.read(path), path)
        self._tags.spend(text.count("<"))
        return text

    def stylesheet(self, path: str) -> str:
        self._markup.spend(self.size(path))
        return self.read(path).decode("utf-8-sig", errors="replace")  # Its keywords are ASCII.

    def xml(self, path: str) -> Element:
        return xhtml.parse_xml(self.text(path), path)

    def verify(self) -> None:
        """Checks every entry, even those not imported, since buyers download the whole file."""
        for entry in self._zip.infolist():
            try:
                with self._zip.open(entry) as content:
                    while content.read(MEGABYTE):
                        pass
            except ZIP_ERRORS as error:
                message = _("%s is damaged, and cannot be unpacked.")
                raise Invalid(message % tidy(entry.filename)) from error

    def _refuse_drm(self) -> None:
        if ENCRYPTION not in self or not self.size(ENCRYPTION):
            return
        for locked in self.xml(ENCRYPTION).iter("EncryptedData"):
            method, file = locked.find("EncryptionMethod"), locked.find(".//CipherReference")
            is_obfuscated = method is not None and method.get("Algorithm") in FONT_OBFUSCATION
            is_font = file is not None and file.get("URI", "").lower().endswith(FONT_SUFFIXES)
            if not (is_obfuscated or is_font):
                raise Invalid(_("This EPUB is encrypted with DRM. Import a copy without DRM."))


def _open(file: IO[bytes]) -> zipfile.ZipFile:
    size = file.seek(0, 2)
    if size > MAX_EBOOK_MEGABYTES * MEGABYTE:
        raise limit_exceeded(MAX_EBOOK_MEGABYTES, "MB")
    file.seek(0)
    if file.read(2) != b"PK":
        raise Invalid(
            _("This is not an EPUB: it is not a ZIP file.") if size else _("It is empty.")
        )
    try:
        # ZipFile reads the whole list of entries into memory, so check its size first.
        end = zipfile._EndRecData(file)  # type: ignore[attr-defined]
        if end and end[zipfile._ECD_SIZE] > limits.ENTRIES * 1000:  # type: ignore[attr-defined]
            raise limit_exceeded(limits.ENTRIES, _("files"))
        archive = zipfile.ZipFile(file)
    except ZIP_ERRORS as error:
        raise Invalid(_("This EPUB is damaged or incomplete: its ZIP index is broken.")) from error
    _check_entries(archive.infolist(), size)
    return archive


def _check_entries(entries: list[zipfile.ZipInfo], size: int) -> None:
    if len(entries) > limits.ENTRIES:
        raise limit_exceeded(limits.ENTRIES, _("files"))
    unpacked = sum(entry.file_size for entry in entries)
    if unpacked > limits.UNPACKED_MEGABYTES * MEGABYTE:
        raise limit_exceeded(limits.UNPACKED_MEGABYTES, _("MB when unpacked"))
    if unpacked > max(size * limits.EXPANSION, limits.EXPANSION_FROM_MEGABYTES * MEGABYTE):
        raise limit_exceeded(limits.EXPANSION, _("times its own size when unpacked"))
    for entry in entries:
        if entry.flag_bits & 1:
            raise Invalid(_("This EPUB is encrypted with a password. Import a copy without one."))
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Invalid(_("%s is packed in a way that EPUB forbids.") % tidy(entry.filename))


def _spellings(entry: zipfile.ZipInfo) -> list[str]:
    name = entry.filename.replace("\\", "/")
    with suppress(UnicodeError):  # Many tools write UTF-8 names without setting the flag.
        return [_composed(name), _composed(name.encode("cp437").decode())]
    return [_composed(name)]


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


@dataclass(frozen=True)
class Item:
    """A file in the manifest."""

    path: str
    media_type: str
    properties: frozenset[str]
    fallback: str

    @property
    def is_page(self) -> bool:
        return self.media_type in PAGE_TYPES or self.path.lower().endswith(
            (".xhtml", ".html", ".htm")
        )

    @property
    def is_picture(self) -> bool:
        return self.media_type.startswith("image/")


class Package:
    """The package document, which lists the files and the order in which they are read."""

    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        named = archive.xml(CONTAINER).find(".//rootfile[@full-path]")
        location = None if named is None else archive.locate(named.get("full-path", ""))
        if not location or not location.path:
            raise Invalid(_("%s names no package document.") % CONTAINER)
        self.path = location.path
        self.root = archive.xml(self.path)
        self.items: dict[str, Item] = {}
        for item in self.root.iterfind("manifest/item[@href]"):
            href = item.get("href", "")
            self.items[item.get("id", "")] = Item(
                (archive.locate(href, self.path) or Location(tidy(href))).path,
                item.get("media-type", "").strip().lower(),
                frozenset(item.get("properties", "").split()),
                item.get("fallback", ""),
            )

    def spine(self) -> dict[Item, bool]:
        """Maps each item, in reading order, to whether it is linear."""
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
        if first.media_type in ("image/jpeg", "image/png", "image/gif", "image/webp"):
            return first  # Its fallback is for devices that show no pictures.
        for item in (first, self.items.get(first.fallback)):
            if item and item.is_page:
                return item
        if first.is_picture:
            return first
        raise Invalid(_("The spine names %s, which is neither a page nor a picture.") % first.path)

    def with_property(self, property: str) -> Item | None:
        return next((item for item in self.items.values() if property in item.properties), None)

    def cover_picture(self) -> str | None:
        named = self.root.find(".//meta[@name='cover']")
        name = "" if named is None else named.get("content", "")
        # Some tools write the picture's path where its id belongs.
        places = [self.archive.locate(name, self.path), self.guide().get("cover")]
        paths = {place.path for place in places if place}
        by_path = (item for item in self.items.values() if item.path in paths)
        candidates = [self.with_property("cover-image"), self.items.get(name), *by_path]
        return next((item.path for item in candidates if item and item.is_picture), None)

    def guide(self) -> dict[str, Location]:
        """EPUB 2's landmarks, such as `cover` and `text`."""
        return {
            reference.get("type", ""): location
            for reference in self.root.iterfind("guide/reference")
            if (location := self.archive.locate(reference.get("href", ""), self.path))
        }


@dataclass(frozen=True, eq=False)
class TocEntry:
    title: str
    location: Location
    parent: "TocEntry | None"


def read_contents(package: Package, remarks: Remarks) -> list[TocEntry]:
    """Reads EPUB 3's navigation document, or else EPUB 2's NCX."""
    ncx = next((item for item in package.items.values() if item.media_type == NCX_TYPE), None)
    for item in filter(None, [package.with_property("nav"), ncx]):
        try:
            root = _parse_contents(package.archive.text(item.path), item.path)
        except limits.LimitExceeded:
            raise
        except Invalid as refusal:
            remarks.add(_("A table of contents could not be used"), str(refusal))
            continue
        lists = [nav for nav in root.iter("nav") if "toc" in semantic_types(nav)]
        for top in [*lists, *root.iter("navMap", "navmap", "nav")][:1]:
            if entries := list(_toc_entries(package, item.path, top, None)):
                return entries
    return []


def _parse_contents(text: str, path: str) -> Element:
    try:
        return xhtml.parse_xml(text, path)
    except xhtml.IllFormed:
        return xhtml.parse_html(text, path)


def _toc_entries(
    package: Package, path: str, under: Element, parent: TocEntry | None
) -> Iterator[TocEntry]:
    for element in under:
        entry = None
        if (link := _toc_link(element)) and (location := package.archive.locate(link[1], path)):
            yield (entry := TocEntry(link[0], location, parent))
        yield from _toc_entries(package, path, element, entry or parent)


def _toc_link(element: Element) -> tuple[str, str] | None:
    """Returns the title and href, if the element is an entry."""
    if element.tag == "li":
        for link in [*element.iterfind("a[@href]"), *element.iterfind("*/a[@href]")][:1]:
            return label_of(link), link.get("href", "")
    elif element.tag.lower() == "navpoint":
        label = next(element.iterchildren("navLabel", "navlabel"), None)
        for content in element.iterfind("content[@src]"):
            return "" if label is None else label_of(label), content.get("src", "")
    return None
