from core.redis.rate_limit import Rate
from messenger.conversations import services
from messenger.conversations.models import Message


def test_a_first_message_retried_in_its_conversation_is_one_message(as_bob, ann):
    assert as_bob.get("/messages/to/ann/updates/").json() == {}
    body = {"text": "Hi", "key": "k"}
    first = as_bob.post("/messages/to/ann/send/", body).json()
    assert as_bob.post(f"/messages/{first['conversation']}/send/", body).json() == first
    assert Message.objects.count() == 1


def test_updates_hold_what_is_newer_and_say_which_keys_it_replaces(as_bob, url):
    as_bob.post(f"{url}send/", {"text": "An answer", "key": "k"})
    news = as_bob.get(f"{url}updates/?first=1&last=1&key=k&key=unsent").json()
    assert "An answer" in news["html"] and "a private word" not in news["html"]
    assert (news["last"], news["stored"], news["has_later"]) == (2, ["k"], False)
    news = as_bob.get(f"{url}updates/?first=1&last=1&key=k&stay").json()
    assert (news["last"], news["stored"], news["has_later"]) == (1, [], True)


def test_a_tab_never_acts_for_another_member_or_for_nobody(as_bob, url, ann):
    body = {"text": "Hi", "key": "k"}
    assert as_bob.post(f"{url}send/", body, headers={"X-Member": str(ann.pk)}).status_code == 401
    as_bob.logout()
    assert as_bob.post(f"{url}send/", body).status_code == 401
    assert as_bob.get("/messages/badge/").status_code == 401
    assert Message.objects.count() == 1


def test_past_the_rate_a_script_is_told_how_long_to_wait(as_bob, url, monkeypatch):
    monkeypatch.setattr(services, "RATE", Rate.parse("1/day"))
    as_bob.post(f"{url}send/", {"text": "Hi", "key": "1"})
    response = as_bob.post(f"{url}send/", {"text": "Hi", "key": "2"})
    assert response.status_code == 429 and int(response["Retry-After"]) > 0


def test_past_the_rate_a_plain_form_is_told_how_long_to_wait(as_bob, url, monkeypatch):
    monkeypatch.setattr(services, "RATE", Rate.parse("1/day"))
    as_bob.post(url, {"text": "Hi", "key": "1"})
    response = as_bob.post(url, {"text": "Hi again", "key": "2"})
    assert response.status_code == 429 and int(response["Retry-After"]) > 0
    assert "Hi again" in response.text


def test_a_script_sends_the_forms_that_begin_a_conversation(
    as_bob, bob, ann, make_order, make_book
):
    order = make_order({make_book("a"): 1}, member=bob)
    script = {"X-Member": str(bob.pk)}
    for path in ("/messages/new/", f"/messages/order/{order.pk}/", "/messages/share/a/"):
        assert f'data-send="{path}send/"' in as_bob.get(path).text
        body = {"named": "ann", "username": "ann", "text": "Hi", "key": path}
        first, again = (as_bob.post(f"{path}send/", body, headers=script).json() for _ in range(2))
        assert first == again and first["conversation"]
        assert (
            as_bob.post(f"{path}send/", body, headers={"X-Member": str(ann.pk)}).status_code == 401
        )
    assert Message.objects.count() == 3
    refused = as_bob.post("/messages/new/send/", body | {"named": "nobody"}, headers=script)
    assert (refused.status_code, "nobody" in refused.json()["detail"]) == (422, True)
