from base64 import b64encode
from xml.etree import ElementTree

from django.test import Client

from accounts import tokens
from accounts.tests.helpers import reauthenticated
from shop.orders import refunds

ATOM = "{http://www.w3.org/2005/Atom}"


def device(password):
    return Client(
        headers={"Authorization": f"Basic {b64encode(f'ann:{password}'.encode()).decode()}"}
    )


def downloads(client):
    feed = ElementTree.fromstring(client.get("/opds/").content)
    return [
        link.get("href")
        for link in feed.iterfind(f"{ATOM}entry/{ATOM}link[@type='application/epub+zip']")
    ]


def test_a_device_lists_and_downloads_what_was_bought_until_it_is_revoked(
    make_manuscript, buy_ebook, read, ann
):
    order = buy_ebook(ann, make_manuscript("a", title="Tom & <Jerry>").book)
    read(ann, make_manuscript("sampled").book, 1)
    password = reauthenticated(ann).post("/library/e-reader/").context["password"]
    client = device(password)
    assert downloads(client) == ["/opds/a/"]
    assert client.get("/opds/a/").getvalue().startswith(b"PK")
    assert client.get("/opds/sampled/").status_code == 404
    assert (
        Client().get("/api/v1/orders", headers={"Authorization": f"Bearer {password}"}).status_code
        == 403
    )
    refunds.issue_refund(order, key="k")
    assert downloads(client) == []
    tokens.revoke_all_tokens(ann)
    assert client.get("/opds/").status_code == 401


def test_it_asks_for_a_password_and_takes_no_session_or_narrower_token(reader, ann):
    assert reader.get("/opds/")["WWW-Authenticate"].startswith("Basic")
    assert Client().get("/opds/", headers={"Authorization": "Basic é!"}).status_code == 401
    assert device(tokens.issue_token(ann, scopes=["social:read"])).get("/opds/").status_code == 403
