import pytest

from core.errors import Forbidden
from core.tests.browser_forms import open_form
from messenger.clubs.services import invite_to_club, join_club, start_club
from messenger.conversations import groups
from messenger.conversations.models import Preferences
from messenger.conversations.services import Draft, send_message, set_preferences
from social.graph.services import block_member, follow_member

HELLO = {"to": "bob", "text": "Hello", "key": "k"}
GROUP = {"members": ["bob", "cat"], "text": "Hello", "key": "g"}


@pytest.mark.parametrize(
    ("accepts", "follows", "admitted"),
    [
        ("anyone", False, True),
        ("followed", False, False),
        ("followed", True, True),
        ("nobody", True, False),
    ],
)
def test_the_setting_decides_messages_groups_and_the_profiles_button(
    api, client, ann, bob, cat, accepts, follows, admitted
):
    api(bob)("PATCH", "/me/preferences", {"accepts": accepts})
    follow_member(ann, bob)
    if follows:
        follow_member(bob, ann)
    client.force_login(ann)
    assert ("Send a message" in client.get("/people/bob/").text) == admitted
    for path, body in (("/messages", HELLO), ("/groups", GROUP)):
        assert api(ann)("POST", path, body).status_code == (201 if admitted else 403)


def test_someone_a_member_wrote_to_can_still_answer(api, client, ann, bob, cat):
    set_preferences(bob, accepts="nobody")
    send_message(sender=bob, recipient=ann, text="Hi", key="k")
    client.force_login(ann)
    assert "Send a message" in client.get("/people/bob/").text
    assert api(ann)("POST", "/messages", HELLO).status_code == 201
    assert api(ann)("POST", "/groups", GROUP).status_code == 201


def test_narrowing_stops_someone_who_was_never_answered(api, ann, bob):
    send_message(sender=ann, recipient=bob, text="Hi", key="first")
    set_preferences(bob, accepts="followed")
    assert api(ann)("POST", "/messages", HELLO).status_code == 403


@pytest.mark.parametrize("has_written", [False, True])
def test_a_block_is_refused_in_the_same_words_as_a_setting(api, ann, bob, cat, has_written):
    def answers():
        tries = [api(ann)("POST", "/messages", HELLO), api(ann)("POST", "/groups", GROUP)]
        return [(each.status_code, each.json()) for each in tries]

    if has_written:
        send_message(sender=ann, recipient=bob, text="Hi", key="first")
    set_preferences(bob, accepts="nobody")
    by_setting = answers()
    set_preferences(bob, accepts="anyone")
    block_member(bob, ann)
    assert answers() == by_setting
    assert [status for status, _body in by_setting] == [403, 403]


def test_the_settings_page_saves_both_settings(client, ann):
    client.force_login(ann)
    assert "/account/messages/" in client.get("/account/").text
    assert client.post("/account/messages/", {"accepts": "followed"}).status_code == 302
    assert client.post("/account/messages/", {"accepts": "pets"}).context["form"].errors
    saved = Preferences.of(ann)
    assert (saved.accepts, saved.mails_unread) == ("followed", False)


def test_the_api_changes_only_what_is_given(api, ann):
    call = api(ann)
    assert call("GET", "/me/preferences").json() == {"accepts": "anyone", "mails_unread": True}
    call("PATCH", "/me/preferences", {"mails_unread": False})
    call("PATCH", "/me/preferences", {"accepts": "nobody"})
    assert call("PATCH", "/me/preferences", {"accepts": "pets"}).status_code == 422
    assert call("GET", "/me/preferences").json() == {"accepts": "nobody", "mails_unread": False}


@pytest.mark.parametrize("ann_blocks", [True, False])
def test_a_block_holds_on_every_route_whoever_made_it(
    api, client, ann, bob, cat, make_member, ann_blocks
):
    direct = send_message(sender=bob, recipient=ann, text="Hi", key="d").conversation_id
    shared = groups.start_group(cat, [ann, bob], Draft("Welcome", "s")).conversation_id
    other = groups.start_group(
        ann, [cat, make_member("dan")], Draft("Welcome", "o")
    ).conversation_id
    block_member(*((ann, bob) if ann_blocks else (bob, ann)))
    for path, body in [
        ("/messages", HELLO),
        ("/groups", GROUP),
        (f"/conversations/{direct}/messages", HELLO),
        (f"/conversations/{other}/members", {"members": ["bob"]}),
    ]:
        assert api(ann)("POST", path, body).status_code == 403, path

    said = {"text": "Aardvark", "key": "a"}
    assert api(ann)("POST", f"/conversations/{shared}/messages", said).status_code == 201
    for path in (
        "/inbox",
        "/conversations",
        f"/conversations/{shared}/messages",
        "/messages/search?q=aardvark",
    ):
        assert "Aardvark" in api(cat)("GET", path).text, path
        assert "Aardvark" not in api(bob)("GET", path).text, path
    for page in ("/messages/", f"/messages/{shared}/"):
        client.force_login(cat)
        assert "Aardvark" in client.get(page).text, page
        client.force_login(bob)
        assert "Aardvark" not in client.get(page).text, page


@pytest.mark.parametrize("ann_blocks", [True, False])
def test_a_block_holds_in_clubs(api, client, ann, bob, cat, ann_blocks):
    shared, own = start_club(cat, name="Poets"), start_club(ann, name="Sagas")
    for member in (ann, bob):
        join_club(shared, member)
    block_member(*((ann, bob) if ann_blocks else (bob, ann)))
    with pytest.raises(Forbidden):
        invite_to_club(own, ann, bob)
    api(ann)("POST", f"/conversations/{shared.pk}/messages", {"text": "Aardvark", "key": "a"})
    for reader, sees in ((cat, True), (bob, False)):
        client.force_login(reader)
        shown = [
            api(reader)("GET", f"/conversations/{shared.pk}/messages"),
            api(reader)("GET", f"/clubs/{shared.pk}/posts"),
            api(reader)("GET", "/messages/search?q=aardvark"),
            client.get(f"/clubs/{shared.pk}/"),
            client.get(f"/messages/{shared.pk}/"),
        ]
        assert ["Aardvark" in each.text for each in shown] == [sees] * 5


def test_a_block_holds_on_every_page_that_sends(client, ann, bob):
    direct = send_message(sender=bob, recipient=ann, text="Hi", key="d").conversation
    pages = [f"/messages/{where}/{how}" for where in (direct.pk, "to/bob") for how in ("", "send/")]
    client.force_login(ann)
    for attempt in ("before", "after"):
        for page in pages:
            client.post(page, {"text": attempt, "key": attempt + page})
        block_member(bob, ann)
    assert [each.text for each in direct.messages.filter(sender=ann)] == ["before"] * 4


@pytest.mark.parametrize("changed", ["accepts", "mails_unread"])
def test_an_older_copy_of_the_settings_writes_only_its_changes(api, ann, client, changed):
    wanted = {"accepts": "nobody", "mails_unread": False}
    client.force_login(ann)
    older = open_form(client, "/account/messages/")
    api(ann)("PATCH", "/me/preferences", {k: v for k, v in wanted.items() if k != changed})
    client.post("/account/messages/", older | {changed: wanted[changed]})
    assert api(ann)("GET", "/me/preferences").json() == wanted
