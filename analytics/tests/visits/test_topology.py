import re
from datetime import timedelta
from urllib.parse import unquote, urljoin, urlsplit

import polars as pl
import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone
from selectolax.lexbor import LexborHTMLParser

from analytics.sessionizer.pipeline import sessionize
from analytics.tests.sessionizer.helpers import SITE, line, write_log, write_topology
from analytics.visits import topology as visits_topology
from shop.chapters.services import add_chapter

TIDES = "/books/tides/"


@pytest.fixture
def topology(db, tmp_path, monkeypatch):
    """topology(*options) runs the command, and gives each page's words, and the links."""
    monkeypatch.setattr(visits_topology, "BATCH", 2)
    monkeypatch.setattr(visits_topology, "LINKS_AT_A_TIME", 50)

    def write(*options):
        call_command("site_topology", "--out", tmp_path / "own", *options)
        read = pl.read_csv if "csv" in options else pl.read_parquet
        links, pages = (read(file).rows() for file in sorted((tmp_path / "own").iterdir()))
        assert len(set(links)) == len(links)
        assert len(dict(pages)) == len(pages)
        return dict(pages), set(links)

    return write


def publish(book, html, **when):
    return add_chapter(
        book, title="More", clean_html=html, **{"publish_at": timezone.now(), **when}
    )


@pytest.mark.parametrize(("method", "sku"), [("adaptive", "tides"), ("reading-time", "책 100% ?")])
def test_long_paid_chapter_keeps_a_visit_whole(make_manuscript, topology, tmp_path, method, sku):
    book = make_manuscript(sku, chapters=1).book
    long = publish(book, f"<p>{'word ' * 14_000}</p>").get_absolute_url()
    following = publish(book, "<p>The end.</p>").get_absolute_url()
    hits = [line(long), line(following, 65 * 60, long)]
    log = write_log(tmp_path / "access.log", hits)
    topology()

    def visits(**options):
        return sessionize(log, site=SITE, method=method, workers=1, **options).visits.height

    assert (visits(topology=tmp_path / "own"), visits()) == (1, 2)


@pytest.mark.main_flow
def test_published_chapters_have_their_counts_and_links(make_manuscript, topology):
    book = make_manuscript("tides", chapters=1).book
    publish(book, "<p>Draft</p>", publish_at=None)
    publish(book, "<p>我爱读书, don't we?</p>")
    publish(book, '<p><a href="../1/#c-a">One</a> <a href="../2/">two</a></p>')
    publish(book, "<p>Soon</p>", publish_at=timezone.now() + timedelta(days=1))
    words, links = topology()
    one, three, four, contents = (f"{TIDES}read/{end}/" for end in (1, 3, 4, "contents"))
    assert {page: n for page, n in words.items() if re.search(r"read/\d", page)} == {
        one: 24,
        three: 8,
        four: 2,
    }
    assert {to for source, to in links if source == one} == {TIDES, contents, three}
    assert {to for source, to in links if source == four} == {TIDES, contents, three, one}
    assert {(TIDES, four), (contents, four)} <= links


def test_unlisted_book_has_only_the_chapters_that_buyers_read(make_manuscript, topology):
    make_manuscript("tides", chapters=1, tags="sea", is_listed=False)
    words, links = topology()
    assert set(words) == {"/", "/books/", "/tags/", f"{TIDES}read/1/", f"{TIDES}read/contents/"}
    assert {end for link in links for end in link} == set(words)


def test_catalogues_links_are_those_on_the_real_pages(make_book, topology, client):
    for n in range(10):
        labels = {"series": "Seas", "series_position": 10 - n} if n else {"publisher": "Quay"}
        make_book(f"b{n}", authors="Ida Marsh; 김 작가", tags=f"sea; t{n % 2}", **labels)
    words, links = topology()
    assert len(words) == 3 + 10 + 2 + 1 + 1 + 3
    for page in words:
        response = client.get(page)
        assert response.status_code == 200
        anchors = LexborHTMLParser(response.text).css("a[href]")
        real = {unquote(urlsplit(urljoin(page, a.attributes["href"])).path) for a in anchors}
        assert {to for source, to in links if source == page} == (real & set(words)) - {page}, page


def test_books_page_counts_its_description(make_book, topology):
    make_book("short", authors="A")
    make_book("lengthy", authors="B", description="word " * 500)
    words, _links = topology()
    assert words["/books/lengthy/"] - words["/books/short/"] == 500


def test_crawl_is_merged_but_never_counts_a_chapter(make_manuscript, topology, tmp_path):
    make_manuscript("tides", chapters=2)
    own_words, own_links = topology()
    crawl = write_topology(
        tmp_path / "crawl",
        {f"{TIDES}read/2/": 9, TIDES: 321, "/people/": 40, "/": ""},
        [("/", "/people/"), ("/books/", TIDES)],
    )
    words, links = topology("--merge", crawl, "--format", "csv")
    assert words == own_words | {TIDES: 321, "/people/": 40}
    assert links == own_links | {("/", "/people/")}
    assert topology("--merge", tmp_path / "own") == (words, links)


def test_mistake_is_explained_and_leaves_the_earlier_tables(topology, tmp_path):
    topology()
    before = {file: file.read_bytes() for file in (tmp_path / "own").iterdir()}
    with pytest.raises(CommandError, match="is not a folder"):
        topology("--merge", tmp_path / "none")
    with pytest.raises(CommandError, match=r"Cannot read .*pages\.csv"):
        topology("--merge", write_topology(tmp_path / "crawl", {"/": "many"}))
    with pytest.raises(CommandError, match="Cannot write to"):
        call_command("site_topology", "--out", tmp_path / "own" / "pages.parquet")
    assert {file: file.read_bytes() for file in (tmp_path / "own").iterdir()} == before
