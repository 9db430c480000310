"""Reads a whole EPUB into chapters, without saving anything. Start at `parse_epub`."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from urllib.parse import quote

from django.utils.translation import gettext as _
from lxml import etree

from core import images
from core.errors import Invalid
from core.markup import body_of
from shop.chapters.titles import is_matter_title
from shop.epub import limits, markup
from shop.epub.boundaries import Segment, split_into_chapters
from shop.epub.links import Links, attach_notes
from shop.epub.metadata import Metadata, read_metadata
from shop.epub.package import Archive, Item, Package, read_contents
from shop.epub.pages import Page, PageReader
from shop.epub.pictures import Picture, PictureStore
from shop.epub.remarks import Remarks
from shop.epub.xhtml import HEADINGS, Element, count_letters, is_blank, label_of, text_of

Track = Callable[[Sequence[Item]], Iterable[Item]]

# A cover is public, so the picture in "discovery.xhtml" must not be taken for one.
COVER_FILE = re.compile(r"(?i)(?<![a-z])(front|book)?cover(page)?(?![a-z])[^/]*$")


@dataclass(frozen=True)
class ParsedChapter:
    title: str
    source: str
    is_front_or_back_matter: bool
    tree: Element
    pictures: dict[str, Picture]  # By name.

    def html(self, remarks: Remarks) -> str:
        """Call `Links.set_hrefs` first."""
        html = markup.clean_html(self.tree)
        if len(html.encode()) > limits.CHAPTER_MEGABYTES * limits.MEGABYTE:
            raise limits.limit_exceeded(limits.CHAPTER_MEGABYTES, _("MB in one chapter"))
        if count_letters(body_of(html).text()) < count_letters(text_of(self.tree)):
            remarks.add(_("Some text could not be made safe, and is missing from"), self.title)
        return html


@dataclass(frozen=True)
class ParsedEpub:
    metadata: Metadata
    cover: images.Resized | None
    chapters: list[ParsedChapter]
    links: Links


def parse_epub(
    file: IO[bytes], name: str, folder: Path, remarks: Remarks, track: Track = iter
) -> ParsedEpub:
    """Puts the book's pictures in `folder`. Raises `Invalid` if the file cannot be imported."""
    # 1. Open and check the archive.
    archive = Archive(file)
    package = Package(archive)
    spine = package.spine()
    archive.verify()
    metadata = read_metadata(package.root, name, remarks)

    # 2. Read the pages, with their pictures.
    pictures = PictureStore(archive, folder)
    reader = PageReader(archive, pictures, remarks)
    pages = [reader.read(item, is_linear=spine[item]) for item in track(list(spine))]
    cover = _cover(package, pages[0], reader, pictures, remarks)
    pages = _select_pages(package, pages, reader, cover, remarks)
    for page in pages:
        _drop_default_language(page.body, metadata)

    # 3. Split them into chapters. Counting the letters shows that no text was lost.
    letters = sum(count_letters(text_of(page.body)) for page in pages)
    segments = split_into_chapters(pages, read_contents(package, remarks), metadata.title)
    segments = [each for each in segments if not all(map(is_blank, each.pieces))]
    if not segments:
        raise Invalid(_("This EPUB has no text and no pictures to read."))
    trees = [_joined(segment) for segment in segments]
    if sum(count_letters(text_of(tree)) for tree in trees) != letters:
        raise Invalid(_("This EPUB could not be divided into chapters without losing text."))

    # 4. Resolve links and footnotes, and give each chapter its title.
    links = Links(pages, trees, remarks)
    attach_notes(links)
    chapters = [
        _chapter(segment, tree, position, metadata, reader.pictures_by_src)
        for position, (segment, tree) in enumerate(zip(segments, trees, strict=True), start=1)
    ]
    stored = sum(
        each.file.stat().st_size for chapter in chapters for each in chapter.pictures.values()
    )
    if stored > limits.STORED_PICTURE_MEGABYTES * limits.MEGABYTE:
        raise limits.limit_exceeded(
            limits.STORED_PICTURE_MEGABYTES, _("MB of pictures in chapters")
        )
    resized = images.resize(cover.file.read_bytes()) if cover else None
    return ParsedEpub(metadata, resized, chapters, links)


