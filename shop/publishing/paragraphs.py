"""A chapter's paragraphs, which is what a reader's place is kept by."""

from selectolax.lexbor import LexborHTMLParser

from core.text import tidy

MARK = "data-p"
BLOCKS = "p,h1,h2,h3,h4,h5,h6,pre,li,dt,dd,tr,figure,blockquote,div"


def numbered(html: str) -> tuple[str, int]:
    """With `data-p="N"`, from 1, on each block that holds no other; and how many there are."""
    body = LexborHTMLParser(f"<body>{html}").body
    assert body is not None
    blocks = body.css(BLOCKS)
    outer: set[int] = set()
    for block in blocks:
        parent = block.parent
        while parent is not None and parent.mem_id not in outer:
            outer.add(parent.mem_id)
            parent = parent.parent
    innermost = [block for block in blocks if block.mem_id not in outer]
    for number, block in enumerate(innermost, start=1):
        block.attrs[MARK] = str(number)
    return body.inner_html or "", len(innermost)


def texts(html: str) -> list[str]:
    """Of a numbered chapter's paragraphs, in order."""
    return [tidy(block.text()) for block in LexborHTMLParser(html).css(f"[{MARK}]")]
