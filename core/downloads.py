"""Downloads a file that somebody named by its URL, from public addresses only."""

import asyncio
import socket
from functools import cache
from ipaddress import IPv6Address, ip_address, ip_network

import httpx
from django.utils.translation import gettext as _

from core.errors import Invalid

MAX_SECONDS = 20
MAX_REDIRECTS = 5
PUBLIC_IPV6 = ip_network("2000::/3")
HEADERS = {"User-Agent": "Bookhall", "Accept-Encoding": "identity"}

_tls = cache(httpx.create_ssl_context)


def is_public(text: str) -> bool:
    address = ip_address(text)
    # Outside that range, and in a tunnel's, an IPv6 address may stand for a private IPv4 one.
    if isinstance(address, IPv6Address) and (address not in PUBLIC_IPV6 or address.sixtofour):
        return False
    return address.is_global and not address.is_multicast


def download(url: str, max_bytes: int) -> bytes:
    """Raises `Invalid`. The time limit is for all of it, however slowly the server answers."""
    try:
        return asyncio.run(asyncio.wait_for(_follow(httpx.URL(url), max_bytes), MAX_SECONDS))
    except TimeoutError:
        raise Invalid(_("It took over %d seconds.") % MAX_SECONDS) from None
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, OverflowError) as error:
        raise Invalid(_("Its server could not be reached.")) from error


async def _follow(url: httpx.URL, max_bytes: int) -> bytes:
    for _request in range(MAX_REDIRECTS + 1):
        # It connects to the address that was checked, since a second lookup could give another.
        checked = url.copy_with(host=await _public_address(url), userinfo=b"")
        headers = HEADERS | {"Host": url.netloc.decode()}
        tls_name = {"sni_hostname": url.raw_host.decode()}
        async with (
            httpx.AsyncClient(verify=_tls(), trust_env=False, timeout=MAX_SECONDS) as client,
            client.stream("GET", checked, headers=headers, extensions=tls_name) as reply,
        ):
            if not reply.has_redirect_location:
                return await _body(reply, max_bytes)
            url = url.join(reply.headers["Location"])
    raise Invalid(_("It redirects too often."))


async def _public_address(url: httpx.URL) -> str:
    if url.scheme not in ("http", "https") or not url.host:
        raise Invalid(_("It is not an http or https address."))
    lookup = asyncio.get_running_loop().getaddrinfo
    addresses = [
        str(found[4][0]) for found in await lookup(url.raw_host, None, type=socket.SOCK_STREAM)
    ]
    if not all(map(is_public, addresses)):
        raise Invalid(_("It is not a public address."))
    return min(addresses, key=lambda address: ":" in address)  # Many servers have no IPv6 route.


async def _body(reply: httpx.Response, max_bytes: int) -> bytes:
    if reply.status_code != httpx.codes.OK:
        raise Invalid(_("Its server answered with the status %d.") % reply.status_code)
    body = bytearray()
    async for chunk in reply.aiter_raw():  # Raw, so that nothing is unpacked past the limit.
        body += chunk
        if len(body) > max_bytes:
            raise Invalid(_("It is larger than %d MB.") % (max_bytes // 2**20))
    return bytes(body)
