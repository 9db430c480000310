"""Builds an EPUB 3 from a book's published chapters, holding one chapter in memory at a time."""

import html
import logging
import re
import shutil
import uuid
from collections.abc import Callable, Iterator
from datetime import UTC
from functools import partial
from typing import IO, Any, NamedTuple
from urllib.parse import unquote, urljoin
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.core.files.storage import default_storage
from django.template.loader import render_to_string
from django.utils.safestring import mark_safe
from django.utils.translation import gettext as _
from PIL import Image
from selectolax.lexbor import LexborNode

from core.errors import Conflict
from core.http import absolute_url
from core.images import Picture
from core.markup import body_of
from shop.chapters.models import Chapter, Illustration, Manuscript
from shop.chapters.paragraphs import NUMBER_ATTRIBUTE, opens_with_heading

logger = logging.getLogger(__name__)

FOLDER = "EPUB"
INNER_LINK = re.compile(r"(?:\.\./(?P<number>[0-9]{1,9})/)?(?:#(?P<id>.*))?")
ID = re.compile(r' id="([^"]*)"')
VERTICAL = re.compile(r'<div[^>]* class="vertical"')
# Every e-reader shows these formats. Any other picture is converted.
SUFFIXES = {"image/jpeg": "jpg", "image/png": "png", "image/gif": "gif"}

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
VOID_TAGS = {"br", "col", "hr", "img", "wbr"}
# These types make e-readers show a note in a pop-up.
EPUB_TYPES = {"doc-noteref": "noteref", "doc-footnote": "footnote"}
MATHML = "http://www.w3.org/1998/Math/MathML"
BROWSER_ATTRIBUTES = {NUMBER_ATTRIBUTE, "loading"}

# Converts a URL to its form inside the EPUB, or to None if its target is left out.
Relocate = Callable[[str], str | None]


def build_epub(manuscript: Manuscript, file: IO[bytes]) -> None:
    chapters = list(manuscript.chapters.all().published().without_text())
    if not chapters:
        raise Conflict(_("No chapter of “%(title)s” is out yet.") % {"title": manuscript.book})
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        _Builder(manuscript, chapters, archive).write()


class _Builder:
    def __init__(self, manuscript: Manuscript, chapters: list[Chapter], archive: ZipFile) -> None:
        self.manuscript, self.chapters, self.archive = manuscript, chapters, archive
        self.pictures = _PicturePacker(archive)
        self.ids = {c.number: set(map(html.unescape, ID.findall(_text_of(c)))) for c in chapters}
        self.with_formulas: set[int] = set()
        self.is_vertical = False
        self.common = {
            "book": manuscript.book,
            "language": manuscript.book.language_tag or "und",
            "direction": "rtl" if manuscript.is_right_to_left else "ltr",
        }

    def write(self) -> None:
        book = self.manuscript.book
        self.archive.writestr(ZipInfo("mimetype"), "application/epub+zip")  # It must be first.
        self._render("META-INF/container.xml", "container.xml", folder=FOLDER)
        cover = self.pictures.add_cover(book.cover_picture) if book.cover_picture else None
        for chapter in self.chapters:
            self._write_chapter(chapter)
        self._render(f"{FOLDER}/book.css", "book.css")
        self._render(f"{FOLDER}/nav.xhtml", "nav.xhtml", chapters=self.chapters)
        changes = (max(c.changed_at, c.publish_at or c.changed_at) for c in self.chapters)
        self._render(
            f"{FOLDER}/package.opf",
            "package.opf",
            identifier=uuid.uuid5(uuid.NAMESPACE_URL, f"{book.sku} {book.added_at.timestamp()}"),
            modified=f"{max(changes).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
            authors=[credit.author for credit in book.credits.select_related("author")],
            chapters=self.chapters,
            with_formulas=self.with_formulas,
            cover=cover,
            turns_left=self.is_vertical,
            pictures=self.pictures.packed.values(),
        )

    def _write_chapter(self, chapter: Chapter) -> None:
        text = _text_of(chapter)
        own = {f"images/{each.name}": each for each in chapter.illustrations.all()}

        def picture(source: str) -> str | None:
            illustration = own.get(unquote(source))
            packed = self.pictures.add(illustration) if illustration else None
            return packed.href if packed else None

        body = html_to_xhtml(text, link=partial(self._link, chapter), picture=picture)
        if "<math" in body:
            self.with_formulas.add(chapter.number)
        is_vertical = bool(VERTICAL.match(text))
        self.is_vertical |= is_vertical
        self._render(
            f"{FOLDER}/chapter-{chapter.number}.xhtml",
            "chapter.xhtml",
            title=chapter.title,
            has_heading=chapter.source and opens_with_heading(text),
            body=mark_safe(body),
            is_vertical=is_vertical,
        )

    def _link(self, chapter: Chapter, href: str) -> str | None:
        if not (inner := INNER_LINK.fullmatch(href)):
            try:
                return urljoin(absolute_url(chapter.get_absolute_url()), href)
            except ValueError:
                return None
        number = int(inner["number"] or chapter.number)
        if number not in self.ids:
            return None
        fragment = f"#{inner['id']}" if unquote(inner["id"] or "") in self.ids[number] else ""
        page = f"chapter-{number}.xhtml"
        return (fragment or None) if number == chapter.number else page + fragment

    def _render(self, path: str, template: str, **context: Any) -> None:
        written = render_to_string(f"shop/epub/build/{template}", self.common | context)
        self.archive.writestr(path, NOT_IN_XML.sub("", written))


