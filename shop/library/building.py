"""An EPUB 3 of a book's published chapters. One chapter is in memory at a time."""

import html
import re
import uuid
from datetime import UTC
from functools import partial
from typing import IO, Any
from urllib.parse import unquote, urljoin
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.template.loader import render_to_string
from django.utils.safestring import mark_safe
from django.utils.translation import gettext as _

from core.errors import Conflict
from core.http import absolute_url
from shop.library import xhtml
from shop.library.pictures import Pictures
from shop.publishing.models import Chapter, Edition
from shop.publishing.paragraphs import opens_with_heading
from shop.reading.bearings import language_tag

FOLDER = "EPUB"
INNER_LINK = re.compile(r"(?:\.\./(?P<number>[0-9]{1,9})/)?(?:#(?P<id>.*))?")
ID = re.compile(r' id="([^"]*)"')


def build_epub(edition: Edition, file: IO[bytes]) -> None:
    chapters = list(edition.chapters.all().published().without_text())
    if not chapters:
        raise Conflict(_("No chapter of “%(title)s” is out yet.") % {"title": edition.book})
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        _Builder(edition, chapters, archive).write()


class _Builder:
    def __init__(self, edition: Edition, chapters: list[Chapter], archive: ZipFile) -> None:
        self.edition, self.chapters, self.archive = edition, chapters, archive
        self.pictures = Pictures(archive, FOLDER)
        self.ids = {c.number: set(map(html.unescape, ID.findall(_text_of(c)))) for c in chapters}
        self.with_formulas: set[int] = set()
        self.common = {
            "book": edition.book,
            "language": language_tag(edition.book) or "und",
            "direction": "rtl" if edition.is_right_to_left else "ltr",
        }

    def write(self) -> None:
        book = self.edition.book
        self.archive.writestr(ZipInfo("mimetype"), "application/epub+zip")  # First, uncompressed.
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
            pictures=self.pictures.packed.values(),
        )

    def _write_chapter(self, chapter: Chapter) -> None:
        text = _text_of(chapter)
        own = {f"images/{each.name}": each for each in chapter.illustrations.all()}

        def picture(source: str) -> str | None:
            illustration = own.get(unquote(source))
            packed = self.pictures.add(illustration) if illustration else None
            return packed.href if packed else None

        body = xhtml.from_html(text, link=partial(self._link, chapter), picture=picture)
        if "<math" in body:
            self.with_formulas.add(chapter.number)
        self._render(
            f"{FOLDER}/chapter-{chapter.number}.xhtml",
            "chapter.xhtml",
            title=chapter.title,
            has_heading=chapter.source and opens_with_heading(text),
            body=mark_safe(body),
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
        written = render_to_string(f"library/epub/{template}", self.common | context)
        self.archive.writestr(path, xhtml.NOT_IN_XML.sub("", written))


def _text_of(chapter: Chapter) -> str:
    still_out = Chapter.objects.published().filter(pk=chapter.pk)
    if (text := still_out.values_list("html", flat=True).first()) is None:
        raise Conflict(_("The book has just been changed. Please try again."))
    return text
