"""One file of the spine, read and reduced to the markup that a chapter may hold."""

from dataclasses import dataclass
from urllib.parse import quote

from django.utils.translation import gettext as _
from lxml import etree

from core.errors import Invalid
from core.text import tidy
from shop.epub import limits, markup, xhtml
from shop.epub.archive import Address, Archive
from shop.epub.package import Item
from shop.epub.pictures import Picture, Pictures
from shop.epub.remarks import Remarks
from shop.epub.styles import Stylesheets
from shop.epub.trees import blank_out, kinds_of, label_of, opening
from shop.epub.xhtml import Element


@dataclass(eq=False)
class Page:
    path: str
    title: str
    body: Element
    body_class: str
    kinds: set[str]  # What its opening elements say that it is, classes included.
    anchors: dict[str, Element]
    links: dict[Element, Address]  # Those that stay within the book.
    is_linear: bool


class PageReader:
    def __init__(self, archive: Archive, pictures: Pictures, remarks: Remarks) -> None:
        self._archive, self._pictures, self._remarks = archive, pictures, remarks
        self._stylesheets = Stylesheets(archive)
        self.shown: dict[str, Picture] = {}  # By the `src` that it was given.

    def read(self, item: Item, *, is_linear: bool) -> Page:
        path = item.path
        root = self._parse(item)
        sheets = self._stylesheets.of_page(root, path)
        title = root.find("head/title")
        title_text = "" if title is None else label_of(title)
        body = _body_of(root)
        self._remove_unreadable(body, path)
        for element in list(body.iter("svg", "img", "object")):
            if body in element.iterancestors() and not list(element.iterancestors("svg")):
                self._show_picture(element, path)
        kinds = {
            kind
            for element in opening(body)
            for kind in (*kinds_of(element), *element.get("class", "").lower().split())
        }
        body_class = body.get("class", "")
        anchors = {"": body}
        for element in body.iter():
            for name in (element.get("id"), element.get("name") if element.tag == "a" else None):
                if name:
                    anchors.setdefault(name, element)
        markup.simplify(body, sheets)
        links = {
            link: address
            for link in body.iterfind(".//a[@href]")
            if (address := self._archive.locate(link.get("href", ""), path))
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
            if markup.is_unread(element):
                blank_out(element)
            elif markup.is_page_number(element):
                self._remarks.add(_("The printed book’s page numbers were left out of"), path)
                element.text = None

    def _show_picture(self, element: Element, path: str) -> None:
        href = element.get("src") or element.get("data") or ""
        if element.tag == "object" and not element.get("type", "").startswith("image/"):
            self._remarks.add(_("Sound, video, frames or form fields were left out of"), path)
            return
        is_drawing = element.tag == "svg"
        words = [label_of(part) for part in element.iter("title", "text")] if is_drawing else []
        alt = tidy(element.get("alt") or " ".join(words) or label_of(element))
        try:
            picture = (
                self._pictures.drawn(element, path) if is_drawing else self._pictures.at(href, path)
            )
        except limits.PastLimit:
            raise
        except Invalid as refusal:
            name = href[:100] if href and not href.startswith("data:") else path
            self._remarks.add(_("Pictures that were left out"), f"{name} ({refusal})")
            element.tag = "span"
            if is_drawing:
                del element[:]
                element.text = alt
            return
        if picture.lettering or element.find(".//foreignObject") is not None:
            self._remarks.add(_("Text in a drawing became a picture and its description"), path)
        if picture.undrawn:
            remark = _(
                "Letters in a drawing show as boxes, as the server has no font with them. "
                "Install one, such as Noto, and import again"
            )
            self._remarks.add(remark, f"{path} ({picture.undrawn[:20]})")
        source = f"images/{picture.file.name}"
        self.shown[source] = picture
        name = element.get("id", "")
        blank_out(element, "img")
        element.attrib.update({"id": name, "src": source, "alt": alt or picture.lettering})
        element.attrib.update({"width": str(picture.size[0]), "height": str(picture.size[1])})


def _body_of(root: Element) -> Element:
    """All but the head, so that text astray outside the body is kept too."""
    for element in root.iter():
        names = "".join(map(str, element.keys()))
        is_lower = element.tag.islower() and names == names.lower()
        if not is_lower and not list(element.iterancestors("svg")):
            _lower_names(element)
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
    """HTML takes `CLASS` for `class`, so it is checked as that. SVG has capitals of its own."""
    element.tag = element.tag.lower()
    if element.tag != "svg":
        for name in list(element.attrib):
            element.set(str(name).lower(), element.attrib.pop(name, ""))
