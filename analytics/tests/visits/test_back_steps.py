import pytest

from analytics.tests.visits.helpers import log, trails
from analytics.visits.builder import build_here

LETTER = "https://letter.example/"
OUT = [("/", LETTER), ("/books/", "/"), ("/cart/", "/books/")]


def trails_of(site, requests):
    for second, (page, referrer) in enumerate(requests):
        log(site, 100 + 10 * second, "v", page, referrer)
    build_here(site)
    return [trail for _day, trail in trails(site)]


@pytest.mark.parametrize("asked_again", [[], [OUT[1]], [OUT[0]], [OUT[1], OUT[0]]])
def test_back_reads_the_same_whichever_pages_the_browser_asks_for_again(own, asked_again):
    assert trails_of(own, [*OUT, *asked_again, ("/people/", "/")]) == [
        "/ /books/ /cart/ </books/ </ /people/"
    ]


def test_a_link_followed_twice_is_no_step_back(own):
    assert trails_of(own, [*OUT, ("/books/", "/cart/"), ("/cart/", "/books/")]) == [
        "/ /books/ /cart/ /books/ /cart/"
    ]


def test_the_same_arrival_hours_later_is_a_visit(own):
    log(own, 9 * 3600, "w", "/", LETTER)
    log(own, 9 * 3600 + 10, "w", "/books/", "/")
    log(own, 20 * 3600, "w", "/", LETTER)
    assert trails_of(own, []) == ["/ /books/", "/"]
