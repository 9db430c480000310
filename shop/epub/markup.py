"""Reduces an EPUB's markup and CSS to the safe tags and classes that the reader styles."""

import re
from itertools import chain
from typing import Any

import nh3
import tinycss2
from lxml import etree

from core.markup import URL_SCHEMES
from shop.epub.limits import MEGABYTE
from shop.epub.package import Archive
from shop.epub.xhtml import (
    BLOCKS,
    HEADINGS,
    Element,
    is_blank,
    semantic_types,
    text_of,
    wrap_contents,
)

_INLINE = (
    "a abbr b bdi bdo br cite code del dfn em i img ins kbd mark q rb rp rt rtc ruby s samp small"
    " span strong sub sup u var wbr caption tbody tfoot thead tr"
)
_MATHS = (
    "math mfrac mi mmultiscripts mn mo mover mpadded mphantom mprescripts mroot mrow ms mspace"
    " msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder munderover"
)
_OTHER_BLOCKS = (
    "html body address article center details dialog fieldset footer form header hgroup legend"
    " main menu nav section summary"
)
TAGS = {*BLOCKS, *_INLINE.split(), *_MATHS.split()}
RENAMED = {"tt": "code", "strike": "s", **dict.fromkeys(_OTHER_BLOCKS.split(), "div")}
EMBEDDED = {"audio", "video", "iframe", "embed", "canvas", "input"}
ALIGNMENTS = {"centred", "right", "verse"}
CLASSES = {*ALIGNMENTS, "small-caps", "emphasis-dots", "upright"}

_CLEANER = nh3.Cleaner(
    tags=TAGS - {"h1"},
    attributes={
        "*": {"id", "lang", "dir", "class"},
        "a": {"href", "title", "role"},
        "abbr": {"title"},
        "aside": {"role"},
        "img": {"src", "alt", "width", "height"},
        "li": {"value"},
        "math": {"display", "alttext"},
        "mfrac": {"linethickness"},
        "mi": {"mathvariant"},
        "ol": {"start", "type", "reversed"},
        "td": {"colspan", "rowspan"},
        "th": {"colspan", "rowspan", "scope"},
    },
    set_tag_attribute_values={"img": {"loading": "lazy"}},
    url_schemes=URL_SCHEMES,
)

# For each CSS property: words to look for in its value, and the class or tag that each becomes.
MEANINGS = {
    "text-align": {"center": "centred", "right": "right"},
    "font-style": {"italic": "i", "oblique": "i"},
    "font-weight": {"bold": "b", "700": "b", "800": "b", "900": "b"},
    "font-variant": {"small-caps": "small-caps"},
    "text-decoration": {"underline": "u", "line-through": "s"},
    "vertical-align": {"super": "sup", "sub": "sub"},
    "text-emphasis": dict.fromkeys(["filled", "open", "dot", "sesame", "circle"], "emphasis-dots"),
    "text-combine": {"horizontal": "upright", "all": "upright"},
}
PROPERTY = re.compile(
    rf"(?:-epub-|-webkit-)?({'|'.join(MEANINGS)})(?:-style|-upright|-caps|-line)?"
)
SELECTOR = re.compile(r"(\w*)\.([\w-]+)")
VERSE = {"poem", "poetry", "verse", "stanza", "song", "hymn", "lyrics"}
SHEETS_PER_PAGE = 20

Style = dict[str, str]  # The class or tag for each property, or "" for none.
Rules = dict[tuple[str, str], Style]  # The key is (tag, class). The tag may be "".

# A block with more characters is split at its <br> tags. Converted text is often one such block.
MAX_PARAGRAPH_LENGTH = 2_000
SPACES = " \t\r\n"  # The wide space is not one, since Japanese indents with it.


# CSS. Only the few properties that carry meaning are read.


