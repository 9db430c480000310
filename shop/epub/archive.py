"""The ZIP file that an EPUB is. Nothing in it is ever unpacked under its own name."""

import posixpath
import re
import unicodedata
import zipfile
import zlib
from contextlib import suppress
from typing import IO, NamedTuple
from urllib.parse import unquote

from django.utils.translation import gettext as _

from core.errors import Invalid
from core.text import tidy
from shop.catalogue.files import MAX_EBOOK_MEGABYTES
from shop.epub import limits, xhtml
from shop.epub.limits import MEGABYTE, Budget, past_limit
from shop.epub.xhtml import Element

CONTAINER = "META-INF/container.xml"
ENCRYPTION = "META-INF/encryption.xml"
FONT_OBFUSCATION = {"http://www.idpf.org/2008/embedding", "http://ns.adobe.com/pdf/enc#RC"}
FONTS = (".otf", ".ttf", ".woff", ".woff2")
ELSEWHERE = re.compile(r"\s*([a-zA-Z][a-zA-Z0-9+.-]*:|[/\\]{2})")
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError)


class Address(NamedTuple):
    path: str
    fragment: str = ""


class Archive:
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

    def locate(self, href: str, base: str = "") -> Address | None:
        """Where a link in the file `base` leads. None if that is outside the book."""
        if ELSEWHERE.match(href):
            return None
        written, _mark, fragment = href.strip().replace("\\", "/").partition("#")
        if not written:
            return Address(base, unquote(fragment))
        paths = [
            posixpath.normpath(posixpath.join("/", posixpath.dirname(base), name)).lstrip("/")
            for name in map(_composed, (unquote(written.partition("?")[0]), written))
        ]
        found = (p if p in self else self._caseless.get(p.casefold()) for p in paths)
        return Address(next(filter(None, found), tidy(paths[0])), unquote(fragment))

    def size(self, path: str) -> int:
        if path not in self:
            raise Invalid(_("%s is missing from the EPUB.") % path)
        return self._entries[path].file_size

    def read(self, path: str) -> bytes:
        size = self.size(path)
        try:
            with self._zip.open(self._entries[path]) as entry:
                return entry.read(size + 1)  # Bounded, since the stated size may be a lie.
        except DAMAGE as error:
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
        """Buyers download the whole file, so even the parts that are not imported must be sound."""
        for entry in self._zip.infolist():
            try:
                with self._zip.open(entry) as content:
                    while content.read(MEGABYTE):
                        pass
            except DAMAGE as error:
                message = _("%s is damaged, and cannot be unpacked.")
                raise Invalid(message % tidy(entry.filename)) from error

    def _refuse_drm(self) -> None:
        if ENCRYPTION not in self or not self.size(ENCRYPTION):
            return
        for locked in self.xml(ENCRYPTION).iter("EncryptedData"):
            method, file = locked.find("EncryptionMethod"), locked.find(".//CipherReference")
            is_obfuscated = method is not None and method.get("Algorithm") in FONT_OBFUSCATION
            is_font = file is not None and file.get("URI", "").lower().endswith(FONTS)
            if not (is_obfuscated or is_font):
                raise Invalid(_("This EPUB is encrypted with DRM. Import a copy without DRM."))


def _open(file: IO[bytes]) -> zipfile.ZipFile:
    size = file.seek(0, 2)
    if size > MAX_EBOOK_MEGABYTES * MEGABYTE:
        raise past_limit(MAX_EBOOK_MEGABYTES, "MB")
    file.seek(0)
    if file.read(2) != b"PK":
        raise Invalid(
            _("This is not an EPUB: it is not a ZIP file.") if size else _("It is empty.")
        )
    try:
        # Opening reads the whole list of entries, so its length is looked at first.
        end = zipfile._EndRecData(file)  # type: ignore[attr-defined]
        if end and end[zipfile._ECD_SIZE] > limits.ENTRIES * 1000:  # type: ignore[attr-defined]
            raise past_limit(limits.ENTRIES, _("files"))
        archive = zipfile.ZipFile(file)
    except DAMAGE as error:
        raise Invalid(_("This EPUB is damaged or incomplete: its ZIP index is broken.")) from error
    _check_entries(archive.infolist(), size)
    return archive


def _check_entries(entries: list[zipfile.ZipInfo], size: int) -> None:
    if len(entries) > limits.ENTRIES:
        raise past_limit(limits.ENTRIES, _("files"))
    unpacked = sum(entry.file_size for entry in entries)
    if unpacked > limits.UNPACKED_MEGABYTES * MEGABYTE:
        raise past_limit(limits.UNPACKED_MEGABYTES, _("MB when unpacked"))
    if unpacked > max(size * limits.EXPANSION, limits.EXPANSION_FROM_MEGABYTES * MEGABYTE):
        raise past_limit(limits.EXPANSION, _("times its own size when unpacked"))
    for entry in entries:
        if entry.flag_bits & 1:
            raise Invalid(_("This EPUB is encrypted with a password. Import a copy without one."))
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Invalid(_("%s is packed in a way that EPUB forbids.") % tidy(entry.filename))


def _spellings(entry: zipfile.ZipInfo) -> list[str]:
    name = entry.filename.replace("\\", "/")
    with suppress(UnicodeError):  # Many tools write UTF-8 and do not say so.
        return [_composed(name), _composed(name.encode("cp437").decode())]
    return [_composed(name)]


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)
