"""Counting the words in a text or a page. The sessionizer uses it, so it imports no Django."""

import re
import unicodedata
from functools import cache

from selectolax.lexbor import LexborHTMLParser

_CHINESE_OR_JAPANESE = (
    "\u3005-\u3007\u3021-\u3029\u3031-\u303c\u3041-\u3096\u309d-\u30ff\u3105-\u312f\u31a0-\u31ff"
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff66-\uff9d\U0001aff0-\U0001b16f\U00020000-\U0003ffff"
)
_BLANK = r"\s\x00-\x1f\x7f-\x9f\u200b"
_UNREAD = ["script", "style", "template", "noscript", "iframe", "noembed", "noframes"]
# These break a word. Any other element may lie within one: <b>un</b>likely.
_BREAKS = (
    "address,article,aside,blockquote,br,button,caption,center,dd,details,dialog,div,dl,dt,"
    "fieldset,figcaption,figure,footer,form,h1,h2,h3,h4,h5,h6,header,hr,img,input,legend,li,main,"
    "menu,nav,ol,option,p,pre,rt,section,select,summary,svg,table,td,text,textarea,th,title,ul"
)


def count_words(text: str) -> int:
    """Each Chinese or Japanese character, punctuation mark, other word and number is one."""
    return _word().subn("", text)[1]


def count_html_words(html: str) -> int:
    """The words in the body of a page, or in a fragment, without markup, scripts and styles."""
    return count_words(take_text(LexborHTMLParser(html)))


def take_text(document: LexborHTMLParser) -> str:
    """What a reader sees of a parsed page. The document is changed, so use it for this last."""
    if (body := document.body) is None:
        return ""
    body.strip_tags(_UNREAD)
    for element in body.css(_BREAKS):
        element.insert_before(" ")
        element.insert_after(" ")
    return body.text()


@cache
def _word() -> re.Pattern[str]:
    # \w leaves out accents, the vowels of Indian scripts and soft hyphens, which split no word.
    marks = "\U000e0000-\U000e01ef" + "".join(
        character
        for character in map(chr, range(0x20000))
        if unicodedata.category(character) in ("Mn", "Mc", "Me", "Cf") and character != "\u200b"
    )
    letter = rf"[^\W_{_CHINESE_OR_JAPANESE}]"
    # Looking through the marks is slow, and none is in ASCII.
    mark = rf"(?:(?![\x00-\x7f])[{marks}])"
    joint = rf"(?:['’\u2010\u2011-](?={letter})|(?<=\d)[.,](?=\d))"
    return re.compile(rf"{letter}++(?:{letter}++|{joint}|{mark})*+|(?![{_BLANK}]|{mark}).")
