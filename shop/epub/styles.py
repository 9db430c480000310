"""Reads the small part of an EPUB's CSS that carries meaning, in the reader's terms."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby, islice
from typing import Any, NamedTuple

import cssselect2
import tinycss2
from django.utils.translation import gettext as _

from shop.epub.limits import MEGABYTE
from shop.epub.package import Archive
from shop.epub.remarks import Remarks
from shop.epub.xhtml import EPUB_TYPE, Element

SHEETS_PER_PAGE = 20
MAX_SELECTORS = 5000  # For one page.

# For each property: words to look for in its value, and the class or tag that each becomes.
MEANINGS = {
    "text-align": {"center": "centred", "right": "right"},
    "font-style": {"italic": "i", "oblique": "i"},
    "font-weight": {"bold": "b", "700": "b", "800": "b", "900": "b"},
    "font-variant": {"small-caps": "small-caps"},
    "font-family": {"monospace": "code"},
    "text-decoration": {"underline": "u", "line-through": "s"},
    "vertical-align": {"super": "sup", "sub": "sub"},
    "text-emphasis": dict.fromkeys(["filled", "open", "dot", "sesame", "circle"], "emphasis-dots"),
    "text-combine": {"horizontal": "upright", "all": "upright"},
    "white-space": {"pre-line": "keeps-lines", "pre": "keeps-spaces", "spaces": "keeps-spaces"},
    "display": {"none": "hidden", "inline": "", "block": "own-line"},
    "visibility": {"hidden": "hidden"},
    "float": {"right": "apart"},
    "position": {"absolute": "apart"},
    "writing-mode": {"vertical-rl": "vertical", "tb-rl": "vertical"},
}
SIDES = ("top", "right", "bottom", "left")
BOXES = ("margin", "padding")
# A rule for every `p` or `h2` sets the book's look. Of such a rule, only these carry meaning.
STRUCTURE = {"display", "white-space", "list-style", "direction", "writing-mode", "content"}
PROPERTY = re.compile(
    rf"(?:-epub-|-webkit-)?({'|'.join(sorted({*MEANINGS, *STRUCTURE}))}|text-indent"
    rf"|(?:margin|padding)(?:-(?:{'|'.join(SIDES)}))?)(?:-style|-upright|-caps|-line|-type)?"
)
LENGTH = re.compile(r"(-?[0-9]{0,6}\.?[0-9]{1,9})(r?em|px|pt|%)")
EMS_IN = {"em": 1, "rem": 1, "px": 1 / 16, "pt": 1 / 12, "%": 0.25}
MIN_GAP = 0.7  # In ems.
MAX_INDENT = 6
INDENTS = [f"indent-{ems}" for ems in range(1, MAX_INDENT + 1)]
# Matching these takes time that grows faster than the page.
COSTLY = re.compile(r"~(?!=)|:has\(|:nth-(last-)?of-type|\bof\b|(\S+\s+){7}")

Style = dict[str, str]  # By property.


class Rule(NamedTuple):
    selector: Any
    style: Style
    important: Style


class Stylesheets:
    def __init__(self, archive: Archive, remarks: Remarks) -> None:
        self._archive, self._remarks = archive, remarks
        self._files: dict[str, list[Rule]] = {}
        self._matcher = lru_cache(maxsize=8)(self._new_matcher)

    def of_page(self, root: Element, path: str) -> dict[Element, Style]:
        """What the page's rules and attributes declare for each element, without inheritance."""
        sources = []
        for element in islice(root.iter("link", "style"), SHEETS_PER_PAGE):
            if element.tag == "style":
                sources.append((path, (element.text or "")[:MEGABYTE]))
            elif element.get("rel", "").lower() == "stylesheet":
                sources.append((self._located(element.get("href", ""), path), ""))
        matcher, styles = self._matcher(tuple(sources)), {}
        for wrapper in cssselect2.ElementWrapper.from_html_root(root).iter_subtree():
            element, style, important = wrapper.etree_element, Style(), Style()
            for _specificity, _order, pseudo, rule in matcher.match(wrapper):
                if not pseudo:
                    style |= rule.style
                    important |= rule.important
                elif re.search(r"counter|attr|\"[^\"]*\w", rule.style.get("content", "")):
                    self._remarks.add(
                        _("Words or numbers that a style adds were left out of"), path
                    )
            if inline := element.get("style"):
                own, own_important = _declared(inline[:2000])
                style, important = style | own, important | own_important
            if style or important:
                styles[element] = style | important
        return styles

    def _new_matcher(self, sources: tuple[tuple[str, str], ...]) -> Any:
        matcher = cssselect2.Matcher()
        rules = (
            rule
            for path, css in sources
            for rule in (self._parse(css, path) if css else self._load(path))
        )
        for rule in islice(rules, MAX_SELECTORS):
            matcher.add_selector(rule.selector, rule)
        if next(rules, None):
            self._not_understood(sources[-1][0])
        return matcher

    def _located(self, href: str, base: str) -> str:
        location = self._archive.locate(href, base)
        return location.path if location and location.path in self._archive else ""

    def _load(self, path: str, *, imports: bool = True) -> list[Rule]:
        if path and path not in self._files and not path.endswith("html"):
            self._files[path] = []
            if self._archive.size(path) > MEGABYTE:
                self._not_understood(path)
            else:
                rules = self._parse(self._archive.stylesheet(path), path, imports=imports)
                self._files[path] = list(islice(rules, MAX_SELECTORS + 1))
        return self._files.get(path, [])

    def _parse(self, css: Any, path: str, *, imports: bool = True) -> Iterator[Rule]:
        rule: Any
        for rule in tinycss2.parse_stylesheet(css, skip_comments=True, skip_whitespace=True):
            keyword = getattr(rule, "lower_at_keyword", "")
            if rule.type == "qualified-rule":
                yield from self._rules(rule, path)
            elif keyword == "import" and imports:
                yield from self._load(self._located(_address(rule.prelude), path), imports=False)
            elif keyword == "media" and _words(rule.prelude) in ("all", "screen"):
                for inner in tinycss2.parse_rule_list(rule.content or []):
                    if inner.type == "qualified-rule":
                        yield from self._rules(inner, path)
            elif keyword == "font-face":
                self._remarks.add(_("The reader’s own font takes the place of those in"), path)

    def _rules(self, rule: Any, path: str) -> Iterator[Rule]:
        style, important = _declared(rule.content)
        for is_comma, tokens in groupby(rule.prelude, lambda token: token == ","):
            if is_comma or not (style or important):
                continue
            if (selector := _compiled(list(tokens))) is None:
                if not all(name.startswith(BOXES) for name in style | important):
                    self._not_understood(path)
            elif selector.specificity > (0, 0, 1):
                yield Rule(selector, style, important)
            elif structure := {n: v for n, v in (style | important).items() if n in STRUCTURE}:
                yield Rule(selector, structure, {})

    def _not_understood(self, path: str) -> None:
        self._remarks.add(_("Some styles were too complex to follow in"), path)


