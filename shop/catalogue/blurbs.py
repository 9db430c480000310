"""A book's description, which is plain text with Markdown's emphasis, lists, quotes and links."""

import re

import nh3
from django.utils.html import linebreaks
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

from core.markup import URL_SCHEMES, body_of, clean_html

RULES = ["emphasis", "list", "blockquote", "link", "autolink", "escape", "newline"]
_MARKDOWN = MarkdownIt("zero", {"breaks": True}).enable(RULES)
_MARKS = re.compile(r"[*_\\<]|\]\(|^ *([->+]|\d+[.)] )", re.MULTILINE)
_ITEM = re.compile(r"^ *(?:[-+*]|\d\d?[.)]) (?![-* ]*$)", re.MULTILINE)
# Markdown would take these for emphasis or a list: M*A*S*H, "* * *" and "1939. Berlin."
_NOT_MARKS = re.compile(
    r"(?<=[A-Za-z0-9])\*++(?=[A-Za-z0-9])|^[-+* ]++$|^ *\d{3,9}[.)]", re.MULTILINE
)

_BLOCKS = "p|div|br|li|h[1-6]"
_HTML = re.compile(
    rf"(?i)</({_BLOCKS}|[abiu]|em|strong|span|ul|ol|font)>|<(p|br ?/?)>|&(amp|nbsp|quot|#\w+);"
)
_HIDES = re.compile(r"(?i)display: *none|visibility: *hidden")
_CLEANER = nh3.Cleaner(
    tags={"p", "div", "br", "ul", "ol", "li", "blockquote", "em", "i", "strong", "b", "a"},
    attributes={"a": {"href"}},
    url_schemes=URL_SCHEMES,
    url_relative="deny",  # It would lead to a page of the old shop.
)


def blurb_html(text: str) -> SafeString:
    if not _MARKS.search(text):
        return mark_safe(linebreaks(text, autoescape=True))
    text = _NOT_MARKS.sub(_escaped, text)
    if len(_ITEM.findall(text)) == 1:  # As under a quotation: "- The Times".
        text = _ITEM.sub(_escaped, text)
    return clean_html(_MARKDOWN.render(text))


def _escaped(marks: re.Match[str]) -> str:
    return re.sub(r"[-+*.)]", r"\\\g<0>", marks[0])


def blurb_text(text: str) -> str:
    """Without its marks, for feeds and search engines."""
    return body_of(blurb_html(text)).text().strip() if _MARKS.search(text) else text


def read_blurb(text: str) -> str:
    """Converts a description that is HTML. Any other stays as it is."""
    if not _HTML.search(text):
        return text
    if not re.search(rf"(?i)<({_BLOCKS})\b", text):
        text = text.replace("\n", "<br>")
    if re.search(r"(?i)hidden|display", text):
        body = body_of(text)
        for node in reversed(body.css("[hidden], [style]")):
            if "hidden" in node.attributes or _HIDES.search(node.attributes["style"] or ""):
                node.decompose()
        text = body.html or ""
    # A blurb has neither headings nor tables, so each of those becomes a paragraph.
    text = re.sub(r"(?i)(</?)(?:h[1-6]|tr|d[dt])\b", r"\1p", text)
    text = re.sub(r"(?i)</t[dh]>", " ", text)
    markdown = _to_markdown(_CLEANER.clean(text))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(map(str.rstrip, markdown.splitlines()))).strip()


def _to_markdown(html: str) -> str:
    from html_to_markdown import ConversionOptions, convert  # Only an import pays for loading it.

    # Passing options takes several times as long as the conversion.
    has_marks = "*" in html or "_" in html
    options = (
        ConversionOptions(escape_asterisks=True, escape_underscores=True) if has_marks else None
    )
    return convert(html, options).content or ""
