"""One request at a polite pace, within limits of time and size."""

import asyncio
import time
import zlib
from email.utils import mktime_tz, parsedate_tz
from urllib.parse import quote

import httpx

from analytics.sessionizer.crawling.addresses import Site
from analytics.sessionizer.crawling.options import CrawlOptions
from analytics.sessionizer.crawling.outcomes import Answer, Body, Failure, Redirect, Skip

AGENT = "BookhallBot"

_HEADERS = {
    "User-Agent": f"{AGENT}/1.0 (site topology crawler)",
    "Accept": "text/html,application/xhtml+xml,*/*;q=0.1",
    "Accept-Encoding": "gzip",
}
_HTML = ("text/html", "application/xhtml+xml")
_REDIRECTS = (301, 302, 303, 307, 308)
_PRINTABLE = bytes(range(0x21, 0x7F))
_RETRIES = 2
_MAX_PAUSE_SECONDS = 120
_ROBOTS_BYTES = 512 * 1024


class Fetcher:
    """Uses a bare transport: a client would bring proxies, and decompress without limit."""

    def __init__(
        self, site: Site, options: CrawlOptions, transport: httpx.AsyncBaseTransport
    ) -> None:
        self._site, self._options, self._transport = site, options, transport
        self._interval = 1 / options.rate
        self._last_request = self._paused_until = float("-inf")
        self._turn = asyncio.Lock()

    def slow_to(self, interval: float) -> None:
        self._interval = max(self._interval, interval)

    async def fetch(self, address: str, *, is_robots: bool = False) -> Answer:
        for _ in range(_RETRIES):
            answer = await self._attempt(address, is_robots)
            if not isinstance(answer, Failure) or answer.retry_after is None:
                return answer
            # A busy server gets its rest from every request, not from this one alone.
            self._paused_until = max(self._paused_until, time.monotonic() + answer.retry_after)
        return await self._attempt(address, is_robots)

    async def _wait_for_turn(self) -> None:
        async with self._turn:
            while (wait := self._next_turn() - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            self._last_request = time.monotonic()

    def _next_turn(self) -> float:
        return max(self._last_request + self._interval, self._paused_until)

    async def _attempt(self, address: str, is_robots: bool) -> Answer:
        await self._wait_for_turn()
        try:
            request = httpx.Request("GET", self._site.url(address), headers=_HEADERS)
            async with asyncio.timeout(self._options.timeout):
                response = await self._transport.handle_async_request(request)
                try:
                    return await self._answer(response, is_robots)
                finally:
                    await response.aclose()
        except TimeoutError:
            return Failure(Skip.TIMED_OUT, f"{self._options.timeout:g} s")
        except (httpx.TransportError, OSError) as error:
            return Failure(Skip.NO_ANSWER, str(error) or "connection lost", retry_after=0)
        except (zlib.error, httpx.InvalidURL) as error:
            return Failure(Skip.UNREADABLE, str(error))

    async def _answer(self, response: httpx.Response, is_robots: bool) -> Answer:
        headers = response.headers
        if response.status_code in _REDIRECTS and "location" in headers:
            return Redirect(quote(headers["location"].encode(headers.encoding), _PRINTABLE))
        if not response.is_success:
            return _failure(response)
        kind = headers.get("content-type", "").partition(";")[0].strip().lower()
        if kind and kind not in _HTML and not is_robots:
            return Failure(Skip.NOT_HTML, kind)
        limit = _ROBOTS_BYTES if is_robots else self._options.max_page_bytes
        content = await _read(response, limit)
        if len(content) > limit:
            if not is_robots:
                return Failure(Skip.TOO_LARGE, f"{limit:,}")
            content = content[: content.rfind(b"\n") + 1]
        if not (kind or is_robots or content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")):
            return Failure(Skip.NOT_HTML)
        return Body(content, response.charset_encoding, headers.get("x-robots-tag", ""))


def _failure(response: httpx.Response) -> Failure:
    status = response.status_code
    detail = f"HTTP {status}"
    if status in (429, 502, 503, 504):
        return Failure(Skip.SERVER_ERROR, detail, _pause(response.headers.get("retry-after", "")))
    if response.is_server_error:
        return Failure(Skip.SERVER_ERROR, detail)
    return Failure(Skip.MISSING if status in (404, 410) else Skip.REFUSED, detail)


def _pause(retry_after: str) -> float:
    seconds = 1.0
    if retry_after.isdecimal():
        seconds = float(retry_after)
    elif (date := parsedate_tz(retry_after)) and date[0] <= 9999:
        seconds = mktime_tz(date) - time.time()
    return min(seconds, _MAX_PAUSE_SECONDS)


async def _read(response: httpx.Response, limit: int) -> bytes:
    """The decompressed body; or, if that or the bytes sent pass the limit, just over the limit."""
    sent = bytearray()
    async for chunk in response.aiter_raw():
        sent += chunk
        if len(sent) > limit:
            break
    coding = response.headers.get("content-encoding", "").strip().lower()
    if coding in ("br", "zstd", "compress"):
        raise zlib.error(f"compressed with {coding}, which was not asked for")
    if coding not in ("gzip", "x-gzip", "deflate") or not sent:
        return bytes(sent)
    content = _inflate(bytes(sent), limit + 1, may_be_bare=coding == "deflate")
    return content if len(sent) <= limit else content.ljust(limit + 1)


def _inflate(data: bytes, most: int, *, may_be_bare: bool) -> bytes:
    has_zlib_header = data[0] & 0x0F == 8 and int.from_bytes(data[:2]) % 31 == 0
    window = -zlib.MAX_WBITS if may_be_bare and not has_zlib_header else zlib.MAX_WBITS | 32
    inflater = zlib.decompressobj(window)
    content = inflater.decompress(data, most)
    if not inflater.eof and max(len(content), len(data)) < most:
        raise zlib.error("the compressed page is cut off")
    return content
