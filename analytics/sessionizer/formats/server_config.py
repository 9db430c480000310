"""A format string, out of the line of configuration that it was pasted in."""

import re
from typing import NamedTuple

_COMMON = '%h %l %u %t "%r" %>s %b'
_COMBINED = f'{_COMMON} "%{{Referer}}i" "%{{User-Agent}}i"'
_NICKNAMES = {"common": _COMMON, "combined": _COMBINED, "vhost_combined": f"%v:%p {_COMBINED}"}

_DOUBLE_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_SINGLE_QUOTED = r"'(?:[^'\\]|\\.)*+'"
_STRING = f"{_DOUBLE_QUOTED}|{_SINGLE_QUOTED}"
_COMMENT = r"#[^\n]*+"
_ESCAPE_SETTING = r"(?:escape=(?P<escape>\w+)\s+)?"
_NGINX_END = rf"(?:;\s*(?:{_COMMENT})?)?"
_PASTED = [
    re.compile(pattern, flags=re.DOTALL | re.IGNORECASE)
    for pattern in (
        rf"(?:LogFormat\s+|CustomLog\s+(?:{_DOUBLE_QUOTED}|\S+)\s+)?"
        rf"(?P<strings>{_DOUBLE_QUOTED})(?:\s+[\w=!-]+)*;?",
        rf"log_format\s+[\w.-]+\s+{_ESCAPE_SETTING}"
        rf"(?P<strings>(?:(?:{_STRING}|{_COMMENT})\s*)+){_NGINX_END}",
        rf"(?:[\w.-]+\s+)??{_ESCAPE_SETTING}"
        rf"(?P<strings>(?:(?:{_SINGLE_QUOTED}|{_COMMENT})\s*)+){_NGINX_END}",
    )
]
_ESCAPED = {"t": "\t", "n": "\n"}


class FormatString(NamedTuple):
    text: str
    escape: str  # As nginx names it: default, json or none.


def format_string(pasted: str) -> FormatString:
    text = re.sub(r"\\\r?\n", "", pasted).strip()  # Apache's continued lines.
    text = _NICKNAMES.get(text.lower(), text)
    escape = None
    if match := next(filter(None, (pattern.fullmatch(text) for pattern in _PASTED)), None):
        pieces = re.findall(f"{_STRING}|{_COMMENT}", match["strings"], flags=re.DOTALL)
        text = "".join(piece[1:-1] for piece in pieces if not piece.startswith("#"))
        escape = match.groupdict().get("escape")
    text = re.sub(r"""\\(["'\\tn])""", lambda code: _ESCAPED.get(code[1], code[1]), text).strip()
    return FormatString(text, escape or ("json" if text.startswith("{") else "default"))
