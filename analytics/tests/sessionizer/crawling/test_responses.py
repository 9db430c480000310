"""Encodings, sizes and delays."""

import gzip
import tracemalloc
import zlib
from itertools import repeat

import pytest

from analytics.sessionizer.crawling.crawler import Ending
from analytics.sessionizer.crawling.fetcher import Skip
from analytics.tests.sessionizer.crawling.helpers import Reply, page

JAPANESE = '<p>吾輩は猫である。名前はまだ無い。どこで生れたかとんと見当がつかぬ。<a href="/本"></a>'
GZIP = {"Content-Encoding": "gzip"}


@pytest.mark.parametrize(
    ("encoding", "charset", "head"),
    [
        ("shift_jis", "Shift_JIS", ""),
        ("euc_jp", "euc-jp", '<meta charset="utf-8">'),
        ("gb18030", None, '<!-- <meta charset="koi8-r"> --><meta charset=gb2312>'),
        ("iso2022_jp", None, '<meta http-equiv=Content-Type content="a/b; charset=iso-2022-jp">'),
        ("utf-16", "iso-8859-1", ""),
        ("utf-8-sig", "iso-8859-1", ""),
        ("utf-8", None, ""),
        ("utf-8", None, '<meta charset="utf-16">'),
        ("utf-8", "nonsense", '<meta charset="hex">'),
        ("shift_jis", None, ""),
    ],
)
def test_the_encoding_changes_neither_words_nor_links(crawl, encoding, charset, head):
    kind = f"text/html; charset={charset}" if charset else "text/html"
    routes = {"/": Reply((head + JAPANESE).encode(encoding), kind=kind), "/%E6%9C%AC": page()}
    assert crawl(routes).words == {"/": 33, "/本": 0}


def test_a_query_is_sent_in_the_encoding_of_its_page(crawl):
    home = Reply('<a href="/é?q=é">don’t</a>'.encode("cp1252"), kind="text/html; charset=latin1")
    result = crawl({"/": home, "*": page()}, keep_query=("q",))
    assert result.words == {"/": 1, "/é?q=%E9": 0}


@pytest.mark.parametrize(("coding", "window"), [("gzip", 31), ("deflate", 15), ("deflate", -15)])
def test_compressed_pages_are_read(crawl, coding, window):
    home = Reply(zlib.compress(b"one two", wbits=window), headers={"Content-Encoding": coding})
    assert crawl({"/": home}).words == {"/": 2}


def test_huge_and_damaged_pages_are_skipped(crawl):
    routes = {
        "/fits": Reply(b"a" * 100_000),
        "/over": Reply(b"a" * 100_001),
        "/endless": Reply(repeat(b"a" * 10_000)),
        "/not-gzip": Reply(b"plain", headers=GZIP),
        "/cut-off": Reply(gzip.compress(b"one two three")[:-12], headers=GZIP),
        "/brotli": Reply(b"\x0b", headers={"Content-Encoding": "br"}),
        "/nested": Reply(b"<div>" * 15_000),
    }
    result = crawl({"/": page(*routes), **routes}, max_page_bytes=100_000)
    assert result.pages == {"/", "/fits"}
    assert result.summary.skipped == {Skip.TOO_LARGE: 2, Skip.UNREADABLE: 4}


def test_a_page_is_not_expanded_past_the_limit(crawl):
    bomb = Reply(gzip.compress(bytes(40_000_000)), headers=GZIP)
    tracemalloc.start()
    try:
        result = crawl({"/": page("/bomb"), "/bomb": bomb}, max_page_bytes=100_000)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert result.summary.skipped == {Skip.TOO_LARGE: 1}
    assert peak < 20_000_000


def test_silent_and_drip_fed_pages_time_out(crawl, serve):
    def drip():
        while not site.closing.wait(0.02):
            yield b"a "

    def silent(_):
        site.closing.wait()

    site = serve({"/": page("/silent", "/drip"), "/silent": silent, "/drip": Reply(drip())})
    result = crawl(site, timeout=1)
    assert result.summary.skipped == {Skip.TIMED_OUT: 2}
    assert result.summary.ending is Ending.COMPLETE
    assert result.links == [("/", "/drip"), ("/", "/silent")]


@pytest.mark.parametrize("fault", [None, Reply(status=429, headers={"Retry-After": "0"})])
def test_a_passing_fault_is_tried_again(crawl, fault):
    replies = [page(text="one"), fault, fault]
    assert crawl({"/": lambda _: replies.pop()}).words == {"/": 1}


def test_many_broken_pages_do_not_end_the_crawl(crawl):
    routes = {"/": page(*(f"/{n}" for n in range(15)), "/z"), "/z": page(), "*": Reply(status=500)}
    result = crawl(routes, concurrency=1)
    assert result.pages == {"/", "/z"}
    assert result.summary.ending is Ending.COMPLETE
