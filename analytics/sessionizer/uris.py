"""Normalises hosts, paths and queries, one string at a time. `columns` does whole columns."""

import re
from collections.abc import Collection
from urllib.parse import unquote, urlsplit

_UNDECODABLE_BYTE = re.compile("[\udc80-\udcff]")

# Hosts by which a server knows itself, and which say nothing of the site that it serves.
_LOOPBACK = r"localhost(?:\.localdomain)?|127(?:\.[0-9]+){3}|\[?::1\]?"
_ADDRESS = r"[0-9]+(?:\.[0-9]+){3}|\[[0-9a-f:.]+\]|[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*"
_MACHINE = r"[a-z0-9_-]+|[a-z0-9_.-]+\.(?:local|localdomain|internal|lan|home\.arpa)"


def bare_host(site: str) -> str:
    """`shop.example` for `https://WWW.Shop.example:443/`. Raises ValueError if there is none."""
    host = urlsplit(site if "//" in site else f"//{site}").hostname or ""
    host = host.rstrip(".").removeprefix("www.")
    if not re.fullmatch(r"[\w.:-]+", host):
        raise ValueError(f"{site!r} is not a host name")
    # Browsers send international names in their ASCII form.
    return host if host.isascii() else host.encode("idna").decode()


def host_pattern(site: str) -> str:
    """A regular expression for the site's host, in any case, with any port and `www.`."""
    host = bare_host(site)
    written = f"[{host}]" if ":" in host else host
    return rf"(?i:(?:www\.)?{re.escape(written)})\.?(?::[0-9]*)?"


def server_pattern(site: str = "") -> str:
    """A regular expression for a server's own name or address, with any port.

    If the site itself is named by an IP address or a machine name, other addresses or machine
    names are other sites, so they do not match.
    """
    is_local = re.fullmatch(_LOOPBACK, site)
    kinds = [kind for kind in (_ADDRESS, _MACHINE) if is_local or not re.fullmatch(kind, site)]
    return rf"(?i:{'|'.join([_LOOPBACK, *kinds])})\.?(?::[0-9]*)?"


def decode(text: str) -> str:
    """Percent-decode. Bytes that are not UTF-8 stay encoded, so such pages stay distinct."""
    return encode_undecodable(unquote(text, errors="surrogateescape"))


def encode_undecodable(text: str) -> str:
    return _UNDECODABLE_BYTE.sub(lambda byte: f"%{ord(byte[0]) - 0xDC00:02X}", text)


def is_decodable(text: str) -> bool:
    return not _UNDECODABLE_BYTE.search(unquote(text, errors="surrogateescape"))


def kept_query(query: str, names: Collection[str]) -> str:
    """The named parameters, decoded and sorted, with their `?`; or nothing."""
    parameters = (decode(parameter) for parameter in query.split("&"))
    kept = sorted(parameter for parameter in parameters if parameter.partition("=")[0] in names)
    return "?" + "&".join(kept) if kept else ""