def _compiled(tokens: list[Any]) -> Any:
    try:
        text = tinycss2.serialize(tokens).strip()
        text = re.sub(r"(epub|\*)(\||\\:)type", EPUB_TYPE, text).replace("xml|lang", "lang")
        is_cheap = len(text) < 300 and not COSTLY.search(text)
        return cssselect2.compile_selector_list(text)[0] if is_cheap else None
    except (cssselect2.SelectorError, RecursionError, SyntaxError):
        return None


def _declared(declarations: Any) -> tuple[Style, Style]:
    """The ordinary ones, and those marked as important."""
    styles: tuple[Style, Style] = {}, {}
    for each in tinycss2.parse_blocks_contents(declarations):
        if each.type == "declaration" and (known := PROPERTY.fullmatch(each.lower_name)):
            name, value, style = known[1], _words(each.value), styles[each.important]
            if name not in BOXES:
                style[name] = value
            elif given := value.split():
                around = [*given, given[1]] if len(given) == 3 else given * 4
                style |= {f"{name}-{side}": size for side, size in zip(SIDES, around, strict=False)}
    return styles


def _words(tokens: list[Any]) -> str:
    """It enters no brackets, which may nest deeply."""
    words = (
        getattr(token, "name", "")
        if token.type.endswith(("block", "function"))
        else token.serialize()
        for token in tokens
        if token.type not in ("error", "comment")
    )
    return "".join(words).lower().strip()


def _address(tokens: list[Any]) -> str:
    opened = (part for token in tokens for part in getattr(token, "arguments", [token]))
    return next((str(each.value) for each in opened if each.type in ("string", "url")), "")


def meanings_of(style: Style) -> set[str]:
    found = (
        next((meaning for word, meaning in MEANINGS[name].items() if word in value), "")
        for name, value in style.items()
        if name in MEANINGS
    )
    return set(found) - {""}


def spacing_of(style: Style, *, is_line: bool, flow: str) -> set[str]:
    """Gaps and indents, as classes. `flow` is "ltr", "rtl" or "vertical"."""
    start, before, after = {
        "ltr": ("left", "top", "bottom"),
        "rtl": ("right", "top", "bottom"),
        "vertical": ("top", "right", "left"),
    }[flow]

    def room(side: str) -> float:
        return sum(_ems(style.get(f"{box}-{side}", "")) for box in BOXES)

    # Every paragraph's first line is indented by the reader, and a hanging indent is none.
    first_line = _ems(style.get("text-indent", ""))
    indent = round(room(start) + (first_line if is_line else min(first_line, 0)))
    gaps = {"gap-before": room(before), "gap-after": room(after)}
    classes = {name for name, ems in gaps.items() if ems >= MIN_GAP}
    return classes | set(INDENTS[: max(indent, 0)][-1:])


def _ems(length: str) -> float:
    found = LENGTH.fullmatch(length)
    return float(found[1]) * EMS_IN[found[2]] if found else 0
