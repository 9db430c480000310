"""Reads one file of the spine as a page, and tells front and back matter from the work itself."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from urllib.parse import quote

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from lxml import etree

from core.errors import Invalid
from core.text import fold, tidy
from shop.epub import limits, markup, xhtml
from shop.epub.package import Archive, Item, Location
from shop.epub.pictures import Picture, PictureStore
from shop.epub.remarks import Remarks
from shop.epub.styles import Style, Stylesheets
from shop.epub.xhtml import Element, blank_out, label_of, opening_elements, semantic_types

# The title of a page that has none, by its semantic type.
DEFAULT_TITLES = {
    "cover": gettext_lazy("Cover"),
    "titlepage": gettext_lazy("Title page"),
    "halftitlepage": gettext_lazy("Title page"),
    "copyright": gettext_lazy("Copyright"),
    "imprint": gettext_lazy("Imprint"),
    "dedication": gettext_lazy("Dedication"),
    "epigraph": gettext_lazy("Epigraph"),
    "toc": gettext_lazy("Contents"),
    "colophon": gettext_lazy("Colophon"),
    "footnotes": gettext_lazy("Notes"),
    "endnotes": gettext_lazy("Notes"),
}


@dataclass(eq=False)
class Page:
    path: str
    title: str
    body: Element
    body_class: str
    kinds: set[str]  # The semantic types and the classes of its opening elements.
    anchors: dict[str, Element]
    links: dict[Element, Location]  # Only the links that stay within the book.
    is_linear: bool

    @property
    def default_title(self) -> str:
        # An epigraph at the start of a chapter does not make the whole chapter an epigraph.
        if not self.kinds & {"chapter", "bodymatter"}:
            for kind in sorted(self.kinds):
                if title := DEFAULT_TITLES.get(
                    re.sub("-?page$", "", kind), DEFAULT_TITLES.get(kind)
                ):
                    return str(title)
        return ""

    @property
    def is_licence(self) -> bool:
        return "pg-boilerplate" in self.kinds

    @property
    def is_front_or_back_matter(self) -> bool:
        is_declared = self.kinds & {"frontmatter", "backmatter"}
        return bool(is_declared or self.default_title or self.is_licence)

    def own_title(self, book_title: str) -> str:
        """Its `<title>`, unless that is only the book's title, the file's name or a placeholder."""
        title, path = fold(self.title), PurePosixPath(self.path)
        placeholders = {"unknown", "untitled", fold(path.stem), fold(path.name)}
        return "" if title in placeholders or title.startswith(fold(book_title)) else self.title


class PageReader:
    def __init__(self, archive: Archive, pictures: PictureStore, remarks: Remarks) -> None:
        self._archive, self._pictures, self._remarks = archive, pictures, remarks
        self._stylesheets = Stylesheets(archive, remarks)
        self.pictures_by_src: dict[str, Picture] = {}

    def read(self, item: Item, *, is_linear: bool) -> Page:
        path = item.path
        root = self._parse(item)
        _lower_all_names(root)
        styles = self._stylesheets.of_page(root, path)
        outer = [styles.get(each, {}) for each in (root, *root.findall("body"))]
        title = root.find("head/title")
        title_text = "" if title is None else label_of(title)
        body = _body_of(root)
        styles[body] = {name: value for style in outer for name, value in style.items()}
        self._remove_unreadable(body, path)
        self._remove_hidden(body, styles, path)
        for element in list(body.iter("svg", "img", "object")):
            if body in element.iterancestors() and not list(element.iterancestors("svg")):
                self._load_picture(element, path)
        kinds = {
            kind
            for element in opening_elements(body)
            for kind in (*semantic_types(element), *element.get("class", "").lower().split())
        }
        body_class = body.get("class", "")
        anchors = {"": body}
        for element in body.iter():
            for name in (element.get("id"), element.get("name") if element.tag == "a" else None):
                if name:
                    anchors.setdefault(name, element)
        for listing in list(body.iter("ol", "ul")):
            if not markup.keep_list_marks(listing, styles):
                self._remarks.add(_("A list’s own marks became plain ones in"), path)
        markup.simplify(body, styles)
        links = {
            link: location
            for link in body.iterfind(".//a[@href]")
            if (location := self._archive.locate(link.get("href", ""), path))
        }
        return Page(path, title_text, body, body_class, kinds, anchors, links, is_linear)

    def _parse(self, item: Item) -> Element:
        if not item.is_page:
            return etree.fromstring(f'<body><img src="/{quote(item.path)}"/></body>')
        text = self._archive.text(item.path)
        try:
            return xhtml.parse_xml(text, item.path)
        except xhtml.IllFormed:
            root = xhtml.parse_html(text, item.path)
        if xhtml.is_cut_short(text):
            raise Invalid(_("%s is damaged: a tag or a comment in it never ends.") % item.path)
        self._remarks.add(_("Not well-formed, so read as HTML; check these"), item.path)
        return root

    def _remove_unreadable(self, body: Element, path: str) -> None:
        for element in list(body.iterdescendants()):
            if element.tag == "script":
                self._remarks.add(_("Scripts were removed from"), path)
            elif element.tag in markup.EMBEDDED:
                self._remarks.add(_("Sound, video, frames or form fields were left out of"), path)
            if markup.is_ignored(element):
                blank_out(element)
            elif markup.is_page_number(element):
                self._remarks.add(_("The printed book’s page numbers were left out of"), path)
                element.text = None

    def _remove_hidden(self, body: Element, styles: dict[Element, Style], path: str) -> None:
        linked = {link.get("href", "").partition("#")[2] for link in body.iter("a")} - {""}
        for element in list(body.iterdescendants()):
            is_hidden = markup.is_hidden(element, styles.get(element, {}), linked)
            if is_hidden and not list(element.iterancestors("svg")):
                if not xhtml.is_blank(element):
                    self._remarks.add(_("What the book hides was left out of"), path)
                name = element.get("id", "")
                blank_out(element)
                element.attrib.update({"id": name} if name else {})
                styles.pop(element, None)

    def _load_picture(self, element: Element, path: str) -> None:
        href = element.get("src") or element.get("data") or ""
        if element.tag == "object" and not element.get("type", "").startswith("image/"):
            self._remarks.add(_("Sound, video, frames or form fields were left out of"), path)
            return
        is_drawing = element.tag == "svg"
        words = [label_of(part) for part in element.iter("title", "text")] if is_drawing else []
        alt = tidy(element.get("alt") or " ".join(words) or label_of(element))
        try:
            picture = (
                self._pictures.paint(element, path)
                if is_drawing
                else self._pictures.load(href, path)
            )
        except limits.LimitExceeded:
            raise
        except Invalid as refusal:
            name = href[:100] if href and not href.startswith("data:") else path
            self._remarks.add(_("Pictures that were left out"), f"{name} ({refusal})")
            element.tag = "span"
            if is_drawing:
                del element[:]
                element.text = alt
            return
        if picture.text or element.find(".//foreignObject") is not None:
            self._remarks.add(_("Text in a drawing became a picture and its description"), path)
        if picture.missing_letters:
            remark = _(
                "Letters in a drawing show as boxes, as the server has no font with them. "
                "Install one, such as Noto, and import again"
            )
            self._remarks.add(remark, f"{path} ({picture.missing_letters[:20]})")
        source = f"images/{picture.file.name}"
        self.pictures_by_src[source] = picture
        name = element.get("id", "")
        blank_out(element, "img")
        element.attrib.update({"id": name, "src": source, "alt": alt or picture.text})
        element.attrib.update({"width": str(picture.size[0]), "height": str(picture.size[1])})


def _lower_all_names(root: Element) -> None:
    for element in root.iter():
        names = "".join(map(str, element.keys()))
        is_lower = element.tag.islower() and names == names.lower()
        if not is_lower and not list(element.iterancestors("svg")):
            _lower_names(element)


def _body_of(root: Element) -> Element:
    """Takes everything but the head, so that stray text outside the body is kept too."""
    body = etree.Element("div")
    for element in [root, *root.findall("body")]:
        for name in ("id", "lang", "dir", "class", xhtml.EPUB_TYPE):
            if value := element.get(name):
                body.set(name, value)
    for head in root.findall("head"):
        blank_out(head, "html")
    body.append(root)
    etree.strip_tags(body, "html", "body")
    return body


def _lower_names(element: Element) -> None:
    """HTML ignores case, so `CLASS` must be checked as `class`. SVG keeps its capitals."""
    element.tag = element.tag.lower()
    if element.tag != "svg":
        for name in list(element.attrib):
            element.set(str(name).lower(), element.attrib.pop(name, ""))
