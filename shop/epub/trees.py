"""Questions about a page's tree, and changes to it that keep its text."""

from collections.abc import Iterator
from copy import deepcopy

from lxml import etree

from core.text import tidy
from shop.epub.xhtml import EPUB_TYPE, Element

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
BLOCKS = {
    *HEADINGS,
    *("p", "div", "aside", "blockquote", "pre", "hr", "figure", "figcaption"),
    *("ol", "ul", "li", "dl", "dt", "dd", "table", "td", "th"),
}


def text_of(element: Element) -> str:
    return etree.tostring(element, method="text", encoding="unicode", with_tail=False)


def letters(text: str) -> int:
    return sum(map(len, text.split()))


def label_of(element: Element) -> str:
    """As one line, without ruby readings and footnote marks."""
    copy = deepcopy(element)
    for part in list(copy.iterdescendants()):
        if part.tag in ("rt", "rp") or "noteref" in kinds_of(part):
            blank_out(part)
        elif part.tag == "br" or part.tag in BLOCKS:
            part.tail = f" {part.tail or ''}"
    return tidy(text_of(copy)) or tidy(" ".join(i.get("alt", "") for i in copy.iter("img")))


def kinds_of(element: Element) -> set[str]:
    """What `epub:type` and `role` say that it is, without their prefixes."""
    said = f"{element.get(EPUB_TYPE, '')} {element.get('role', '')}"
    return {kind.rpartition(":")[2].removeprefix("doc-") for kind in said.split()}


def is_blank(element: Element) -> bool:
    has_text = any(text.strip() for text in element.itertext())
    return not has_text and next(element.iter("img"), None) is None


def opening(root: Element) -> Iterator[Element]:
    """The elements that start before the first word."""
    for event, element in etree.iterwalk(root, events=("start", "end")):
        if event == "start":
            yield element
        if ((element.text if event == "start" else element.tail) or "").strip():
            return


def blank_out(element: Element, tag: str = "span") -> None:
    """Removing it would copy the text around it, again for each one that is removed."""
    element.clear(keep_tail=True)  # type: ignore[call-arg]
    element.tag = tag


def wrap_contents(element: Element, tag: str) -> Element:
    inner = etree.Element(tag)
    inner.text, element.text = element.text, None
    inner.extend(list(element))
    element.append(inner)
    return inner


def cut_off(root: Element, start: Element) -> Element:
    """Moves everything from `start` on into a new tree, within copies of its ancestors."""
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
