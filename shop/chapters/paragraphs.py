"""Numbers a chapter's paragraphs, which is how a reader's place is recorded."""

import re
from bisect import bisect_right
from itertools import accumulate

from selectolax.lexbor import LexborHTMLParser

from core.markup import body_of
from core.text import tidy

NUMBER_ATTRIBUTE = "data-p"
BLOCKS = "p,h1,h2,h3,h4,h5,h6,pre,li,dt,dd,tr,figure,blockquote,div"
OPENING_HEADING = re.compile(rf'<h[1-6]\b[^>]* {NUMBER_ATTRIBUTE}="[1-3]">')


def number_paragraphs(html: str) -> tuple[str, int]:
    """Adds `data-p="N"`, from 1, to each innermost block. Returns the HTML and the count."""
    body = body_of(html)
    blocks = body.css(BLOCKS)
    outer: set[int] = set()
    for block in blocks:
        parent = block.parent
        while parent is not None and parent.mem_id not in outer:
            outer.add(parent.mem_id)
            parent = parent.parent
    innermost = [block for block in blocks if block.mem_id not in outer]
    for number, block in enumerate(innermost, start=1):
        block.attrs[NUMBER_ATTRIBUTE] = str(number)
    return body.inner_html or "", len(innermost)


def paragraph_texts(html: str) -> list[str]:
    """The text of each numbered paragraph, in order."""
    return [tidy(block.text()) for block in LexborHTMLParser(html).css(f"[{NUMBER_ATTRIBUTE}]")]


def paragraph_letters(html: str) -> list[str]:
    """The same without any white space, in which a browser and the server count alike."""
    return [letters_of(p.text()) for p in LexborHTMLParser(html).css(f"[{NUMBER_ATTRIBUTE}]")]


def letters_of(text: str) -> str:
    """static/js/reader/ranges.js leaves out the same characters."""
    return "".join(text.replace("\ufeff", "").split())


def offset_of(letters: list[str], paragraph: int) -> int:
    """Where the paragraph begins, counted in `paragraph_letters`."""
    return sum(map(len, letters[: paragraph - 1]))


def place_of(letters: list[str], offset: int) -> tuple[int, int]:
    """The paragraph, and the position in it."""
    paragraph = bisect_right(list(accumulate(map(len, letters))), offset) + 1
    return paragraph, offset - offset_of(letters, paragraph)


def nearest(whole: str, words: str, offset: int) -> int | None:
    found = whole.find(words, offset), whole.rfind(words, 0, offset + len(words))
    return min((at for at in found if at >= 0), key=lambda at: abs(at - offset), default=None)


def opens_with_heading(html: str) -> bool:
    """If the text starts with a heading, the chapter's title need not be shown above it."""
    return bool(OPENING_HEADING.search(html, 0, 5000))
