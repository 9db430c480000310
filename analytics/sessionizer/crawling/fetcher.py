"""Fetches pages and robots.txt, within limits of rate, time and size."""

import asyncio
import time
import zlib
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from enum import StrEnum
from urllib.parse import quote

import httpx
from protego import Protego

from analytics.sessionizer.crawling.addresses import Site
from analytics.sessionizer.crawling.options import CrawlOptions
from analytics.sessionizer.errors import SessionizerError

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

_MAX_ROBOTS_REDIRECTS = 5
_MAX_DELAY_SECONDS = 60  # Any slower, and a crawl cannot be told from one that has hung.


class Skip(StrEnum):
    """Why an address was not read, as the summary words it."""

    ROBOTS = "forbidden by robots.txt"
    NOFOLLOW = "linked only as nofollow"
    EXCLUDED = "left out by --exclude"
    TOO_DEEP = "beyond --max-depth"
    CALENDAR = "beyond --max-calendar-steps"
    ENDLESS = "with an overlong or repeating path"
    VARIANT = "the same page with another query"
    NOT_REACHED = "still waiting when the crawl ended"
    NOT_HTML = "not HTML"
    TOO_LARGE = "larger than --max-page-bytes"
    UNREADABLE = "damaged or unreadable"
    TIMED_OUT = "slower than --timeout"
    NO_ANSWER = "not answered"
    SERVER_ERROR = "answered with a server error or 429"
    REFUSED = "refused"
    MISSING = "not found"
    OFF_SITE = "redirected off the site"
    REDIRECT_LOOP = "redirected without end"


# No log shows these with status 200, so a link to one is of no use.
DEAD_ENDS = frozenset({Skip.MISSING, Skip.OFF_SITE, Skip.REDIRECT_LOOP})
# What every page returns when the site is down or has blocked the crawler.
OUTAGES = frozenset({Skip.TIMED_OUT, Skip.NO_ANSWER, Skip.SERVER_ERROR, Skip.REFUSED})


@dataclass(frozen=True)
class Body:
    content: bytes
    content_type: str | None
    robots_header: str


@dataclass(frozen=True)
class Redirect:
    location: str


@dataclass(frozen=True)
class Failure:
    reason: Skip
    detail: str = ""
    retry_after: float | None = None  # Seconds; None if asking again is pointless.

    def __str__(self) -> str:
        return f"{self.reason} ({self.detail})" if self.detail else self.reason


Answer = Body | Redirect | Failure


class Fetcher:
    """Fetches at a limited rate. An httpx client would use proxies and decompress without limit."""

    def __init__(
        self, site: Site, options: CrawlOptions, transport: httpx.AsyncBaseTransport
    ) -> None:
        self._site, self._options, self._transport = site, options, transport
        self._interval = 1 / options.rate
        self._last_request = self._paused_until = float("-inf")
        self._rate_lock = asyncio.Lock()

    def slow_to(self, interval: float) -> None:
        self._interval = max(self._interval, interval)

    async def fetch(self, address: str, *, is_robots: bool = False) -> Answer:
        for _ in range(_RETRIES):
            answer = await self._attempt(address, is_robots)
            if not isinstance(answer, Failure) or answer.retry_after is None:
                return answer
            # When the server is busy, all requests pause, not just this one.
            self._paused_until = max(self._paused_until, time.monotonic() + answer.retry_after)
        return await self._attempt(address, is_robots)

    async def _wait_for_slot(self) -> None:
        async with self._rate_lock:
            while (wait := self._next_slot() - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            self._last_request = time.monotonic()

    def _next_slot(self) -> float:
        return max(self._last_request + self._interval, self._paused_until)

    async def _attempt(self, address: str, is_robots: bool) -> Answer:
        await self._wait_for_slot()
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
        return Body(content, headers.get("content-type"), headers.get("x-robots-tag", ""))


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


class Robots:
    def __init__(self, site: Site, text: str = "") -> None:
        self._site, self._rules = site, Protego.parse(text)

    def allows(self, address: str) -> bool:
        return self._rules.can_fetch(self._site.url(address), AGENT)

    @property
    def delay(self) -> float:
        """The seconds to leave between requests."""
        return self._rules.crawl_delay(AGENT) or 0


async def read_robots(site: Site, fetcher: Fetcher) -> Robots:
    """As in RFC 9309, no file means no rules, and a file that cannot be read forbids everything."""
    address = "/robots.txt"
    for _ in range(_MAX_ROBOTS_REDIRECTS + 1):
        url = site.url(address)
        match await fetcher.fetch(address, is_robots=True):
            case Body(content):
                robots = Robots(site, content.decode("utf-8-sig", errors="replace"))
                if robots.delay > _MAX_DELAY_SECONDS:
                    raise SessionizerError(
                        f"{url} asks for {robots.delay:g} s between requests, and a crawl waits "
                        f"{_MAX_DELAY_SECONDS} s at most. {AGENT} needs a shorter Crawl-delay."
                    )
                return robots
            case Redirect(location):
                target = site.address(location, url)
                if target is None or target == address:
                    raise SessionizerError(
                        f"{url} redirects to {location}, and a crawl keeps to one host and port. "
                        "If the site has moved there, crawl that address."
                    )
                address = target
            case Failure(Skip.MISSING | Skip.REFUSED):
                break
            case Failure(Skip.NO_ANSWER, detail):
                raise SessionizerError(f"Cannot reach {site.origin}: {detail.rstrip('.')}.")
            case failure:
                raise SessionizerError(
                    f"Cannot tell what may be crawled: {url} was {failure}. Try again later."
                )
    return Robots(site)
