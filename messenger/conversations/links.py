"""Turns the web addresses in a message into links, and escapes everything else.

Django's `urlize` misses an address that touches Chinese text, and turns `&copy=` in one into `©=`.
"""

import re
from itertools import islice

from django.core.exceptions import ValidationError
from django.core.validators import URLValidator
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

MAX_LINKS = 50
# A URL ends at a space, a quote, CJK punctuation, or a control character that could disguise it.
URL = re.compile(
    r"(?<![a-z0-9@./])(?:https?://|www\.)"
    r"[^\s<>\"\\\x00-\x1f«»\u060c\u061c\u200b-\u206f\u3001-\u3003\u3008-\u301f\uff01-\uff20]+",
    re.IGNORECASE,
)
SENTENCE_PUNCTUATION = ".,:;!?'*"
_validate = URLValidator(schemes=["http", "https"])


def linkify(text: str) -> SafeString:
    parts, done = [], 0
    for match in islice(URL.finditer(text), MAX_LINKS):
        typed = _trim(match[0])
        address = f"https://{typed}" if typed.lower().startswith("www.") else typed
        try:
            _validate(address)
        except ValidationError:
            continue
        link = '<a href="{}" rel="nofollow noopener ugc" target="_blank" dir="ltr">{}</a>'
        parts += [escape(text[done : match.start()]), format_html(link, address, typed)]
        done = match.start() + len(typed)
    return mark_safe("".join([*parts, escape(text[done:])]))


def _trim(address: str) -> str:
    """Drops the punctuation and the closing brackets that belong to the sentence around it."""
    unmatched = {end: address.count(end) - address.count(start) for start, end in ("()", "[]")}
    length = len(address)
    while (last := address[length - 1]) in SENTENCE_PUNCTUATION or unmatched.get(last, 0) > 0:
        unmatched[last] = unmatched.get(last, 0) - 1
        length -= 1
    return address[:length]
