"""Bytes to trees without namespaces."""

import codecs
import html
import re
from collections.abc import Iterator
from contextlib import suppress
from html.entities import html5

import chardet
from django.utils.translation import gettext as _
from lxml import etree

from core.errors import Invalid
from core.text import tidy
from shop.epub import limits

Element = etree._Element

EPUB_TYPE = "epub-type"
ATTRIBUTES = {"{http://www.idpf.org/2007/ops}type": EPUB_TYPE, "epub:type": EPUB_TYPE}
NAME = re.compile("[a-zA-Z][a-zA-Z0-9-]*")
DECLARED = re.compile(rb"""(?:encoding|charset)\s*=\s*["']?([\w-]+)""")
# As in browsers, these names stand for the Windows sets that extend them.
WIDER = {"iso8859-1": "cp1252", "shift_jis": "cp932", "euc_kr": "cp949", "gb2312": "gb18030"}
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
    pass


def decode(data: bytes, path: str) -> str:
    for encoding in _encodings(data):
        try:
            text = data.decode(encoding)
        except (UnicodeError, LookupError):
            continue
        if "\0" in text.rstrip("\0"):
            break
        return NOT_IN_XML.sub(" ", text).lstrip("\ufeff \t\r\n")
    raise Invalid(_("%s is not readable text. It may be damaged, or locked with DRM.") % path)


def _encodings(data: bytes) -> Iterator[str]:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        yield "utf-16"
    elif b"\0" in data[:2]:
        yield "utf-16-le" if data[0] else "utf-16-be"
    else:
        declared = "utf-8"
        if found := DECLARED.search(data[:1024]):
            with suppress(LookupError):
                declared = codecs.lookup(found[1].decode()).name
        # Other text is hardly ever valid UTF-8, while a stale declaration is common.
        yield declared if declared.startswith("iso2022") else "utf-8"
        if not declared.startswith("utf"):
            yield WIDER.get(declared, declared)
        elif not found:
            yield chardet.detect(data)["encoding"] or "utf-8"


def parse_xml(text: str, path: str) -> Element:
    """No DTD is fetched, and libxml2 stops entities that multiply."""
    parser = etree.XMLParser(
        encoding="utf-8",
        resolve_entities="internal",  # type: ignore[arg-type]
        remove_comments=True,
        remove_pis=True,
    )
    source = ENTITY.sub(_as_numbers, DTD.sub("<!DOCTYPE book", text, count=1)).encode()
    try:
        root = etree.fromstring(source, parser)
    except etree.XMLSyntaxError as error:
        if "<!ENTITY" in text:
            raise _unsafe_entities(path) from error
        message = _("%(file)s is not well-formed XML: %(reason)s")
        raise IllFormed(message % {"file": path, "reason": tidy(error.msg)[:200]}) from error
    # Below a megabyte libxml2 lets entities grow freely, and a book has many files.
    if "<!ENTITY" in text and len(etree.tostring(root, encoding="utf-8")) > 2 * len(source):
        raise _unsafe_entities(path)
    return _plain(root, path)


def _unsafe_entities(path: str) -> Invalid:
    return Invalid(_("%s declares XML entities that cannot be expanded safely.") % path)


def _as_numbers(found: re.Match[str]) -> str:
    characters = html5.get(found[2] or "")
    return "".join(f"&#{ord(each)};" for each in characters) if characters else found[0]


def parse_html(text: str, path: str) -> Element:
    """For a page that is not well-formed, which reading devices forgive too."""
    text = re.sub(CDATA, lambda found: html.escape(found[1]), text, flags=re.S)
    text = re.sub(r"(?i)</(body|html)\s*>", "", SELF_CLOSED.sub(r"<\1\2></\1>", text))
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    root = etree.fromstring(text.encode() or b" ", parser)
    if root is not None:
        root = _plain(root, path)
    if root is None or "<" not in text or parser.error_log.filter_from_fatals():
        raise Invalid(_("%s is empty or damaged, and cannot be read as a page.") % path)
    return root


def is_cut_short(text: str) -> bool:
    """Whether HTML's rules take the rest of the page for a comment, a title or an attribute."""
    return parse_html(f"{text}<the-end></the-end>", "").find(".//the-end") is None


def _plain(root: Element, path: str) -> Element:
    if TOO_DEEP(root):
        message = _("%(file)s nests its elements more than %(limit)d deep.")
        raise limits.PastLimit(message % {"file": path, "limit": limits.NESTING})
    for element in root.iter("*"):
        if not NAME.fullmatch(element.tag):
            element.tag = _local(element.tag)
        attributes = element.items()
        if not all(NAME.fullmatch(str(name)) for name, _value in attributes):
            element.attrib.clear()
            for name, value in attributes:
                element.set(ATTRIBUTES.get(str(name)) or _local(str(name)), value)
    return root


def _local(name: str) -> str:
    last = re.split("[}:]", name)[-1]
    return last if NAME.fullmatch(last) else "unknown"
