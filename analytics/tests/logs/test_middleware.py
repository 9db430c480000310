import json
import shutil
import subprocess

import pytest
from django.test import Client

from analytics.logs import middleware, queue
from analytics.logs.files import log_folder
from shop.checkout import services as checkout
from shop.orders.models import Order
from shop.tests.checkout.helpers import GUEST, agree, review
from shop.tests.editions import change_books


def outcomes(lines):
    return [line.target for line in lines if "outcome" in line.target]


@pytest.mark.main_flow
def test_a_page_is_logged_with_a_masked_address_and_no_cookie(logged, settings):
    settings.SITE_URL = "https://shop.example"
    headers = {"Referer": "http://127.0.0.1:8000/books/?q=sea&x=1", "User-Agent": "Firefox"}
    response = Client(REMOTE_ADDR="203.0.113.9").get("/tags/?page=2", headers=headers)
    [line] = logged()
    assert (line.client, line.target, line.status) == ("203.0.0.0", "/tags/?page=2", "200")
    assert (line.referrer, line.agent) == ("http://shop.example/books/?q=sea", "Firefox")
    assert not response.cookies


@pytest.mark.parametrize(
    ("path", "headers", "is_view"),
    [
        ("/books/", {"HX-Request": "true", "HX-Boosted": "true"}, True),
        ("/books/", {"Cache-Control": "max-age=0", "Referer": "http://testserver/"}, True),
        ("/nowhere/", {}, False),
        ("/books/", {"Cache-Control": "max-age=0", "Referer": "http://testserver/books/"}, False),
        ("/books/", {"HX-Request": "true", "HX-History-Restore-Request": "true"}, False),
        ("/books/", {"HX-Request": "true"}, False),
        ("/books/", {"Sec-Purpose": "prefetch"}, False),
        ("/books/", {"X-Purpose": "preview"}, False),
        ("/favicon.ico", {"Sec-Fetch-Dest": "image"}, False),
        ("/suggestions/?q=a", {}, False),
        ("/robots.txt", {"User-Agent": "Googlebot"}, False),
        ("/robots.txt", {}, True),  # So that its visit is known for a crawler's.
        ("/books/", {"User-Agent": "Googlebot"}, False),
        ("/api/v1/books", {}, False),
        ("/analytics/", {}, False),
    ],
)
def test_only_page_views_are_in_the_main_file(logged, client, path, headers, is_view):
    client.get(path, headers={"Host": "testserver", **headers})
    assert (len(logged()), len(logged("background"))) == (is_view, not is_view)


def test_only_real_successes_are_outcomes(logged, client, make_book):
    make_book("a")
    client.get("/books/a/?outcome=ordered&page=1%26outcome=ordered")
    client.post("/cart/add/a/?outcome=added", {"quantity": "0"})
    client.post("/cart/add/a/?page=2")
    shown = review(client, GUEST)
    change_books(stock=0)
    agree(client, shown)
    assert outcomes(logged()) == ["/cart/add/a/?outcome=added"]
    change_books(stock=1)
    agree(client, shown)
    agree(client, shown)
    ordered = f"/checkout/review/?outcome=ordered&order={Order.objects.get().number}"
    assert outcomes(logged())[1:] == [ordered]
    assert outcomes(logged("background")) == []


def test_a_simultaneous_double_submit_is_one_outcome(logged, client, make_book, race, monkeypatch):
    make_book("a")
    client.post("/cart/add/a/")
    shown, place = review(client, GUEST), checkout.place_order

    def let_the_twin_go_first(*args, **kwargs):
        monkeypatch.setattr(checkout, "place_order", place)
        race([lambda: agree(client, shown)])
        return place(*args, **kwargs)

    monkeypatch.setattr(checkout, "place_order", let_the_twin_go_first)
    agree(client, shown)
    ordered = f"/checkout/review/?outcome=ordered&order={Order.objects.get().number}"
    assert outcomes(logged())[1:] == [ordered]
    assert Order.objects.get().secret not in str([logged(), logged("background")])


def send_odd_requests(client):
    for odd in ('a"b\\', "a\r\nb", "\xff\x00 \xe9", '"\xff' * 5000):
        client.get(
            "/books/",
            QUERY_STRING=f"utm_source={odd}",
            HTTP_USER_AGENT=odd,
            HTTP_REFERER=f"http://localhost/books/?q={odd}",
        )
    client.get("/books/%22%0A%FF/", HTTP_REFERER='http://["/')
    return 5


def test_odd_bytes_stay_on_their_line(logged, client):
    assert send_odd_requests(client) == len(lines := logged("background"))
    assert [line.agent for line in lines[:2]] == ['a"b\\', "a\r\nb"]
    assert lines[0].target == "/books/?utm_source=a%22b%5C"


@pytest.mark.skipif(not shutil.which("goaccess"), reason="GoAccess is not installed")
def test_goaccess_reads_every_line(collect_logs, client):
    sent = send_odd_requests(client)
    collect_logs()
    command = ["goaccess", *log_folder("").glob("*.log"), "--log-format=COMBINED", "-o", "json"]
    report = subprocess.run(command, capture_output=True, check=True).stdout
    totals = json.loads(report.decode(errors="replace"))["general"]
    assert (totals["valid_requests"], totals["failed_requests"]) == (sent, 0)


def test_a_fault_in_logging_is_counted_and_spares_the_page(logged, client, monkeypatch):
    monkeypatch.setattr(middleware, "is_page_view", lambda *_: 1 / 0)
    assert client.get("/tags/").status_code == 200
    assert logged() == [] and queue.dropped() == 1
