"""Parses XML and HTML into trees without namespaces, and reads and changes such trees."""

import codecs
import html
import re
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from html.entities import html5

from django.utils.translation import gettext as _
from lxml import etree

from core.errors import Invalid
from core.text import tidy
from shop.epub import limits

Element = etree._Element

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
BLOCKS = {
    *HEADINGS,
    *("p", "div", "aside", "blockquote", "pre", "hr", "figure", "figcaption"),
    *("ol", "ul", "li", "dl", "dt", "dd", "table", "td", "th"),
}

EPUB_TYPE = "epub-type"
ATTRIBUTES = {"{http://www.idpf.org/2007/ops}type": EPUB_TYPE, "epub:type": EPUB_TYPE}
NAME = re.compile("[a-zA-Z][a-zA-Z0-9-]*")
NOT_IN_XML = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"
    r"|&#0*(?:[0-8]|1[124-9]|2[0-9]|3[01]);|&#[xX]0*(?:[0-8bcefBCEF]|1[0-9a-fA-F]);"
)
DTD = re.compile(r"""<!DOCTYPE\s+[\w:]+\s+(?:PUBLIC|SYSTEM)(?:\s*+(?:"[^"<]*"|'[^'<]*'))+""")
CDATA = r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)"
ENTITY = re.compile(rf"{CDATA}|&(\w+;)", re.S)
SELF_CLOSED = re.compile(r"<(?!(?:br|hr|img|meta|link|col)\b)([a-zA-Z][\w:-]*+)([^<>]*)/>")
TOO_DEEP = etree.XPath(f"boolean({'/*' * (limits.NESTING + 1)})")


class IllFormed(Invalid):
    """The file is not well-formed XML. It may still be readable as HTML."""


def decode(data: bytes, path: str) -> str:
    """Returns an XML file's text, without the characters that XML forbids."""
    with suppress(UnicodeError, LookupError):
        text = data.decode(_encoding_of(data))
        if "\0" not in text.rstrip("\0"):
            return NOT_IN_XML.sub(" ", text).lstrip("\ufeff \t\r\n")
    raise Invalid(_("%s is not readable text. It may be damaged, or locked with DRM.") % path)


