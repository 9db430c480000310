import pytest

from analytics.tests.sessionizer.helpers import line

ROBOT = "Mozilla/5.0 (compatible; Googlebot/2.1)"
MIXED = [
    line("/page"),
    line("/post", method="POST"),
    line("/missing", status=404),
    line("/moved", status=301),
    line("/cached", status=304),
    line("/partial", status=206),
    line("/Photo.JPG?size=2"),
    line("/style%2Ecss"),
    line("/search?q=a.js"),
    line("/logo.png"),
    line("/font.woff2"),
    line("/image/7/200x200"),
    line("/crawled", agent=ROBOT),
    line("/robots.txt", client="192.0.2.9"),
]


def test_minimal_cleaning(run):
    output = run(*MIXED, clean="minimal")
    assert set(output.paths) == {
        *("/page", "/partial", "/search", "/logo.png", "/font.woff2"),
        *("/image/7/200x200", "/crawled", "/robots.txt"),
    }
    assert output.summary["filtered_reasons"] == {"asset": 2, "method": 1, "status": 3}


def test_standard_cleaning(run):
    output = run(*MIXED)
    assert set(output.paths) == {"/page", "/cached", "/search"}
    reasons = {"asset": 4, "image_folder": 1, "method": 1, "robot": 1, "status": 2}
    reasons |= {"range": 1, "robots_txt": 1}
    assert output.summary["filtered_reasons"] == reasons


def test_prefixes_overrule_what_a_path_looks_like(run):
    output = run(line("/image/7"), line("/api/cart"), include=("/image/",), exclude=("/api/",))
    assert output.paths == ["/image/7"]
    assert output.summary["filtered_reasons"] == {"excluded": 1}


@pytest.mark.parametrize(
    ("target", "page"),
    [
        ("/%E6%9B%B8?x=1#top", "/書"),
        ("/a#b?c", "/a"),
        ("/a+b%20c", "/a+b c"),
        ("/why%3F", "/why?"),
        ("/100%", "/100%"),
        ("/%2541", "/%41"),
        ("/a|b%7cc", "/a%7Cb%7Cc"),
    ],
)
def test_a_page_is_the_decoded_path(run, target, page):
    assert run(line(target)).paths == [page]


def test_named_query_parameters_can_be_kept(run):
    output = run(
        line("/p?utm=x&lang=en&id=1"),
        line("/p?id=2", 1, "/p?id=1&lang=en"),
        line("/p?utm=x", 2, "/p?id=2"),
        keep_query=("id", "lang"),
    )
    assert output.paths == ["/p?id=1&lang=en|/p?id=2|/p"]


@pytest.mark.parametrize(
    ("referrer", "counts"),
    [
        ("http://WWW.Shop.Example:8080/a?x=1", True),
        ("https://shop.example/%61#top", True),
        ("https://shop.example.evil.example/a", False),
        ("https://shop.example@evil.example/a", False),
        ("https://blog.shop.example/a", False),
        ("https://shopxexample/a", False),
        ("https://other.example/?u=https://shop.example/a", False),
    ],
)
def test_a_referrer_counts_only_from_the_site(run, referrer, counts):
    output = run(line("/a"), line("/b", 30, referrer))
    assert output.paths == (["/a|/b"] if counts else ["/a", "/b"])


def test_a_log_with_no_page_views_gives_empty_tables(run):
    output = run(line("/a.css"))
    assert output.files["paths.csv"] == b"visitor,visit,start,end,path\n"
    assert (output.summary["lines"], output.summary["visits"]) == (1, 0)
