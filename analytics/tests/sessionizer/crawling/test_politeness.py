import asyncio
from types import SimpleNamespace

import pytest

from analytics.sessionizer.crawling import fetcher
from analytics.sessionizer.crawling.fetcher import Skip
from analytics.sessionizer.errors import SessionizerError
from analytics.tests.sessionizer.crawling.helpers import Reply, page, redirect, robots


@pytest.fixture
def pauses(monkeypatch):
    """The fetcher's waits, on a clock that moves only when it waits."""
    waited, real_sleep = [], asyncio.sleep

    async def sleep(seconds):
        if seconds:
            waited.append(seconds)
        await real_sleep(0)

    monkeypatch.setattr(asyncio, "sleep", sleep)
    monkeypatch.setattr(fetcher, "time", SimpleNamespace(monotonic=lambda: sum(waited)))
    return waited


def test_forbidden_pages_are_linked_to_but_never_requested(crawl):
    rules = ("\ufeffUser-agent: bookhallbot", "Disallow: /private", "Allow: /private/open")
    routes = {
        "/robots.txt": redirect("/rules"),
        "/rules": robots(*rules, "Disallow: /*?sort=", "User-agent: *", "Disallow: /"),
        "/": page("/private/a", "/private/open", "/?sort=up", "/detour", "/%70rivate/c"),
        "/detour": redirect("/private/b"),
        "*": page(),
    }
    result = crawl(routes)
    assert set(result.site.requests) == {"/robots.txt", "/rules", "/", "/private/open", "/detour"}
    assert result.summary.skipped == {Skip.ROBOTS: 4}
    assert ("/", "/private/b") in result.links


def test_the_start_of_a_huge_robots_file_is_obeyed(crawl):
    rules = robots("User-agent: *", "Disallow: /a", *["#" * 1000] * 600)
    assert crawl({"/robots.txt": rules, "*": page("/a")}).pages == {"/"}


@pytest.mark.parametrize("reply", [Reply(status=403), page(text="<p>Not found")])
def test_no_robots_file_means_no_rules(crawl, reply):
    assert crawl({"/robots.txt": reply, "/": page()}).pages == {"/"}


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply(status=500), "Cannot tell what may be crawled.*HTTP 500"),
        (None, "Cannot reach"),
        (robots("User-agent: *", "Disallow: /"), "forbidden by robots.txt"),
    ],
)
def test_nothing_is_crawled_without_leave(crawl, serve, reply, message):
    site = serve({"/robots.txt": reply, "/": page()})
    with pytest.raises(SessionizerError, match=message):
        crawl(site)
    assert set(site.requests) == {"/robots.txt"}


@pytest.mark.parametrize("address", ["/robots.txt", "/"])
def test_a_site_that_has_moved_is_named_but_not_followed(crawl, serve, address):
    other = serve({"*": page()})
    with pytest.raises(SessionizerError, match=other.url):
        crawl({address: redirect(other.url + address)})
    assert other.requests == []


def test_nofollow_links_are_recorded_but_not_followed(crawl):
    marked = '<a rel="ugc NOFOLLOW" href="/1"></a><a rel=nofollow href="/later"></a>'
    routes = {
        "/": page("/tag", "/header", "/others", text=marked),
        "/tag": page("/2", text='<meta name="ROBOTS" content="noindex, nofollow">'),
        "/header": page("/3", headers={"X-Robots-Tag": "max-snippet: 5, none"}),
        "/others": page("/later", headers={"X-Robots-Tag": "otherbot: noindex, nofollow"}),
        "*": page(),
    }
    result = crawl(routes)
    assert result.pages == {"/", "/tag", "/header", "/others", "/later"}
    assert result.summary.skipped == {Skip.NOFOLLOW: 3}
    assert {("/", "/1"), ("/tag", "/2"), ("/header", "/3")} <= set(result.links)


@pytest.mark.parametrize(("delay", "pause"), [(0.1, 0.5), (7, 7)])
def test_the_slower_of_rate_and_crawl_delay_sets_the_pace(crawl, pauses, delay, pause):
    rules = robots("User-agent: *", f"Crawl-delay: {delay}")
    crawl({"/robots.txt": rules, "*": page("/a", "/b", "/c")}, rate=2)
    assert pauses == [pause] * 4


@pytest.mark.parametrize(("asked", "pause"), [("30", 30), ("86400", 120), ("soon", 1)])
def test_a_busy_server_gets_the_rest_it_asks_for(crawl, pauses, asked, pause):
    replies = [page(), Reply(status=503, headers={"Retry-After": asked})]
    crawl({"/": lambda _: replies.pop()})
    assert pauses == [pause]


def test_too_long_a_crawl_delay_is_refused_at_once(crawl, serve, pauses):
    site = serve({"/robots.txt": robots("User-agent: *", "Crawl-delay: 86400"), "*": page()})
    with pytest.raises(SessionizerError, match=r"86400 s between requests.* 60 s at most"):
        crawl(site)
    assert (site.requests, pauses) == (["/robots.txt"], [])
