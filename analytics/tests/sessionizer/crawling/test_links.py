import threading

import pytest

from analytics.sessionizer.crawling.addresses import Site
from analytics.sessionizer.crawling.crawler import Ending
from analytics.sessionizer.crawling.fetcher import Skip
from analytics.sessionizer.crawling.frontier import SiteGraph
from analytics.tests.sessionizer.crawling.helpers import Reply, page, redirect


def test_a_loop_is_walked_once_and_breadth_first(crawl):
    routes = {
        "/": page("/a", "/b", "/a#top", "#", text="Two words"),
        "/a": page("/c", "/"),
        "/b": page("/a"),
        "/c": page("/"),
    }
    result = crawl(routes, concurrency=1)
    assert result.site.requests == ["/robots.txt", "/", "/a", "/b", "/c"]
    assert result.words == {"/": 2, "/a": 0, "/b": 0, "/c": 0}
    assert result.links == [
        ("/", "/a"), ("/", "/b"), ("/a", "/"), ("/a", "/c"), ("/b", "/a"), ("/c", "/"),
    ]  # fmt: skip


def test_pages_are_fetched_at_the_same_time(crawl):
    together = threading.Barrier(3, timeout=10)

    def meet(_):
        together.wait()
        return page()

    assert len(crawl({"/": page("/a", "/b", "/c"), "*": meet}).pages) == 4


@pytest.mark.parametrize(
    ("link", "address"),
    [
        ("c", "/a/c"),
        ("../../../c/./d", "/c/d"),
        ("/c/%2e%2e/d", "/d"),
        ("?page=2#top", "/a/b?page=2"),
        ("\n /c\\d e ", "/c/d%20e"),
        ("/café", "/caf%C3%A9"),
        ("/caf%c3%a9%7e%2f", "/caf%C3%A9~%2F"),
        ("https://shop.example", "/"),
        ("HTTP://WWW.Shop.example:80/c", "/c"),
        ("//shop.example//c", "//c"),
        ("//other.example/c", None),
        ("/\\other.example/c", None),
        ("https://shop.example@other.example/", None),
        ("https://blog.shop.example/", None),
        ("https://shop.example:8443/", None),
        ("ftp://shop.example/", None),
        ("mailto:ann@shop.example", None),
        ("javascript:void(0)", None),
        ("http://[broken", None),
    ],
)
def test_links_are_resolved_as_a_browser_would(link, address):
    assert Site("shop.example").address(link, "https://shop.example/a/b") == address


def test_base_frames_and_refreshes_are_understood(crawl, serve):
    other = serve({})
    text = (
        '<base href="/docs/"><meta http-equiv="Refresh" content="5; URL=next">'
        '<iframe src="inner"></iframe><map><area href="spot"></map><a href>'
    )
    routes = {
        "/": page("one", text=text),
        "/docs/one": page("/two", "three", text=f'<base href="{other.url}/">'),
        "*": page(),
    }
    names = ("", "one", "next", "inner", "spot")
    assert crawl(routes).pages == {"/", *(f"/docs/{name}" for name in names)}
    assert other.requests == []


def test_links_point_at_the_end_of_redirects(crawl):
    routes = {
        "/start": redirect("/"),
        "/": page("/old", "/go?to=a", "/go?to=b", "/gone"),
        "/old": redirect("older", 301),
        "/older": redirect("/dir/#top", 308),
        "/dir/": page("a"),
        "/go?to=a": redirect("/dir/a"),
        "/go?to=b": redirect("/é".encode().decode("latin-1")),
        "/dir/a": page("/old"),
        "/%C3%A9": page(),
        "/gone": redirect("/missing"),
    }
    result = crawl(routes, start="/start")
    assert result.pages == {"/", "/dir/", "/dir/a", "/é"}
    assert result.links == [
        ("/", "/dir/"), ("/", "/dir/a"), ("/", "/é"), ("/dir/", "/dir/a"), ("/dir/a", "/dir/"),
    ]  # fmt: skip