class Stylesheets:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._read: dict[str, Rules] = {}

    def of_page(self, root: Element, path: str) -> list[Rules]:
        sheets = []
        for element in list(root.iter("link", "style"))[:SHEETS_PER_PAGE]:
            if element.tag == "style":
                sheets.append(self._parse((element.text or "")[:MEGABYTE], path, imports=True))
            elif element.get("rel", "").lower() == "stylesheet":
                sheets.append(self._load(element.get("href", ""), path, imports=True))
        return [sheet for sheet in sheets if sheet]

    def _load(self, href: str, base: str, *, imports: bool) -> Rules:
        location = self._archive.locate(href, base)
        if not location or location.path not in self._archive:
            return {}
        if location.path not in self._read:
            self._read[location.path] = {}
            if self._archive.size(location.path) <= MEGABYTE:
                css = self._archive.stylesheet(location.path)
                self._read[location.path] = self._parse(css, location.path, imports=imports)
        return self._read[location.path]

    def _parse(self, css: str, path: str, *, imports: bool) -> Rules:
        rules: Rules = {}
        imported = 0
        for rule in tinycss2.parse_stylesheet(css, skip_comments=True, skip_whitespace=True):
            if rule.type == "at-rule" and rule.lower_at_keyword == "import" and imports:
                href = _token_text(rule.prelude)
                if (imported := imported + 1) <= SHEETS_PER_PAGE:
                    rules |= self._load(href, path, imports=False)
            elif rule.type == "qualified-rule" and (style := _style(rule.content)):
                for selector in _token_text(rule.prelude).split(","):
                    if simple := SELECTOR.fullmatch(selector.strip()):
                        key = simple[1].lower(), simple[2]
                        rules[key] = rules.get(key, {}) | style
        return rules


def _meanings_of(element: Element, sheets: list[Rules]) -> set[str]:
    classes = element.get("class", "").split()
    style = {"text-align": MEANINGS["text-align"].get(element.get("align", "").lower(), "")}
    for tag in ("", element.tag):
        for sheet in sheets:
            for name in classes:
                style |= sheet.get((tag, name), {})
    if inline := element.get("style"):
        style |= _style(inline[:2000])
    is_verse = not VERSE.isdisjoint([*classes, *semantic_types(element)])
    return {*style.values(), "verse" if is_verse else ""} - {""}


def _style(declarations: Any) -> Style:
    style = {}
    for each in tinycss2.parse_blocks_contents(declarations):
        if each.type == "declaration" and (known := PROPERTY.fullmatch(each.lower_name)):
            value, meanings = _token_text(each.value).lower(), MEANINGS[known[1]]
            style[known[1]] = next((meanings[word] for word in meanings if word in value), "")
    return style


def _token_text(tokens: list[Any]) -> str:
    """Joins CSS tokens. It enters `url(…)` but no other brackets, which may nest deeply."""
    opened = (
        token.arguments if getattr(token, "name", "") == "url" else [token] for token in tokens
    )
    return "".join(
        "#" if token.type == "hash" else str(getattr(token, "value", "?"))
        for token in chain.from_iterable(opened)
    )


# Tags


def is_ignored(element: Element) -> bool:
    """Whether it is code, or a second version of something that the page already shows."""
    if element.tag == "style":
        return not list(element.iterancestors("svg"))
    if element.tag == "case":  # Of an epub:switch.
        return not all(map(is_blank, element.itersiblings("default")))
    return element.tag in ("script", "annotation", "annotation-xml")


def is_page_number(element: Element) -> bool:
    is_number = re.fullmatch(r"\W*+([0-9]+|[ivxlc]+)\W*+", element.text or "")
    return bool(is_number) and "pagebreak" in semantic_types(element)


def simplify(body: Element, sheets: list[Rules]) -> None:
    """Replaces unknown tags, and turns the styles that carry meaning into tags and classes."""
    for element in list(body.iterdescendants()):
        meanings = _meanings_of(element, sheets) if element.attrib else set()
        if element.tag == "center":
            meanings.add("centred")
        if element.tag == "mfenced":
            _spell_out_brackets(element)
        elif element.tag == "menclose" and element.get("notation") == "radical":
            element.tag = "msqrt"
        if element.tag not in TAGS:
            # The cleaner drops all that an unknown tag in a formula holds.
            in_formula = next(element.iterancestors("math"), None) is not None
            element.tag = "mrow" if in_formula else RENAMED.get(element.tag, "span")
        if element.tag not in BLOCKS:
            meanings -= ALIGNMENTS
        elif element.tag in HEADINGS:
            meanings -= {"b"}
        element.attrib.pop("class", "")
        if classes := meanings & CLASSES:
            element.set("class", " ".join(sorted(classes)))
        if tags := meanings - CLASSES - {element.tag, {"em": "i", "strong": "b"}.get(element.tag)}:
            _emphasise(element, sorted(tags))
    body.attrib.pop("class", "")
    for div in list(body.iter("div")):
        _wrap_pictures(div)


