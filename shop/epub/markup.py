"""Reduces an EPUB's markup to the safe tags and classes that the reader styles."""

import re

import nh3
from lxml import etree

from core.markup import URL_SCHEMES
from shop.epub.styles import INDENTS, Style, meanings_of, spacing_of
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
WORDS = {"a", "b", "cite", "code", "em", "i", "q", "small", "span", "strong"}
CLASSES = {
    *ALIGNMENTS,
    *INDENTS,
    *("small-caps", "emphasis-dots", "upright", "vertical", "unmarked"),
    *("own-line", "apart", "keeps-lines", "keeps-spaces", "gap-before", "gap-after"),
}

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

VERSE = {"poem", "poetry", "verse", "stanza", "song", "hymn", "lyrics"}
NOTES = {"footnote", "footnotes", "endnote", "endnotes", "rearnote", "rearnotes", "note"}
# The `type` of an `ol` for each mark of a list. An empty one is for a `ul`.
LIST_MARKS = {
    "decimal": "1",
    "lower-roman": "i",
    "upper-roman": "I",
    "lower-alpha": "a",
    "lower-latin": "a",
    "upper-alpha": "A",
    "upper-latin": "A",
    **dict.fromkeys(["disc", "circle", "square"], ""),
}

# A block with more characters is split at its <br> tags. Converted text is often one such block.
MAX_PARAGRAPH_LENGTH = 2_000
SPACES = " \t\r\n"  # The wide space is not one, since Japanese indents with it.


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


def is_hidden(element: Element, style: Style, linked: set[str]) -> bool:
    """A note stays, since books hide those that a device is to show over the page."""
    if element.tag == "rp" or not ("hidden" in element.attrib or "hidden" in meanings_of(style)):
        return False
    is_note = (
        each.tag == "aside" or NOTES & semantic_types(each) or each.get("id") in linked
        for each in element.iter()
    )
    return not any(is_note)


def keep_list_marks(listing: Element, styles: dict[Element, Style]) -> bool:
    """Returns whether the reader has such marks."""
    declared = (
        styles.get(each, {}).get("list-style") for each in (*listing.findall("li")[:1], listing)
    )
    words = set(next(filter(None, declared), "").split()) - {"inside", "outside", "inherit"}
    if mark := next(iter(words & LIST_MARKS.keys()), None):
        listing.tag = "ol" if LIST_MARKS[mark] else "ul"
        listing.set("type", LIST_MARKS[mark])
    elif "none" in words:
        listing.set("type", "none")
    return bool(mark or words <= {"none"})


def simplify(body: Element, styles: dict[Element, Style]) -> None:
    """Replaces unknown tags, and turns the styles that carry meaning into tags and classes."""
    _keep_direction(body, styles.get(body, {}))
    is_vertical = "vertical" in meanings_of(styles.get(body, {}))
    flow = "vertical" if is_vertical else "rtl" if body.get("dir") == "rtl" else "ltr"
    for element in list(body.iterdescendants()):
        style = styles.get(element, {})
        if align := element.get("align"):
            style = {"text-align": align.lower()} | style
        _keep_direction(element, style)
        meanings = meanings_of(style) - {"hidden"} - ({"vertical"} if is_vertical else set())
        if not VERSE.isdisjoint([*element.get("class", "").split(), *semantic_types(element)]):
            meanings.add("verse")
        if element.tag == "center":
            meanings.add("centred")
        if element.get("type") == "none":
            meanings.add("unmarked")
            del element.attrib["type"]
        if element.tag == "mfenced":
            _spell_out_brackets(element)
        elif element.tag == "menclose" and element.get("notation") == "radical":
            element.tag = "msqrt"
        if element.tag not in TAGS:
            # The cleaner drops all that an unknown tag in a formula holds.
            in_formula = next(element.iterancestors("math"), None) is not None
            element.tag = "mrow" if in_formula else RENAMED.get(element.tag, "span")
        meanings = _fitting(element, meanings, style, flow)
        element.attrib.pop("class", "")
        if classes := meanings & CLASSES:
            element.set("class", " ".join(sorted(classes)))
        if tags := meanings - CLASSES - {element.tag, {"em": "i", "strong": "b"}.get(element.tag)}:
            _emphasise(element, sorted(tags))
    body.attrib.pop("class", "")
    if is_vertical:
        body.set("class", "vertical")
    for div in list(body.iter("div")):
        _wrap_pictures(div)


def _keep_direction(element: Element, style: Style) -> None:
    if (direction := style.get("direction", "")) in ("ltr", "rtl"):
        element.set("dir", direction)


def _fitting(element: Element, meanings: set[str], style: Style, flow: str) -> set[str]:
    """Those that suit this kind of element, with its gaps and indent."""
    if element.tag in BLOCKS:
        meanings -= {"own-line", "apart", {"pre": "keeps-spaces"}.get(element.tag, "")}
        if element.tag in ("p", "div"):
            meanings |= spacing_of(style, is_line=False, flow=flow)
        return meanings - {"b", "centred"} if element.tag in HEADINGS else meanings
    meanings -= {*ALIGNMENTS, "vertical"}
    if not style:
        return meanings
    if element.tag not in WORDS or not text_of(element).strip():
        return meanings - {"own-line", "apart"}
    spacing = spacing_of(style, is_line="own-line" in meanings, flow=flow)
    # The spaces keep the words apart wherever the text is read without styles.
    if "apart" in meanings:
        element.text = f" {element.text or ''}"
        element.tail = f" {element.tail or ''}"
        return meanings - {"own-line"}
    if "own-line" in meanings:
        element.tail = f"\n{element.tail or ''}"
        return meanings | spacing
    return meanings | spacing & set(INDENTS)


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
