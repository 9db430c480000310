"""Where a visit came from: its channel, source, campaign, device and country.

A hit carries these as one text, its *origin*, which is put together from parts that are each worked
out once for a distinct request, referrer, agent or address.
"""

import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

SEPARATOR = "\t"
MAX_NAME = 100
TAG = r"\butm_(?:source|medium|campaign)=[^&#]*"

# By channel, each source's hosts and apps. `google.` stands for google.com, google.co.uk and so on.
_SOURCES = {
    "Email": {
        "Gmail": "mail.google. com.google.android.gm",
        "Outlook": "outlook.live. outlook.office. outlook.office365. com.microsoft.office.outlook",
        "Yahoo Mail": "mail.yahoo.",
        "Proton Mail": "mail.proton.",
    },
    "AI assistant": {
        "ChatGPT": "chatgpt. chat.openai.",
        "Claude": "claude.ai",
        "Copilot": "copilot.microsoft.",
        "Gemini": "gemini.google.",
        "Perplexity": "perplexity.",
    },
    "Search": {
        "Google": "google. com.google.android.googlequicksearchbox",
        "Brave": "search.brave.",
        "Yahoo": "search.yahoo.",
        "DuckDuckGo": "duckduckgo.",
        **{
            name: f"{name.lower()}."
            for name in ("Bing", "Baidu", "Yandex", "Ecosia", "Qwant", "Startpage", "Kagi")
        },
        "Naver": "search.naver.",
        "Daum": "search.daum.",
    },
    "Social": {
        "X": "t.co x.com twitter.",
        "Facebook": "facebook. fb.me",
        "LinkedIn": "linkedin. lnkd.in com.linkedin.android",
        "Bluesky": "bsky.app",
        "Hacker News": "news.ycombinator.com",
        "YouTube": "youtube. youtu.be",
        "Telegram": "t.me org.telegram.messenger",
        "TikTok": "tiktok.",
        "WhatsApp": "whatsapp.",
        **{
            name: f"{name.lower()}."
            for name in ("Instagram", "Reddit", "Pinterest", "Threads", "Goodreads", "Tumblr")
        },
    },
}
_MEDIUMS = {
    "Paid": re.compile(r"cp[acmv]|ppc|paid.*|display|banner|retargeting|ads?"),
    "Email": re.compile(r"e?-?mail|newsletter"),
    "Social": re.compile(r"social.*"),
}


def _host_pattern(hosts: str) -> re.Pattern[str]:
    ending = r"(?:com?\.)?[a-z]{2,3}"
    each = (re.escape(host) + ending * host.endswith(".") for host in hosts.split())
    return re.compile(rf"(?:(?:www|m|l|lm|old|out|go|web|[a-z]{{2}})\.)?(?:{'|'.join(each)})")


_KNOWN = [
    (_host_pattern(hosts), channel, name)
    for channel, sources in _SOURCES.items()
    for name, hosts in sources.items()
]


class Origin(NamedTuple):
    """Each is empty where it is not known. These are columns of the visits."""

    channel: str
    source: str
    campaign: str
    referrer: str  # The other site's host.
    device: str
    country: str


def campaign_of(tags: str) -> str:
    """A query's `utm_source`, `utm_medium` and `utm_campaign`, as part of an origin."""
    query = parse_qs(tags)
    names = (query.get(f"utm_{name}", [""])[0] for name in ("source", "medium", "campaign"))
    return SEPARATOR.join(" ".join(name.lower().split())[:MAX_NAME] for name in names)


NO_CAMPAIGN = campaign_of("")


def host_of(referrer: str) -> str:
    with suppress(ValueError):
        return "".join((urlsplit(referrer).hostname or "").removeprefix("www.").split())[:MAX_NAME]
    return ""


def known_source(host: str) -> tuple[str, str] | None:
    """The channel and name of a host, or of a campaign's source such as `instagram`."""
    found = (rest for hosts, *rest in _KNOWN if hosts.fullmatch(host) or rest[1].lower() == host)
    return next(((channel, name) for channel, name in found), None)


def read_origin(text: str) -> Origin:
    """A campaign's own source and medium come before the referrer."""
    tagged, medium, campaign, host, device, country = text.split(SEPARATOR)
    unknown = "Campaign" if tagged or campaign else "Referral" if host else "Direct"
    channel, source = known_source(tagged or host) or (unknown, tagged or host)
    stated = (name for name, words in _MEDIUMS.items() if words.fullmatch(medium or tagged))
    return Origin(next(stated, channel), source, campaign, host, device, country)
