"""Markdown and HTML that people wrote, made safe to show in a page."""

import nh3
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token
from selectolax.lexbor import LexborHTMLParser, LexborNode

from core.images import Picture

_BLOCKS = "blockquote br dd dl dt h2 h3 h4 h5 h6 hr li ol p pre table tbody td th thead tr ul"
_INLINE = "a abbr b cite code del em i q rp rt ruby s small strong sub sup u"
TAGS = {*_BLOCKS.split(), *_INLINE.split()}
URL_SCHEMES = {"http", "https", "mailto", "tel"}

_ATTRIBUTES = {"*": {"dir", "lang"}, "a": {"href", "title"}, "ol": {"start"}}
_CLEANER = nh3.Cleaner(tags=TAGS, attributes=_ATTRIBUTES, url_schemes=URL_SCHEMES)
_WITH_PICTURES = nh3.Cleaner(
    tags={*TAGS, "img"},
    attributes=_ATTRIBUTES
    | {"img": {"src", "srcset", "sizes", "alt", "width", "height", "loading"}},
    url_schemes=URL_SCHEMES,
)


def parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


_MARKDOWN = parser()


def demote_titles(tokens: list[Token]) -> None:
    """The page's own title is its one h1."""
    for token in tokens:
        if token.tag == "h1":
            token.tag = "h2"


def body_of(html: str) -> LexborNode:
    """A fragment, parsed as a browser would within a page."""
    body = LexborHTMLParser(f"<body>{html}").body
    assert body is not None
    return body


def clean_html(html: str) -> SafeString:
    """Keeps the text, its structure and its links; drops scripts, styles and pictures."""
    return mark_safe(_CLEANER.clean(html))


def from_markdown(text: str) -> SafeString:
    """CommonMark with tables. HTML in it is shown as typed.

    Only the site's own pictures are shown, since one on another host would tell that host who is
    reading. Any other becomes its description.
    """
    tokens = _MARKDOWN.parse(text)
    demote_titles(tokens)
    for image in (c for token in tokens for c in token.children or () if c.type == "image"):
        if picture := Picture.at(str(image.attrs["src"])):
            width, height = picture.size
            image.attrs |= {"width": width, "height": height, "loading": "lazy"}
            image.attrs |= {"srcset": picture.srcset, "sizes": "min(40rem, 100vw)"}
        else:
            image.type = "text"
    return mark_safe(_WITH_PICTURES.clean(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})))
