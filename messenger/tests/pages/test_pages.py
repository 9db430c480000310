import pytest

from messenger import inbox
from messenger.conversations import unread_count
from messenger.models import Message
from messenger.sending import send
from social import graph


def say(sender, recipient, text):
    return send(sender=sender, recipient=recipient, text=text, key=text).conversation


@pytest.fixture
def as_bob(client, bob):
    client.force_login(bob)
    return client


def test_reading_acknowledges_only_up_to_the_first_unread(as_bob, ann, bob, make_member):
    with_ann = say(ann, bob, "one")
    with_cleo = say(make_member("cleo"), bob, "two")
    say(ann, bob, "three")
    assert [summary.unread for summary in as_bob.get("/messages/").context["summaries"]] == [2, 1]
    as_bob.get(with_ann.get_absolute_url())
    assert (unread_count(bob), [item["seq"] for item in inbox.waiting(bob)]) == (1, [2, 3])
    as_bob.get(with_cleo.get_absolute_url())
    assert (unread_count(bob), inbox.waiting(bob)) == (0, [])


def test_a_reply_that_crosses_a_message_leaves_it_unread(ann, bob):
    say(ann, bob, "question")
    say(bob, ann, "crossing")
    assert (unread_count(ann), unread_count(bob)) == (1, 1)


def test_a_double_click_sends_once(as_bob, ann):
    for text in ("Hi", "Hi", "Back, and something else"):
        as_bob.post("/messages/to/ann/", {"key": "form", "text": text})
    assert Message.objects.count() == 2


def test_a_refused_message_keeps_what_was_typed(as_bob, ann, bob):
    graph.block(ann, bob)
    response = as_bob.post("/messages/to/ann/", {"text": "A long letter"})
    assert response.status_code == 403
    assert "A long letter</textarea>" in response.text


def test_history_is_paged_and_an_open_page_gets_what_is_newer(as_bob, ann, bob):
    for number in range(1, 54):
        url = say(ann, bob, str(number)).get_absolute_url()

    def shown(address):
        return [message.seq for message in as_bob.get(address).context["shown"]]

    assert shown(url) == list(range(4, 54))
    assert shown(f"{url}?before=4") == [1, 2, 3]
    assert shown(f"{url}newer/?after=51") == [52, 53]
    assert as_bob.get(f"{url}newer/?after=53").status_code == 204


def test_outsider_cannot_open_the_conversation(ann, bob, staff_client, make_member, api):
    pk = say(ann, bob, "a private word").pk
    assert staff_client.get(f"/messages/{pk}/").status_code == 404
    assert staff_client.post(f"/messages/{pk}/", {"text": "Hi"}).status_code == 404
    assert staff_client.get(f"/messages/{pk}/newer/").status_code == 404
    assert api(make_member("cleo"))("GET", f"/conversations/{pk}/messages").status_code == 404
    assert (
        "private word" not in staff_client.get(f"/admin/messenger/conversation/{pk}/change/").text
    )


def test_the_api_lists_conversations(api, ann, bob):
    say(ann, bob, "Hi")
    (item,) = api(bob)("GET", "/conversations").json()["items"]
    assert (item["member"], item["last"]["text"], item["unread"]) == ("ann", "Hi", 1)
