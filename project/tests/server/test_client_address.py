"""Limits by address, through the real server: uvicorn decides who the client is."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from project.tests.sites import Site

pytestmark = pytest.mark.slow

PROXY, STRANGER = "127.0.0.2", "127.0.0.3"


@pytest.fixture(scope="module")
def limited_site(tmp_path_factory):
    settings = {"BOOKHALL_TRUSTED_PROXIES": PROXY, "BOOKHALL_GUEST_API_RATE": "5/hour"}
    with Site(tmp_path_factory.mktemp("limited"), database="sqlite", **settings) as site:
        yield site.up()


@pytest.fixture
def peers(limited_site):
    def connect(address):
        transport = httpx.HTTPTransport(local_address=address)
        return httpx.Client(base_url=limited_site.url, transport=transport, timeout=60)

    with connect(PROXY) as proxy, connect(STRANGER) as stranger:
        yield proxy, stranger


def test_only_a_trusted_proxy_says_whose_calls_they_are(peers):
    def at_once(peer, clients):
        def call(client):
            return peer.get("/api/v1/tags", headers={"X-Forwarded-For": client}).status_code

        with ThreadPoolExecutor(len(clients)) as pool:
            return Counter(pool.map(call, clients))

    proxy, stranger = peers
    many = [f"192.0.2.{n}" for n in range(24)]
    assert at_once(proxy, many) == {200: 24}
    assert at_once(stranger, many) == {200: 5, 429: 19}
    # The proxy adds the real address to whatever its client claims.
    assert at_once(proxy, [f"{claim}, 198.51.100.7" for claim in many]) == {200: 5, 429: 19}
    assert at_once(proxy, [f"2001:db8::{n}" for n in range(24)]) == {200: 5, 429: 19}


def test_and_whose_attempts_to_sign_up(peers):
    def attempts(peer, clients):
        peer.get("/accounts/signup/")
        form = {"csrfmiddlewaretoken": peer.cookies["csrftoken"]}
        return Counter(
            peer.post("/accounts/signup/", data=form, headers={"X-Forwarded-For": c}).status_code
            for c in clients
        )

    proxy, stranger = peers
    many = [f"192.0.2.{n}" for n in range(21)]
    assert attempts(proxy, many) == {200: 21}
    assert attempts(stranger, many) == {200: 20, 429: 1}
    assert attempts(proxy, ["198.51.100.7"] * 21) == {200: 20, 429: 1}