def test_endless_redirects_end(crawl):
    routes = {
        "/": page("/self", "/ping", "/pong", "/on"),
        "/self": redirect("/self"),
        "/ping": redirect("/pong"),
        "/pong": redirect("/ping"),
        "*": lambda target: redirect(target + "x"),
    }
    result = crawl(routes)
    assert result.links == []
    assert result.summary.skipped == {Skip.REDIRECT_LOOP: 3}


def test_another_port_gets_no_request(crawl, serve):
    other = serve({"*": page()})
    routes = {
        "/": page(f"{other.url}/linked", "/away", "/mail", "/broken"),
        "/away": redirect(f"{other.url}/redirected"),
        "/mail": redirect("mailto:ann@shop.example"),
        "/broken": redirect("http://[broken"),
    }
    result = crawl(routes)
    assert other.requests == []
    assert result.links == []
    assert result.summary.skipped == {Skip.OFF_SITE: 3}


def test_a_download_is_linked_to_but_not_read(crawl):
    routes = {
        "/": page("/book.pdf", "/untyped", "/binary"),
        "/book.pdf": page("/hidden", kind="application/pdf"),
        "/untyped": page(text="<p>one", kind=None),
        "/binary": Reply(b"\x89PNG", kind=None),
    }
    result = crawl(routes)
    assert result.words == {"/": 0, "/untyped": 1}
    assert ("/", "/book.pdf") in result.links
    assert result.summary.skipped == {Skip.NOT_HTML: 2}


def test_queries_are_one_page_unless_kept(crawl):
    routes = {
        "/": page("/book?id=1&utm=x", "/book?id=2", "/book"),
        "/book?id=1&utm=x": page("/a", text="one"),
        "/book?id=2": page("/b", text="one two"),
        "/book": page(text="one two three"),
        "*": page(),
    }
    merged = crawl(routes)
    assert merged.words["/book"] == 3
    assert merged.links == [("/", "/book"), ("/book", "/a"), ("/book", "/b")]
    apart = crawl(routes, keep_query=("id",)).words
    assert (apart["/book?id=1"], apart["/book?id=2"], apart["/book"]) == (1, 2, 3)


@pytest.mark.parametrize("prefix", ["/café/", "/caf%C3%A9/", "/%63af%c3%a9"])
def test_excluded_paths_are_not_requested(crawl, prefix):
    result = crawl({"/": page("/caf%C3%A9/a", "/b"), "*": page()}, exclude=(prefix,))
    assert result.site.requests == ["/robots.txt", "/", "/b"]


def test_the_page_limit_is_exact(crawl):
    result = crawl({"/": page(*(f"/{n}" for n in range(20))), "*": page()}, max_pages=5)
    assert len(result.pages) == 5
    assert result.summary.ending is Ending.PAGE_LIMIT
    assert result.summary.skipped == {Skip.NOT_REACHED: 16}


def test_depth_is_the_shortest_way_however_slow(crawl):
    overtaken = threading.Event()

    def slow(_):
        overtaken.wait(0.3)
        return page("/c")

    def c(_):
        overtaken.set()
        return page("/d")

    routes = {"/": page("/slow", "/a"), "/slow": slow, "/a": page("/b"), "/b": page("/c"), "/c": c}
    result = crawl({**routes, "/d": page("/e")}, max_depth=3)
    assert "/d" in result.pages
    assert result.summary.skipped == {Skip.TOO_DEEP: 1}


def test_queries_cannot_take_the_room_for_new_pages():
    graph = SiteGraph(keep_query=(), capacity=4)
    addresses = ["/a", "/a?1", "/a?2", "/a?3", "/b", "/c", "/d"]
    assert [graph.number(address) for address in addresses] == [0, 1, 0, 0, 2, 3, None]
    assert graph.links_left_out == 1
