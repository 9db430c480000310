"""Estimates how deep a page's elements nest, without parsing it.

Lexbor, the HTML parser, has no depth limit. Its time grows as the square of the depth, and no
timeout can interrupt it. lxml's limit is no substitute, because lxml nests differently: it closes
`<div/>`, for example. So here every element counts as open until it is clearly closed.
"""

import re
from collections.abc import Collection

MAX_NESTING = 10_000


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_TAG = re.compile(
    r"<!(?=--).*?(?:--!?>|\Z)"
    r"""|<(/?)([a-z][^\s/>]*+)((?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^>])*+)""",
    re.ASCII | re.IGNORECASE | re.DOTALL,
)
_VOID = _names("area base br col embed frame hr img input link meta param source track wbr")
_END_OF_TEXT = {
    name: re.compile(rf"</{name}[\s/>]|\Z", re.IGNORECASE)
    for name in _names("iframe noembed noframes script style textarea title xmp")
}
# Their end tags may be left out, or often are.
_INLINE = _names("a span")
_LOOSE = _INLINE | _names("p li dd dt td th tr tbody thead tfoot option optgroup rt rp")
_BLOCKS = _names(
    "article aside blockquote div dl li nav ol ruby section select table tbody td th tr ul"
)
# For a start tag: the element that it ends, and those that may lie between.
_ENDS = {
    **{name: ({name}, _INLINE) for name in ("a", "p", "option")},
    "li": ({"li"}, _INLINE | {"p"}),
    "tr": ({"tr"}, _INLINE | {"p", "td", "th"}),
    **{name: ({"dd", "dt"}, _INLINE | {"p"}) for name in ("dd", "dt")},
    **{name: ({"td", "th"}, _INLINE | {"p"}) for name in ("td", "th")},
}
# Only in SVG and MathML does `/>` close an element. These names lead back to HTML.
_LEAVES_FOREIGN = _names(
    "b big blockquote body br center code dd div dl dt em embed font h1 h2 h3 h4 h5 h6 head hr i "
    "img li listing menu meta nobr ol p pre ruby s small span strike strong sub sup table tt u ul "
    "var annotation-xml desc foreignobject mi mn mo ms mtext title"
)
_LOOK_BACK = 16


def is_nested_too_deeply(html: str) -> bool:
    if html.count("<") <= MAX_NESTING:
        return False
    stack: list[tuple[str, bool]] = []  # Each open element, and whether it holds SVG or MathML.
    at = 0
    while len(stack) <= MAX_NESTING and (tag := _TAG.search(html, at)):
        at = tag.end()
        if not tag[2]:
            continue
        name = tag[2].lower()
        if tag[1]:
            _close(stack, {name}, _LOOSE if name in _BLOCKS else _INLINE)
            continue
        in_foreign = bool(stack) and stack[-1][1]
        if name in ("svg", "math") or (in_foreign and name not in _LEAVES_FOREIGN):
            if not tag[3].endswith("/"):
                stack.append((name, True))
        elif name not in _VOID:
            if name in _ENDS:
                _close(stack, *_ENDS[name])
            elif name in _END_OF_TEXT and not in_foreign:
                at = next(_END_OF_TEXT[name].finditer(html, at)).start()
            stack.append((name, False))
    return len(stack) > MAX_NESTING


def _close(stack: list[tuple[str, bool]], names: Collection[str], between: Collection[str]) -> None:
    for depth in reversed(range(len(stack))[-_LOOK_BACK:]):
        if stack[depth][0] in names:
            del stack[depth:]
            return
        if stack[depth][0] not in between:
            return
