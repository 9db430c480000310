"""Takes secrets out of URLs and masks addresses. Only what is known to be harmless is kept."""

import re
from collections.abc import Collection, Container
from functools import lru_cache
from ipaddress import ip_address, ip_network
from urllib.parse import quote, unquote

import iptocc
from django.urls import Resolver404, ResolverMatch, resolve

HIDDEN = "-"
MAX_PATH = 1000
MAX_QUERY = 500

PUBLIC_PARAMETERS = frozenset(
    {"sku", "slug", "pk", "words", "number", "name", "username", "seq", "which", "section", "path"}
    | {"id", "object_id", "book_id", "refund_id", "content_type_id", "app_label", "format"}
)
CAMPAIGN = frozenset(f"utm_{name}" for name in ("source", "medium", "campaign", "term", "content"))
PUBLIC_QUERIES = CAMPAIGN | {"page", "sort", "tags", "show", "chapter"}
# Elsewhere `q` may be a search of private messages.
CATALOGUE_PATH, CATALOGUE_QUERIES = "/books/", PUBLIC_QUERIES | {"q"}

UNKNOWN_ADDRESS = "0.0.0.0"
# By the number of bytes masked in an IPv4 address. One customer has a whole IPv6 /64 or /48.
IPV6_BITS_KEPT = (128, 48, 32, 24, 0)

_URL = re.compile(
    r"(?:(?P<scheme>[A-Za-z][\w+.-]*://)(?:[^/?#]*@)?(?P<host>[^/?#]*))?"
    r"(?P<path>[^?#]*)\??(?P<query>[^#]*)"
)
_PATH_PARAMETER = re.compile(r";[^/;=]*=[^/]*")  # Such as ;jsessionid=...
_HOLDS_A_LINK = re.compile(r"=|%3D|^(/|%2F)|(/|%2F){2}", re.IGNORECASE)
_PARAMETER_NAME = re.compile(r"[A-Za-z0-9_.-]{1,50}")
_PLAIN_WORDS = re.compile(r"\.?[a-z]{1,15}([-._][a-z]{1,15}){0,7}|[0-9]{0,6}")


def split_url(url: str) -> tuple[str, str, str, str]:
    """Scheme, host, path and query, without password or fragment. Any text will do."""
    parts = _URL.match(url)
    assert parts  # Each part is optional.
    return parts["scheme"] or "", parts["host"] or "", parts["path"], parts["query"]


def scrub_url(url: str, *, own: bool = False, keep_query: Collection[str] = ()) -> str:
    """A request's target or a referrer, fit to be stored.

    Another site's routes are unknown, so its paths stay whole, with the parameters that its
    owner names in `keep_query`. With `own`, the URL is this site's.
    """
    scheme, host, path, query = split_url(url)
    if own:
        path = own_path(unquote(path[:MAX_PATH]))
        return scheme + host + path + own_query(path, query)
    return (
        scheme
        + host
        + _PATH_PARAMETER.sub("", path)
        + _filter_query(query, CAMPAIGN.union(keep_query))
    )


def checked_parameter(name: str) -> str:
    """A query parameter that may tell another site's pages apart, such as `p` in `/?p=12`."""
    if name in CAMPAIGN:
        raise ValueError(f"{name!r} tells campaigns apart, not pages")
    if not _PARAMETER_NAME.fullmatch(name):
        raise ValueError(f"{name!r} is not a parameter's name such as p or page_id")
    return name


def own_query(path: str, query: str) -> str:
    return _filter_query(query, CATALOGUE_QUERIES if path == CATALOGUE_PATH else PUBLIC_QUERIES)


def _filter_query(query: str, names: Container[str]) -> str:
    if not query:
        return ""
    pairs = (pair.partition("=") for pair in query[:MAX_QUERY].split("&"))
    safe = [
        f"{n}={value}" for n, _, value in pairs if n in names and not _HOLDS_A_LINK.search(value)
    ]
    return f"?{'&'.join(safe)}" if safe else ""


@lru_cache(maxsize=4096)
def own_path(path: str) -> str:
    """Takes a decoded path on this site, and returns it quoted, with its secrets hidden."""
    try:
        return routed_path(path, resolve(path))
    except Resolver404:
        return unknown_path(path)


def routed_path(path: str, match: ResolverMatch) -> str:
    """Hides each parameter of the route that is not in PUBLIC_PARAMETERS."""
    fixed = match.extra_kwargs or ()  # type: ignore[attr-defined]
    named = [(name, value) for name, value in match.kwargs.items() if name not in fixed]
    private = [*match.args, *(value for name, value in named if name not in PUBLIC_PARAMETERS)]
    head, tail = path, ""
    for value in filter(None, reversed(private)):
        head, found, after = head.rpartition(str(value))
        if not found:  # A converter has changed it.
            return unknown_path(path)
        tail = HIDDEN + after + tail
    return quoted(head + tail)


def quoted(path: str) -> str:
    return quote(path[:MAX_PATH], safe="/:@+,", errors="replace")[:MAX_PATH]


def unknown_path(path: str) -> str:
    """It may be a mistyped secret link, so only plain words and small numbers are kept."""
    parts = path[:MAX_PATH].split("/")
    return "/".join(part if _PLAIN_WORDS.fullmatch(part) else HIDDEN for part in parts)


def country_field(address: str) -> str:
    """For the end of a line, since a masked address no longer tells its country."""
    return f" country={code}" if (code := iptocc.country_code(address)) else ""


@lru_cache(maxsize=10_000)
def mask_address(client: str, mask_bytes: int) -> str:
    """Zeroes the end of an IP address. A host name has no safe part, so none of it is kept."""
    try:
        address = ip_address(client.partition("%")[0])
    except ValueError:
        return UNKNOWN_ADDRESS
    address = getattr(address, "ipv4_mapped", None) or address
    bits = 32 - 8 * mask_bytes if address.version == 4 else IPV6_BITS_KEPT[mask_bytes]
    return str(ip_network((address, bits), strict=False).network_address)
