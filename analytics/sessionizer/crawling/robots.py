"""The site's robots.txt, read as RFC 9309 asks."""

from protego import Protego

from analytics.sessionizer.crawling.addresses import Site
from analytics.sessionizer.crawling.fetching import AGENT, Fetcher
from analytics.sessionizer.crawling.outcomes import Body, Failure, Redirect, Skip
from analytics.sessionizer.errors import SessionizerError

_MAX_REDIRECTS = 5
_MAX_DELAY_SECONDS = 60  # Any slower, and a crawl cannot be told from one that has hung.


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
    """No file means no rules. Rules that may exist but cannot be read forbid everything."""
    address = "/robots.txt"
    for _ in range(_MAX_REDIRECTS + 1):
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