def _text_of(chapter: Chapter) -> str:
    published = Chapter.objects.published().filter(pk=chapter.pk)
    if (text := published.values_list("html", flat=True).first()) is None:
        raise Conflict(_("The book has just been changed. Please try again."))
    return text


class _Packed(NamedTuple):
    href: str
    content_type: str


class _PicturePacker:
    """Adds each file once, however many chapters show it. A missing file is left out."""

    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive
        self.packed: dict[str, _Packed] = {}

    def add_cover(self, cover: Picture) -> _Packed | None:
        name = cover.paths[cover.size[0]]
        try:
            with default_storage.open(name) as file:
                return self._convert(file, "cover")
        except FileNotFoundError:
            logger.error("A cover is missing: %s", name)
            return None

    def add(self, illustration: Illustration) -> _Packed | None:
        name, kind = illustration.file.name or "", illustration.content_type
        if name not in self.packed:
            stem = f"picture-{len(self.packed) + 1}"
            try:
                with illustration.file.open("rb") as file:
                    is_common = kind in SUFFIXES
                    packed = (
                        self._copy(file, stem, kind) if is_common else self._convert(file, stem)
                    )
            except FileNotFoundError:
                logger.error("An illustration is missing: %s", name)
                return None
            self.packed[name] = packed
        return self.packed[name]

    def _copy(self, file: IO[bytes], stem: str, content_type: str) -> _Packed:
        packed, entry = self._new_entry(stem, content_type)
        with entry:
            shutil.copyfileobj(file, entry)
        return packed

    def _convert(self, file: IO[bytes], stem: str) -> _Packed:
        with Image.open(file) as image:
            is_opaque = not image.has_transparency_data
            packed, entry = self._new_entry(stem, "image/jpeg" if is_opaque else "image/png")
            with entry:
                if is_opaque:
                    image.convert("RGB").save(entry, "JPEG", quality=90)
                else:
                    image.convert("RGBA").save(entry, "PNG")
        return packed

    def _new_entry(self, stem: str, content_type: str) -> tuple[_Packed, IO[bytes]]:
        """The entry is not compressed, since a picture is compressed already."""
        packed = _Packed(f"images/{stem}.{SUFFIXES[content_type]}", content_type)
        return packed, self.archive.open(ZipInfo(f"{FOLDER}/{packed.href}"), "w")


def html_to_xhtml(source: str, *, link: Relocate, picture: Relocate) -> str:
    """Makes sanitised HTML well-formed. A dead link keeps its text, a lost picture its `alt`."""
    body = body_of(source)
    written = []
    # This uses a stack, since markup may nest deeper than Python recurses.
    open_elements: list[tuple[Iterator[LexborNode], str]] = [(body.iter(include_text=True), "")]
    while open_elements:
        node = next(open_elements[-1][0], None)
        if node is None:
            written.append(open_elements.pop()[1])
        elif node.is_text_node:
            written.append(_escape(node.text_content or ""))
        elif node.is_element_node:
            start, end = _tags(node, link, picture)
            written.append(start)
            open_elements.append((node.iter(include_text=True), end))
    return "".join(written)


def _tags(element: LexborNode, link: Relocate, picture: Relocate) -> tuple[str, str]:
    tag = element.tag or ""
    attributes = {
        name: value or ""
        for name, value in element.attributes.items()
        if name not in BROWSER_ATTRIBUTES
    }
    if tag == "img":
        if (source := picture(attributes.get("src", ""))) is None:
            return _start_tag("span", _only_id(attributes)) + _escape(
                attributes.get("alt", "")
            ), "</span>"
        attributes = {"alt": "", **attributes, "src": source}
    elif "href" in attributes:
        if (target := link(attributes["href"])) is None:
            attributes = _only_id(attributes)
        else:
            attributes["href"] = target
    if kind := EPUB_TYPES.get(attributes.get("role", "")):
        attributes["epub:type"] = kind
    if "lang" in attributes:
        attributes["xml:lang"] = attributes["lang"]
    if tag == "math":
        attributes["xmlns"] = MATHML
    if tag in VOID_TAGS:
        return _start_tag(tag, attributes, "/>"), ""
    return _start_tag(tag, attributes), f"</{tag}>"


def _only_id(attributes: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in attributes.items() if name == "id"}


def _start_tag(tag: str, attributes: dict[str, str], close: str = ">") -> str:
    written = "".join(f' {name}="{_escape(value)}"' for name, value in attributes.items())
    return f"<{tag}{written}{close}"


def _escape(text: str) -> str:
    return html.escape(NOT_IN_XML.sub("", text))
