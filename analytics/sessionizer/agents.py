"""What a user agent says of its sender. The site's counters use this too, so it loads no Polars."""

import re
from functools import cache, lru_cache

from crawlerdetect import CrawlerDetect

# Robot detection is slower on long text, and no browser's user agent is longer than this.
MAX_AGENT = 300
PREFETCH = "(?i)prefetch|prerender|preview"  # In a header such as Sec-Purpose.

_BROWSER = re.compile(
    r"(?i)mozilla|opera|firefox|chrome|safari|browser|lynx|w3m|links|dillo|netsurf|ucweb|midp"
)
# Only old browsers call themselves compatible.
_COMPATIBLE = re.compile(r"compatible; ?+(?!MSIE|Konqueror)")
_TABLET = re.compile(r"iPad|Tablet|Kindle|Silk|Android(?!.*Mobi)")
_PHONE = re.compile(r"Mobi|iPhone|iPod|Opera Mini|MIDP")


def is_machine(agent: str) -> bool:
    """A known robot, or anything that is no browser."""
    return _is_machine(agent[:MAX_AGENT])


@lru_cache(maxsize=20_000)
def _is_machine(agent: str) -> bool:
    is_browser = _BROWSER.search(agent) and not _COMPATIBLE.search(agent)
    return not is_browser or bool(_detector().is_crawler(agent))


@cache
def _detector() -> CrawlerDetect:
    return CrawlerDetect()


def device_of(agent: str) -> str:
    if not _BROWSER.search(agent := agent[:MAX_AGENT]):
        return ""
    return "Tablet" if _TABLET.search(agent) else "Phone" if _PHONE.search(agent) else "Desktop"
