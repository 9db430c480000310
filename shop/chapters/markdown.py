"""Renders a chapter's Markdown as HTML of the same form as an imported chapter's."""

import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import nh3
from django.utils.translation import gettext as _
from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.container import container_plugin
from mdit_py_plugins.footnote import footnote_plugin

from core import markup
from core.errors import Invalid

MAX_CHARACTERS = 200_000
MAX_LABEL = 100
PICTURE_FOLDER = "images/"
LAYOUTS = ("verse", "centred", "right")

_CLEANER = nh3.Cleaner(
    tags={*markup.TAGS, "aside", "div", "img"},
    attributes={
        "a": {"href", "id", "role", "title"},
        "aside": {"id", "role"},
        "img": {"alt", "src", "title"},
        "ol": {"start"},
    },
    allowed_classes={"div": set(LAYOUTS)},
    url_schemes=markup.URL_SCHEMES,
)


class Rendered(NamedTuple):
    html: str
    # Warnings for the writer about what readers will not see.
    remarks: list[str]


def render_markdown(text: str, pictures: Collection[str] = ()) -> Rendered:
    """`pictures` names the chapter's own pictures. Any other is replaced by its description."""
    if len(text) > MAX_CHARACTERS:
        raise Invalid(_("A chapter may have at most %s characters.") % f"{MAX_CHARACTERS:,}")
    # The plug-in looks for a label's end from every `[^`, which could take quadratic time.
    if re.search(rf"\[\^[^ \n\]]{{{MAX_LABEL + 1}}}", text):
        raise Invalid(_("A footnote's label may have at most %d characters.") % MAX_LABEL)
    env: dict[str, Any] = {}
    tokens = _MARKDOWN.parse(text, env)
    _break_verse_lines(tokens)
    _number_notes(tokens)
    markup.demote_titles(tokens)
    remarks = [*_drop_other_pictures(tokens, pictures), *_unused_notes(env)]
    html = _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, env)
    return Rendered(_CLEANER.clean(html), list(dict.fromkeys(remarks)))


def _break_verse_lines(tokens: list[Token]) -> None:
    depth = 0
    for token in tokens:
        if token.type.startswith("container_verse_"):
            depth += token.nesting
        for child in token.children or ():
            if depth and child.type == "softbreak":
                child.type = "hardbreak"


def _number_notes(tokens: list[Token]) -> None:
    """Puts the number inside a note's first paragraph, so that the two share a line."""
    for at, token in enumerate(tokens):
        if token.type == "footnote_open" and tokens[at + 1].type == "paragraph_open":
            number = Token("text", "", 0, content=f"{token.meta['id'] + 1}. ")
            tokens[at + 2].children = [number, *(tokens[at + 2].children or ())]


def _drop_other_pictures(tokens: list[Token], pictures: Collection[str]) -> list[str]:
    own = {PICTURE_FOLDER + name for name in pictures}
    remarks = []
    for token in tokens:
        for child in token.children or ():
            if child.type == "image" and (source := child.attrs["src"]) not in own:
                child.type = "text"
                remark = _("%s is not one of this chapter's pictures, so it is not shown.")
                remarks.append(remark % str(source)[:200])
    return remarks


def _unused_notes(env: dict[str, Any]) -> list[str]:
    notes = env.get("footnotes", {}).get("refs", {})
    remark = _("Nothing refers to the footnote [^%s], so it is not shown.")
    return [remark % label.removeprefix(":") for label, number in notes.items() if number < 0]


# The HTML for each token type. `again` distinguishes the marks of a note that is cited twice.
_FOOTNOTE_HTML = {
    "footnote_ref": '<sup><a role="doc-noteref" href="#c-note-{n}" id="c-mark-{n}{again}">'
    "{n}</a></sup>",
    "footnote_open": '<aside role="doc-footnote" id="c-note-{n}">',
    "footnote_anchor": ' <a role="doc-backlink" href="#c-mark-{n}{again}">\u21a9\ufe0e</a>',
    "footnote_close": "</aside>\n",
    "footnote_block_open": "",
    "footnote_block_close": "",
}


def _footnote_part(renderer: Any, tokens: Sequence[Token], at: int, *unused: Any) -> str:
    meta = tokens[at].meta
    again = f"-{meta['subId']}" if meta.get("subId") else ""
    return _FOOTNOTE_HTML[tokens[at].type].format(n=meta.get("id", 0) + 1, again=again)


def _parser() -> MarkdownIt:
    parser = markup.parser().use(footnote_plugin, inline=False)
    for layout in LAYOUTS:
        parser.use(container_plugin, layout)
    for kind in _FOOTNOTE_HTML:
        parser.add_render_rule(kind, _footnote_part)
    return parser


_MARKDOWN = _parser()