def _cover(
    package: Package, first: Page, reader: PageReader, pictures: PictureStore, remarks: Remarks
) -> Picture | None:
    if path := package.cover_picture():
        try:
            return pictures.load(f"/{quote(path)}")
        except limits.LimitExceeded:
            raise
        except Invalid as refusal:
            remarks.add(_("The cover was left out"), f"{path} ({refusal})")
    guide = package.guide().get("cover")
    is_cover = (guide and guide.path == first.path) or "cover" in first.kinds
    shown = first.body.find(".//img") if is_cover or COVER_FILE.search(first.path) else None
    return None if shown is None else reader.pictures_by_src[shown.get("src", "")]


def _select_pages(
    package: Package, spine: list[Page], reader: PageReader, cover: Picture | None, remarks: Remarks
) -> list[Page]:
    """Chooses the pages to import. Non-linear ones go last, so they are never in the sample."""
    navigation = package.with_property("nav")
    kept = []
    for page in spine:
        if page is spine[0] and len(spine) > 1 and _shows_only(page, cover):
            remarks.add(_("The cover page is not a chapter"), page.path)
        elif navigation and page.path == navigation.path and not page.is_linear:
            remarks.add(_("The reader’s own contents take the place of"), page.path)
        else:
            kept.append(page)
    known = {page.path for page in spine} | {navigation.path if navigation else ""}
    others = {
        item.path: item
        for item in package.items.values()
        if item.is_page and item.path not in known and item.path in package.archive
    }
    for page in kept:  # The list grows, since an added page may link to more.
        for path, _fragment in page.links.values():
            if path in others:
                kept.append(reader.read(others.pop(path), is_linear=False))
    for path in others:
        remarks.add(_("Left out, since neither the spine nor a link leads there"), path)
    if any(page.is_linear for page in kept):
        for page in kept:
            if not page.is_linear:
                remarks.add(_("Outside the reading order, so put at the end"), page.path)
    return sorted(kept, key=lambda page: not page.is_linear)


def _shows_only(page: Page, cover: Picture | None) -> bool:
    shown = [image.get("src") for image in page.body.iter("img")]
    is_cover = cover is not None and shown == [f"images/{cover.file.name}"]
    return is_cover and not text_of(page.body).strip()


def _drop_default_language(body: Element, metadata: Metadata) -> None:
    """The reader's page already declares the book's own language and direction."""
    if body.get("lang", "").lower()[:2] == metadata.language.lower()[:2]:
        body.attrib.pop("lang", "")
    if body.get("dir") == ("rtl" if metadata.is_right_to_left else "ltr"):
        del body.attrib["dir"]


def _joined(segment: Segment) -> Element:
    tree = etree.Element("div")
    tree.extend(segment.pieces)
    return tree


def _chapter(
    segment: Segment, tree: Element, position: int, metadata: Metadata, shown: dict[str, Picture]
) -> ParsedChapter:
    page = segment.page
    heading = next(tree.iter(*HEADINGS), None)
    title = (
        segment.title
        or ("" if heading is None else label_of(heading))
        or page.own_title(metadata.title)
        or page.default_title
        or _("Section %d") % position
    )
    starts_page = segment.pieces[0] is page.body
    is_matter = (
        not page.is_linear
        or is_matter_title(title)
        or (starts_page and page.is_front_or_back_matter)
    )
    pictures = (shown[image.get("src", "")] for image in tree.iter("img"))
    by_name = {picture.file.name: picture for picture in pictures}
    return ParsedChapter(title[:300], segment.source[-500:], is_matter, tree, by_name)
