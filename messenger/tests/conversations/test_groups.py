from functools import partial

import pytest

from core.errors import Forbidden, Invalid
from core.tests.browser_forms import open_form
from messenger import pubsub
from messenger.conversations import groups, queries, services, unread
from messenger.conversations.models import Conversation
from messenger.conversations.services import MAX_LENGTH, Draft
from messenger.inbox.queries import waiting_deliveries
from social.graph.services import block_member, follow_member


@pytest.fixture
def cleo(make_member):
    return make_member("cleo")


@pytest.fixture
def group(ann, bob, cleo):
    return groups.start_group(ann, [bob, cleo], Draft("first", "k"), title="Readers").conversation


def say(member, group, text):
    return services.post_message(queries.participant_for(member, group.pk), Draft(text, text))


def seen(member, group):
    return [
        message.text
        for message in queries.messages_after(queries.participant_for(member, group.pk), 0, 100)
    ]


def delivered(member):
    return [item["text"] for item in waiting_deliveries(member)]


@pytest.mark.main_flow
def test_a_retried_start_makes_one_group(ann, bob, cleo, api, race):
    body = {"members": ["bob", "cleo"], "text": "Hi", "key": "k"}
    answers = race([partial(api(ann), "POST", "/groups", body)] * 4)
    assert {answer.json()["conversation"] for answer in answers} == {Conversation.objects.get().pk}
    assert (delivered(ann), delivered(bob), delivered(cleo)) == ([], ["Hi"], ["Hi"])


def test_everyone_gets_simultaneous_posts_in_one_order(group, ann, bob, cleo, race, drift):
    calls = [partial(say, who, group, f"{who}{n}") for who in (ann, bob) for n in range(4)]
    race(
        [
            *calls,
            partial(services.send_message, sender=bob, recipient=ann, text="aside", key="aside"),
        ]
    )
    assert delivered(cleo) == seen(ann, group) and len(delivered(cleo)) == 9
    assert drift() == []


def test_a_newcomer_sees_nothing_from_before(group, ann, make_member, api):
    dan = make_member("dan")
    groups.add_to_group(queries.participant_for(ann, group.pk), [dan])
    assert seen(dan, group) == delivered(dan) == ["added dan (@dan)"]
    assert api(dan)("GET", "/messages/search?q=first").json()["items"] == []
    assert api(dan)("DELETE", f"/conversations/{group.pk}/messages/1").status_code == 404


def test_leaving_ends_access_and_is_told(group, ann, bob, api):
    stale = queries.participant_for(bob, group.pk)
    api(bob)("POST", f"/conversations/{group.pk}/leave")
    say(ann, group, "behind his back")
    assert (seen(ann, group)[1], delivered(bob)) == ("left", [])
    assert api(bob)("GET", f"/conversations/{group.pk}/messages").status_code == 404
    with pytest.raises(Forbidden):
        services.post_message(stale, Draft("still here?", "k"))


def test_a_block_holds_inside_a_group(group, ann, bob, cleo, api):
    block_member(cleo, bob)
    say(bob, group, "from bob")
    assert (delivered(cleo), seen(cleo, group)) == (["first"], ["first", ""])
    assert seen(ann, group) == ["first", "from bob"]
    assert api(cleo)("GET", "/messages/search?q=bob").json()["items"] == []


def test_a_refused_start_leaves_nothing(ann, bob, cleo, monkeypatch):
    block_member(cleo, ann)
    with pytest.raises(Forbidden):
        groups.start_group(ann, [bob, cleo], Draft("Hi", "k"))
    monkeypatch.setattr(groups, "MAX_MEMBERS", 2)
    with pytest.raises(Invalid, match="at most 2"):
        groups.start_group(bob, [ann, cleo], Draft("Hi", "k"))
    assert not Conversation.objects.exists()


def test_the_pages_start_grow_rename_and_leave_a_group(ann, bob, cleo, make_member, client):
    make_member("dan")
    follow_member(ann, bob)
    client.force_login(ann)
    form = {"ticked": "bob", "named": "@cleo, nobody", "text": "A long letter", "key": "k"}
    refused = client.post("/messages/new/", form)
    assert "no member called nobody" in refused.text and "A long letter" in refused.text
    for _click in "12":
        client.post("/messages/new/", form | {"named": "@cleo"})
    group = Conversation.objects.get()
    page = f"/messages/{group.pk}/group/"
    client.post(page, {"action": "add", "named": "dan"})
    client.post(page, {"action": "rename", "title": "<b>Us</b>"})
    assert "&lt;b&gt;Us" in client.get(page).text
    client.post(page, {"action": "leave"})
    assert (client.get(page).status_code, group.members.count()) == (404, 3)


def test_what_a_block_withholds_is_never_unread(group, ann, bob, cleo):
    block_member(cleo, bob)
    for who, text in [(bob, "2"), (ann, "3"), (bob, "4"), (cleo, "5")]:
        say(who, group, text)
    counts = [unread.unread_count(cleo)]
    for upto in range(1, 5):
        unread.mark_read(queries.participant_for(cleo, group.pk), upto)
        counts.append(unread.unread_count(cleo))
    assert counts == [2, 1, 1, 0, 0]


def test_reading_is_not_told_across_a_block(group, ann, bob, cleo, monkeypatch):
    block_member(cleo, bob)
    told = []
    monkeypatch.setattr(pubsub, "_publish", lambda to, event, _data: told.append((to, event)))
    unread.mark_read(queries.participant_for(cleo, group.pk), 1)
    assert told == [(f"member:{cleo.pk}", "read"), (f"member:{ann.pk}", "seen")]


