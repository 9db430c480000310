from urllib.parse import quote

import pytest

from core.text import excerpt
from messenger.conversations.services import send_message
from messenger.tests.helpers import erase

TEXTS = ["Meet at the Café Müller", "我在读红楼梦呢", "오늘 도서관에서 만나요", "100% sure_ish 📚"]


@pytest.fixture
def find(ann, bob, api):
    for text in TEXTS:
        send_message(sender=ann, recipient=bob, text=text, key=text)

    def find(query, member=bob):
        return [
            m["text"] for m in api(member)("GET", f"/messages/search?q={query}").json()["items"]
        ]

    return find


@pytest.mark.main_flow
def test_fragments_are_found_in_any_script(find):
    for query, text in zip(["muller+CAFE", "楼梦", "도서관", "0%25"], TEXTS, strict=True):
        assert find(query) == [text]
    assert find("📕") == find("m_ller") == find("+") == []


def test_only_ones_own_undeleted_messages_are_found(find, ann, make_member):
    assert find("cafe", make_member("cleo")) == []
    erase(ann.sent_messages.get(seq=1))
    assert find("cafe") == []


def test_a_result_links_to_its_place(find, bob, client):
    client.force_login(bob)
    assert "?at=2#m-2" in client.get("/messages/search/", {"q": "红楼"}).text
    assert client.get("/messages/search/", {"q": "a " * 11}).status_code == 422


def test_a_long_message_shows_the_part_that_matched():
    assert "Naïve" in excerpt("ß " * 2000 + "Naïve" + " z" * 2000, "naive")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("Queequeg,", [2, 1]),
        ("(harpoon?)", [1]),
        ('"my friend Queequeg"', [1]),
        ("“queequeg my friend” is", [2]),
        ('"friend', [2, 1]),
        ('"harpoon friend"', []),
        ("?!", [2]),
    ],
)
def test_punctuation_and_quoted_phrases_are_understood(ann, bob, api, client, query, expected):
    for text in ("My friend Queequeg has a harpoon", "Queequeg, my friend, is it you?!"):
        send_message(sender=ann, recipient=bob, text=text, key=text)
    found = api(bob)("GET", f"/messages/search?q={quote(query)}").json()["items"]
    client.force_login(bob)
    results = client.get("/messages/search/", {"q": query}).context["results"]
    assert [m["seq"] for m in found] == [m.seq for m, *_shown in results] == expected
