"""Resolves links to addresses. An address is a path and query, so it cannot name another host."""

import re
from collections.abc import Collection
from functools import lru_cache
from urllib.parse import SplitResult, quote, urljoin, urlsplit

import httpx

from analytics.sessionizer import uris
from analytics.sessionizer.errors import SessionizerError

_PORTS = {"http": 80, "https": 443}
_PLAIN_PATH = re.compile(r"(?:/[\w~-][\w.~-]*)+/?", re.ASCII)
_ESCAPE = re.compile("%[0-9A-Fa-f]{2}")
_UNRESERVED = re.compile(r"[\w.~-]", re.ASCII)
_BEFORE_QUERY = re.compile("[^?#]*")
_SPACE = "".join(map(chr, range(0x21)))
_SENT_AS_WRITTEN = "%/:@!$&'()*+,;=[]|"


class Site:
    """One scheme, host and port."""

    def __init__(self, url: str) -> None:
        invalid = SessionizerError(f"{url!r} is not a web address such as https://shop.example/.")
        try:
            parts = urlsplit(url.strip() if "://" in url else f"https://{url.strip()}")
            self._identity = _identity(parts)
            self.origin = f"{parts.scheme}://{httpx.URL(parts.geturl()).netloc.decode()}"
        except (ValueError, httpx.InvalidURL):
            raise invalid from None
        if parts.username is not None:
            raise SessionizerError("Give the address without a user name: a crawl cannot sign in.")
        if (start := self.address(parts.geturl(), self.origin)) is None:
            raise invalid
        self.start = start

    def url(self, address: str) -> str:
        return self.origin + address

    def address(self, link: str, base: str, encoding: str = "utf-8") -> str | None:
        """What a browser asks for on following the link from `base`; None if it leaves the site."""
        if _PLAIN_PATH.fullmatch(link) and base.startswith(self.origin + "/"):
            return link
        try:
            parts = urlsplit(absolute(link, base))
            if parts.scheme not in _PORTS or _identity(parts) != self._identity:
                return None
            return _normalise(parts.path, parts.query, encoding)
        except (ValueError, httpx.InvalidURL):
            return None


def absolute(link: str, base: str) -> str:
    """Browsers forgive spaces round a link, and backslashes. Raises ValueError if it is no URL."""
    link = _BEFORE_QUERY.sub(lambda path: path[0].replace("\\", "/"), link.strip(_SPACE), count=1)
    return urljoin(base, link)


def page_name(address: str, keep_query: Collection[str]) -> str:
    """The page that the sessionizer makes of a request for the address."""
    path, _, query = address.partition("?")
    return uris.decode(path) + uris.kept_query(query, keep_query)


def _identity(parts: SplitResult) -> tuple[str, int | None]:
    """Sites link to themselves with and without https and `www.`, and mean the same pages."""
    port = None if parts.port == _PORTS.get(parts.scheme) else parts.port
    return uris.bare_host(f"//{parts.netloc}"), port


@lru_cache(maxsize=10_000)
def _normalise(path: str, query: str, encoding: str) -> str:
    path = quote(path, _SENT_AS_WRITTEN, errors="surrogateescape")
    path = httpx.URL(
        f"//host{_ESCAPE.sub(_normalise_escape, path)}"
    ).raw_path.decode()  # Resolves `..`.
    # Browsers send a path as UTF-8, but a query in the encoding of the page.
    query = quote(query, _SENT_AS_WRITTEN + "?", encoding, "xmlcharrefreplace")
    return f"{path}?{query}" if query else path


def _normalise_escape(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    return character if _UNRESERVED.match(character) else escape[0].upper()
