"""The few things in a book's CSS that carry meaning. The reader's own type does the rest."""

import re
from itertools import chain
from typing import Any

import tinycss2

from shop.epub.archive import Archive
from shop.epub.limits import MEGABYTE
from shop.epub.trees import kinds_of
from shop.epub.xhtml import Element

# For each property: what its value must hold, and the class or tag that stands for it.
MEANINGS = {
    "text-align": {"center": "centred", "right": "right"},
    "font-style": {"italic": "i", "oblique": "i"},
    "font-weight": {"bold": "b", "700": "b", "800": "b", "900": "b"},
    "font-variant": {"small-caps": "small-caps"},
    "text-decoration": {"underline": "u", "line-through": "s"},
    "vertical-align": {"super": "sup", "sub": "sub"},
    "text-emphasis": dict.fromkeys(["filled", "open", "dot", "sesame", "circle"], "emphasis-dots"),
    "text-combine": {"horizontal": "upright", "all": "upright"},
}
PROPERTY = re.compile(
    rf"(?:-epub-|-webkit-)?({'|'.join(MEANINGS)})(?:-style|-upright|-caps|-line)?"
)
SELECTOR = re.compile(r"(\w*)\.([\w-]+)")
VERSE = {"poem", "poetry", "verse", "stanza", "song", "hymn", "lyrics"}
SHEETS_PER_PAGE = 20

Style = dict[str, str]  # A property, and what it comes to: "" for nothing.
Rules = dict[tuple[str, str], Style]  # By tag, which may be "", and class.


class Stylesheets:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._read: dict[str, Rules] = {}

    def of_page(self, root: Element, path: str) -> list[Rules]:
        sheets = []
        for element in list(root.iter("link", "style"))[:SHEETS_PER_PAGE]:
            if element.tag == "style":
                sheets.append(self._parse((element.text or "")[:MEGABYTE], path, imports=True))
            elif element.get("rel", "").lower() == "stylesheet":
                sheets.append(self._load(element.get("href", ""), path, imports=True))
        return [sheet for sheet in sheets if sheet]

    def _load(self, href: str, base: str, *, imports: bool) -> Rules:
        address = self._archive.locate(href, base)
        if not address or address.path not in self._archive:
            return {}
        if address.path not in self._read:
            self._read[address.path] = {}
            if self._archive.size(address.path) <= MEGABYTE:
                css = self._archive.stylesheet(address.path)
                self._read[address.path] = self._parse(css, address.path, imports=imports)
        return self._read[address.path]

    def _parse(self, css: str, path: str, *, imports: bool) -> Rules:
        rules: Rules = {}
        imported = 0
        for rule in tinycss2.parse_stylesheet(css, skip_comments=True, skip_whitespace=True):
            if rule.type == "at-rule" and rule.lower_at_keyword == "import" and imports:
                href = _flat(rule.prelude)
                if (imported := imported + 1) <= SHEETS_PER_PAGE:
                    rules |= self._load(href, path, imports=False)
            elif rule.type == "qualified-rule" and (style := _style(rule.content)):
                for selector in _flat(rule.prelude).split(","):
                    if simple := SELECTOR.fullmatch(selector.strip()):
                        key = simple[1].lower(), simple[2]
                        rules[key] = rules.get(key, {}) | style
        return rules


def meanings_of(element: Element, sheets: list[Rules]) -> set[str]:
    classes = element.get("class", "").split()
    style = {"text-align": MEANINGS["text-align"].get(element.get("align", "").lower(), "")}
    for tag in ("", element.tag):
        for sheet in sheets:
            for name in classes:
                style |= sheet.get((tag, name), {})
    if inline := element.get("style"):
        style |= _style(inline[:2000])
    is_verse = not VERSE.isdisjoint([*classes, *kinds_of(element)])
    return {*style.values(), "verse" if is_verse else ""} - {""}


def _style(declarations: Any) -> Style:
    style = {}
    for each in tinycss2.parse_blocks_contents(declarations):
        if each.type == "declaration" and (known := PROPERTY.fullmatch(each.lower_name)):
            value, meanings = _flat(each.value).lower(), MEANINGS[known[1]]
            style[known[1]] = next((meanings[word] for word in meanings if word in value), "")
    return style


def _flat(tokens: list[Any]) -> str:
    """Without going into brackets, which may nest without end; `url(…)` gives its address."""
    opened = (
        token.arguments if getattr(token, "name", "") == "url" else [token] for token in tokens
    )
    return "".join(
        "#" if token.type == "hash" else str(getattr(token, "value", "?"))
        for token in chain.from_iterable(opened)
    )
