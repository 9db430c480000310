"""Text that is in no paragraph gets one, since a reader's place is kept by paragraph."""

from lxml import etree

from shop.epub.trees import BLOCKS, text_of
from shop.epub.xhtml import Element

# In characters. A longer block of broken lines is many paragraphs, as converted text often is.
LONG = 2_000
SPACES = " \t\r\n"  # Not the wide one, with which Japanese indents.


def gather_lines(root: Element) -> None:
    for holder in list(root.iterdescendants("div", "blockquote", "p")):
        if not len(holder):
            continue
        is_long = holder.find("br") is not None and len(text_of(holder)) > LONG
        if is_long or (holder.tag != "p" and _mixes_text_and_blocks(holder)):
            if holder.tag == "p":
                holder.tag = "div"
            _gather(holder, at_breaks=is_long)


def _is_block(element: Element) -> bool:
    return element.tag in BLOCKS or any(inner.tag in BLOCKS for inner in element.iterdescendants())


def _mixes_text_and_blocks(holder: Element) -> bool:
    inline = [child for child in holder if not _is_block(child)]
    loose = [holder.text, *(child.tail for child in holder), *map(text_of, inline)]
    return len(inline) < len(holder) and any(text and text.strip() for text in loose)


def _gather(holder: Element, *, at_breaks: bool) -> None:
    """Into `div`s, which look as the loose lines did. Empty lines stay with the one before."""
    line: Element | None = None
    is_ended = False
    for piece in _take_apart(holder):
        if isinstance(piece, str):
            if piece.strip(SPACES) and (line is None or is_ended):
                line, is_ended = etree.SubElement(holder, "div"), False
                line.text = piece
            elif line is not None:
                line[-1].tail = piece
        elif _is_block(piece):
            holder.append(piece)
            line = None
        else:
            if line is None or (is_ended and piece.tag != "br"):
                line = etree.SubElement(holder, "div")
            line.append(piece)
            is_ended = at_breaks and piece.tag == "br"


def _take_apart(holder: Element) -> list[Element | str]:
    pieces: list[Element | str] = [holder.text or ""]
    holder.text = None
    for child in list(holder):
        pieces += [child, child.tail or ""]
        child.tail = None
        holder.remove(child)
    return pieces