def _encoding_of(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"  # lxml reports only a declared encoding, and UTF-16 need not be declared.
    parser = etree.XMLParser(recover=True, resolve_entities=False)
    with suppress(etree.XMLSyntaxError):
        if (root := etree.fromstring(data[:8192].lstrip(), parser)) is not None:
            return root.getroottree().docinfo.encoding or "utf-8"
    return "utf-8"


def parse_xml(text: str, path: str) -> Element:
    """No DTD is fetched, and entities that expand too far are refused."""
    parser = etree.XMLParser(
        encoding="utf-8",
        resolve_entities="internal",  # type: ignore[arg-type]
        remove_comments=True,
        remove_pis=True,
    )
    source = ENTITY.sub(_numeric_entity, DTD.sub("<!DOCTYPE book", text, count=1)).encode()
    try:
        root = etree.fromstring(source, parser)
    except etree.XMLSyntaxError as error:
        if "<!ENTITY" in text:
            raise _unsafe_entities(path) from error
        message = _("%(file)s is not well-formed XML: %(reason)s")
        raise IllFormed(message % {"file": path, "reason": tidy(error.msg)[:200]}) from error
    # libxml2 lets entities grow to a megabyte in each file, and a book may have many files.
    if "<!ENTITY" in text and len(etree.tostring(root, encoding="utf-8")) > 2 * len(source):
        raise _unsafe_entities(path)
    return _strip_namespaces(root, path)


def _unsafe_entities(path: str) -> Invalid:
    return Invalid(_("%s declares XML entities that cannot be expanded safely.") % path)


def _numeric_entity(found: re.Match[str]) -> str:
    characters = html5.get(found[2] or "")
    return "".join(f"&#{ord(each)};" for each in characters) if characters else found[0]


def parse_html(text: str, path: str) -> Element:
    """Parses a page that is not well-formed, as reading devices do."""
    text = re.sub(CDATA, lambda found: html.escape(found[1]), text, flags=re.S)
    text = re.sub(r"(?i)</(body|html)\s*>", "", SELF_CLOSED.sub(r"<\1\2></\1>", text))
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    root = etree.fromstring(text.encode() or b" ", parser)
    if root is not None:
        root = _strip_namespaces(root, path)
    if root is None or "<" not in text or parser.error_log.filter_from_fatals():
        raise Invalid(_("%s is empty or damaged, and cannot be read as a page.") % path)
    return root


def is_cut_short(text: str) -> bool:
    """Whether an unclosed comment, title or attribute swallows the rest of the page."""
    return parse_html(f"{text}<the-end></the-end>", "").find(".//the-end") is None


def _strip_namespaces(root: Element, path: str) -> Element:
    if TOO_DEEP(root):
        message = _("%(file)s nests its elements more than %(limit)d deep.")
        raise limits.LimitExceeded(message % {"file": path, "limit": limits.NESTING})
    for element in root.iter("*"):
        if not NAME.fullmatch(element.tag):
            element.tag = _local_name(element.tag)
        attributes = element.items()
        if not all(NAME.fullmatch(str(name)) for name, _value in attributes):
            element.attrib.clear()
            for name, value in attributes:
                element.set(ATTRIBUTES.get(str(name)) or _local_name(str(name)), value)
    return root


def _local_name(name: str) -> str:
    last = re.split("[}:]", name)[-1]
    return last if NAME.fullmatch(last) else "unknown"


def text_of(element: Element) -> str:
    return etree.tostring(element, method="text", encoding="unicode", with_tail=False)


def count_letters(text: str) -> int:
    return sum(map(len, text.split()))


def label_of(element: Element) -> str:
    """The element's text as one line, without ruby readings and footnote marks."""
    copy = deepcopy(element)
    for part in list(copy.iterdescendants()):
        if part.tag in ("rt", "rp") or "noteref" in semantic_types(part):
            blank_out(part)
        elif part.tag == "br" or part.tag in BLOCKS:
            part.tail = f" {part.tail or ''}"
    return tidy(text_of(copy)) or tidy(" ".join(i.get("alt", "") for i in copy.iter("img")))


def semantic_types(element: Element) -> set[str]:
    """The values of `epub:type` and `role`, without their prefixes."""
    declared = f"{element.get(EPUB_TYPE, '')} {element.get('role', '')}"
    return {kind.rpartition(":")[2].removeprefix("doc-") for kind in declared.split()}


def is_blank(element: Element) -> bool:
    has_text = any(text.strip() for text in element.itertext())
    return not has_text and next(element.iter("img"), None) is None


def opening_elements(root: Element) -> Iterator[Element]:
    """The elements that start before the first word."""
    for event, element in etree.iterwalk(root, events=("start", "end")):
        if event == "start":
            yield element
        if ((element.text if event == "start" else element.tail) or "").strip():
            return


def blank_out(element: Element, tag: str = "span") -> None:
    """Empties an element. Removing it would copy the text around it, which is quadratic."""
    element.clear(keep_tail=True)  # type: ignore[call-arg]
    element.tag = tag


def wrap_contents(element: Element, tag: str) -> Element:
    inner = etree.Element(tag)
    inner.text, element.text = element.text, None
    inner.extend(list(element))
    element.append(inner)
    return inner


def split_off(root: Element, start: Element) -> Element:
    """Moves everything from `start` on into a new tree, inside copies of its ancestors."""
    moved = [start, *start.itersiblings()]
    ancestors = list(start.iterancestors())
    for ancestor in ancestors:
        shell = etree.Element(ancestor.tag, ancestor.attrib)  # type: ignore[arg-type]
        shell.extend(moved)
        if ancestor is root:
            break
        shell.tail, ancestor.tail = ancestor.tail, None
        moved = [shell, *ancestor.itersiblings()]
    return shell
