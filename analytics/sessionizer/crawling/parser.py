"""Parses an HTML page for its word count and links."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser
from w3lib.encoding import html_to_unicode

from analytics.sessionizer.crawling.addresses import Site, absolute
from analytics.sessionizer.crawling.fetcher import AGENT, Body, Failure, Skip
from analytics.sessionizer.crawling.nesting import MAX_NESTING, is_nested_too_deeply
from core.words import count_words, take_text

_REFRESH = re.compile(r"""\s*[\d.]+\s*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)
_DIRECTIVES_WITH_VALUES = ("max-", "unavailable_after")


@dataclass(frozen=True)
class Page:
    words: int
    links: dict[str, bool]  # For each address on the site, whether a robot may follow the link.


def parse_page(body: Body, site: Site, address: str) -> Page | Failure:
    encoding, html = html_to_unicode(body.content_type, body.content)
    if encoding.startswith("utf"):  # Browsers send the queries of a UTF-16 page as UTF-8.
        encoding = "utf-8"
    if is_nested_too_deeply(html):
        return Failure(Skip.UNREADABLE, f"elements nested over {MAX_NESTING:,} deep")
    document = LexborHTMLParser(html)
    base = site.url(address)
    if element := document.css_first("base[href]"):
        with suppress(ValueError):
            base = absolute(element.attrs.sget("href"), base)
    may_follow = not any(map(_says_nofollow, [body.robots_header, *_robots_tags(document)]))
    links: dict[str, bool] = {}
    for link, relation in _links(document):
        if (target := site.address(link, base, encoding)) and not links.get(target):
            links[target] = may_follow and "nofollow" not in relation.lower()
    return Page(count_words(take_text(document)), links)


def _links(document: LexborHTMLParser) -> Iterator[tuple[str, str]]:
    """Whatever makes a browser ask for another page, with its `rel`."""
    for element in document.css("a[href], area[href], frame[src], iframe[src]"):
        attributes = element.attributes
        yield attributes.get("href") or attributes.get("src") or "", attributes.get("rel") or ""
    for element in document.css('meta[http-equiv="refresh" i]'):
        if refresh := _REFRESH.match(element.attrs.sget("content")):
            yield refresh[1], ""


def _robots_tags(document: LexborHTMLParser) -> list[str]:
    tags = document.css(f'meta[name="robots" i], meta[name="{AGENT}" i]')
    return [tag.attrs.sget("content") for tag in tags]


def _says_nofollow(directives: str) -> bool:
    """`otherbot: noindex, nofollow` is for that robot alone."""
    is_for_us = True
    for directive in directives.lower().split(","):
        name, colon, rest = directive.strip().partition(":")
        if name.startswith(_DIRECTIVES_WITH_VALUES):
            continue
        if colon:
            is_for_us, name = name == AGENT.lower(), rest
        if is_for_us and {"nofollow", "none"} & set(name.split()):
            return True
    return False