def test_a_key_used_for_other_people_is_refused_rather_than_dropped(group, ann, make_member, api):
    make_member("dan")
    body = {"members": ["bob", "dan"], "text": "first", "key": "k"}
    assert api(ann)("POST", "/groups", body).status_code == 409
    assert api(ann)("POST", "/groups", body | {"members": ["cleo", "bob"]}).status_code == 201


def test_naming_someone_twice_leaves_nobody_out(ann, bob, cleo, client):
    client.force_login(ann)
    client.post("/messages/new/", {"named": "bob Bob " * 15 + "cleo", "text": "Hi", "key": "k"})
    assert (delivered(bob), delivered(cleo)) == (["Hi"], ["Hi"])


def test_a_line_break_in_a_first_message_counts_once(client, ann, bob):
    text = "a\n" + "b" * (MAX_LENGTH - 2)
    client.force_login(ann)
    client.post("/messages/new/", {"named": "bob", "text": text.replace("\n", "\r\n"), "key": "k"})
    assert delivered(bob) == [text]


def test_its_maker_removes_someone_and_alone_puts_them_back(group, ann, bob, cleo, api, client):
    route, page = f"/conversations/{group.pk}/members", f"/messages/{group.pk}/group/"
    assert api(bob)("DELETE", f"{route}/cleo").status_code == 403
    client.force_login(bob)
    assert 'value="remove"' not in client.get(page).text
    client.force_login(ann)
    assert 'value="remove"' in client.get(page).text
    client.post(page, {"action": "remove", "member": "cleo"})
    assert api(ann)("DELETE", f"{route}/cleo").status_code == 204
    assert api(cleo)("GET", f"/conversations/{group.pk}/messages").status_code == 404
    assert seen(bob, group) == ["first", "removed cleo (@cleo)"]
    assert "were removed" in cleo.notices.get().text
    assert api(bob)("POST", route, {"members": ["cleo"]}).status_code == 403
    assert api(ann)("POST", route, {"members": ["cleo"]}).status_code == 204


def test_when_its_maker_is_gone_the_longest_standing_member_removes(group, ann, bob, cleo, api):
    groups.leave_group(queries.participant_for(ann, group.pk))
    route = f"/conversations/{group.pk}/members"
    assert api(cleo)("DELETE", f"{route}/bob").status_code == 403
    assert api(bob)("DELETE", f"{route}/cleo").status_code == 204


def test_someone_who_left_cannot_be_put_back(group, ann, bob, cleo, api, client):
    groups.leave_group(queries.participant_for(cleo, group.pk))
    adding = api(ann)("POST", f"/conversations/{group.pk}/members", {"members": ["cleo"]})
    client.force_login(bob)
    page = client.post(f"/messages/{group.pk}/group/", {"action": "add", "named": "cleo"})
    assert (adding.status_code, "has left" in page.text, group.members.count()) == (403, True, 2)


@pytest.mark.parametrize("dan_blocks", [True, False])
def test_nobody_is_put_in_a_group_across_a_block(group, ann, bob, make_member, api, dan_blocks):
    dan = make_member("dan")
    block_member(*((dan, bob) if dan_blocks else (bob, dan)))
    adding = api(ann)("POST", f"/conversations/{group.pk}/members", {"members": ["dan"]})
    starting = api(ann)("POST", "/groups", {"members": ["bob", "dan"], "text": "Hi", "key": "2"})
    assert (adding.status_code, starting.status_code, dan.participations.count()) == (403, 403, 0)
    assert "block" not in adding.text + starting.text


def test_an_older_copy_of_the_name_changes_nothing(group, ann, bob, client):
    client.force_login(ann)
    page = f"/messages/{group.pk}/group/"
    older = open_form(client, page, "title") | {"action": "rename"}
    groups.rename_group(queries.participant_for(bob, group.pk), "Poets")
    client.post(page, older)
    assert Conversation.objects.get().title == "Poets"
    client.post(page, older | {"title": ""})
    assert Conversation.objects.get().title == ""


def test_back_and_send_starts_one_group(ann, bob, cleo, client):
    client.force_login(ann)
    typed = {"named": "bob cleo", "text": "Hi", "title": "Us"}
    forms = [open_form(client, "/messages/new/") | typed for _ in range(2)]
    assert len({client.post("/messages/new/", form).url for form in forms}) == 1
    client.post("/messages/new/", forms[0] | {"title": "Others"})
    assert [group.title for group in Conversation.objects.order_by("pk")] == ["Us", "Others"]


def test_a_retry_after_leaving_learns_that_it_was_stored(group, bob, api, client):
    route, body = f"/conversations/{group.pk}/messages", {"text": "Bye", "key": "k"}
    first = api(bob)("POST", route, body).json()
    groups.leave_group(queries.participant_for(bob, group.pk))
    assert api(bob)("POST", route, body).json() == first
    client.force_login(bob)
    assert client.post(f"/messages/{group.pk}/send/", body).json()["seq"] == first["seq"]
    assert api(bob)("POST", route, body | {"key": "new"}).status_code == 404
    refused = client.post(f"/messages/{group.pk}/", {"text": "One more thing", "key": "new"})
    assert (refused.status_code, "One more thing" in refused.text) == (404, True)


def test_the_conversation_tells_someone_that_they_were_removed(group, ann, cleo, api, client):
    api(ann)("DELETE", f"/conversations/{group.pk}/members/cleo")
    client.force_login(cleo)
    page = f"/messages/{group.pk}/"
    assert "You were removed" in client.get(page, follow=True).text
    assert "My last word" in client.post(page, {"text": "My last word"}).text