def _spell_out_brackets(fenced: Element) -> None:
    """Browsers do not draw `mfenced`, and a formula without its brackets would be wrong."""

    def sign(text: str) -> Element:
        (operator := etree.Element("mo")).text = text
        return operator

    separators = "".join(fenced.get("separators", ",").split())
    for at, term in enumerate(list(fenced)[:-1] if separators else []):
        term.addnext(sign(separators[min(at, len(separators) - 1)]))
    fenced.insert(0, sign(fenced.get("open", "(")))
    fenced.append(sign(fenced.get("close", ")")))
    fenced.tag = "mrow"


def _wrap_pictures(div: Element) -> None:
    """Gives a picture that stands between paragraphs a block of its own."""
    pictures = div.findall("img")
    if pictures and not _loose_text(div) and any(child.tag in BLOCKS for child in div):
        for picture in pictures:
            picture.addprevious(block := etree.Element("div"))
            block.append(picture)


def _loose_text(element: Element) -> str:
    return "".join([element.text or "", *(child.tail or "" for child in element)]).strip()


def _emphasise(element: Element, tags: list[str]) -> None:
    is_text = element.tag in ("span", "p", "div", "li", "td", "blockquote", *HEADINGS)
    if is_text and not any(child.tag in BLOCKS or child.tag in RENAMED for child in element):
        for tag in tags:
            wrap_contents(element, tag)


def clean_html(root: Element) -> str:
    """Returns the contents of `root` as safe HTML."""
    _wrap_loose_text(root)
    for element in root.iterdescendants("h1", "span", "div", "a"):
        if element.tag == "h1":  # The page's own title is its one h1.
            element.tag = "h2"
        elif _is_needless(element):
            element.tag = "needless"  # The cleaner drops the tag, and keeps what it holds.
    return _CLEANER.clean(
        "".join(etree.tostring(part, method="html", encoding="unicode") for part in root)
    ).strip()


def _is_needless(element: Element) -> bool:
    if any(element.get(name) for name in ("id", "class", "lang", "dir", "href")):
        return False
    if element.tag != "div":
        return True
    return not _loose_text(element) and all(c.tag in BLOCKS or is_blank(c) for c in element)


# Paragraphs


def _wrap_loose_text(root: Element) -> None:
    """Puts all text into paragraphs, since a reader's place is recorded by paragraph."""
    for container in list(root.iterdescendants("div", "blockquote", "p")):
        if not len(container):
            continue
        is_long = (
            container.find("br") is not None and len(text_of(container)) > MAX_PARAGRAPH_LENGTH
        )
        if is_long or (container.tag != "p" and _mixes_text_and_blocks(container)):
            if container.tag == "p":
                container.tag = "div"
            _wrap_lines(container, at_breaks=is_long)


def _is_block(element: Element) -> bool:
    return element.tag in BLOCKS or any(inner.tag in BLOCKS for inner in element.iterdescendants())


def _mixes_text_and_blocks(container: Element) -> bool:
    inline = [child for child in container if not _is_block(child)]
    loose = [container.text, *(child.tail for child in container), *map(text_of, inline)]
    return len(inline) < len(container) and any(text and text.strip() for text in loose)


def _wrap_lines(container: Element, *, at_breaks: bool) -> None:
    """Uses `div`, which looks as the loose lines did. Empty lines stay with the line before."""
    line: Element | None = None
    is_ended = False
    for piece in _take_apart(container):
        if isinstance(piece, str):
            if piece.strip(SPACES) and (line is None or is_ended):
                line, is_ended = etree.SubElement(container, "div"), False
                line.text = piece
            elif line is not None:
                line[-1].tail = piece
        elif _is_block(piece):
            container.append(piece)
            line = None
        else:
            if line is None or (is_ended and piece.tag != "br"):
                line = etree.SubElement(container, "div")
            line.append(piece)
            is_ended = at_breaks and piece.tag == "br"


def _take_apart(container: Element) -> list[Element | str]:
    pieces: list[Element | str] = [container.text or ""]
    container.text = None
    for child in list(container):
        pieces += [child, child.tail or ""]
        child.tail = None
        container.remove(child)
    return pieces
