"""Sites without end."""

import re

import pytest

from analytics.sessionizer.crawling.crawler import Ending
from analytics.sessionizer.crawling.fetcher import Skip
from analytics.tests.sessionizer.crawling.helpers import page

CHAPTERS = {f"/book/{name}": page(f"/book/{name}x") for name in ("x" * n for n in range(1, 9))}


def last_number(target):
    return int(re.findall(r"\d+", target)[-1])


def test_a_calendar_by_query_is_given_up(crawl):
    def calendar(target):
        return page("/", f"?m={last_number(target) + 1}")

    result = crawl({"/": page("/calendar?m=1"), "/calendar": calendar})
    assert result.pages == {"/", "/calendar"}
    assert len(result.site.requests) < 10
    assert result.summary.skipped == {Skip.VARIANT: 1}


def test_paging_is_followed_while_it_shows_new_links(crawl):
    def listing(target):
        number = last_number(target)
        return page(f"/book/{number}", f"?page={min(number + 1, 15)}")

    sortings = [f"/list?sort={n}" for n in range(10)]
    routes = {"/": page("/list", *sortings, "/list?page=1"), "*": page()}
    routes |= {target: page() for target in sortings}
    routes["/list"] = lambda target: listing(target) if "?" in target else page()
    assert ("/list", "/book/15") in crawl(routes).links


@pytest.mark.parametrize("address", ["/calendar/{}/{:02}/", "/calendar?year={}&m={}"])
def test_a_dated_calendar_ends_by_itself(crawl, address):
    def month(target):
        year, number = map(int, re.findall(r"\d+", target))
        return page(address.format(year + number // 12, number % 12 + 1))

    result = crawl({"/": page(address.format(2024, 1)), "*": month}, keep_query=("year", "m"))
    assert len(result.pages) == 14
    assert result.summary.skipped == {Skip.CALENDAR: 1}


def test_dated_posts_are_all_read_when_an_index_lists_them(crawl):
    posts = [f"/2024/01/post-{n}" for n in range(5)]
    routes = {post: page(*posts) for post in posts}
    routes |= {"/": page(posts[0], "/a"), "/a": page("/index"), "/index": page(*posts)}
    assert crawl(routes, max_calendar_steps=0).pages == set(routes)


@pytest.mark.parametrize("address", ["/day/{}", "/day-{}", "/{}/view", "/day?n={}", "/day?x={}"])
def test_a_branching_calendar_does_not_starve_deep_pages(crawl, address):
    def day(target):
        return page(*(address.format(last_number(target) * 10 + n) for n in range(10)))

    routes = {"/": page(address.format(1), "/book/x"), **CHAPTERS, "/book/" + "x" * 9: page()}
    result = crawl({**routes, "*": day}, max_pages=50, keep_query=("n",))
    assert result.pages >= set(CHAPTERS)


def test_a_path_that_grows_by_a_relative_link_ends(crawl):
    result = crawl({"*": page("more/")})
    assert result.summary.ending is Ending.COMPLETE
    assert max(result.pages) == "/more/more/more/"
    assert result.summary.skipped == {Skip.ENDLESS: 1}


@pytest.mark.parametrize(
    "address", ["/2024/05/post-{n}", "/2024/{month:02}/{day:02}/post-{n}", "/{year}-01-01-post-{n}"]
)
def test_dated_posts_are_followed_from_one_to_the_next(crawl, address):
    posts = [
        address.format(n=n, year=1990 + n, month=n // 28 + 1, day=n % 28 + 1) for n in range(40)
    ]
    routes = {post: page(*posts[n + 1 : n + 2]) for n, post in enumerate(posts)}
    assert crawl({"/": page(posts[0]), **routes}).pages == {"/", *posts}


def test_a_calendar_of_days_ends_though_each_has_two_views(crawl):
    def day(target):
        return page(f"/2024/05/{last_number(target) + 1}/" if "list" in target else "list")

    result = crawl({"/": page("/2024/05/1/"), "*": day}, max_calendar_steps=3)
    assert len(result.pages) == 1 + 2 * 4
    assert result.summary.skipped == {Skip.CALENDAR: 1}
