import pytest

from messenger.clubs import services
from messenger.tests.helpers import fill
from social.graph.services import block_member


def all_that_is_shown(client, call, club):
    pk = club.pk
    pages = ["/clubs/", "/clubs/?about=confidence", f"/clubs/{pk}/", f"/messages/{pk}/"]
    pages += [f"/clubs/{pk}/{page}/" for page in ("edit", "book", "people/members")]
    routes = ["/clubs", f"/conversations/{pk}", f"/conversations/{pk}/messages"]
    routes += [f"/clubs/{pk}{route}" for route in ("", "/posts", "/members", "/membership")]
    responses = [client.get(page) for page in pages] + [call("GET", route) for route in routes]
    return "".join(response.text for response in responses)


@pytest.mark.parametrize("who", ["guest", "outsider", "asked", "invited", "removed", "staff"])
def test_nobody_outside_a_private_club_sees_its_posts_or_members(
    api, browser, private, ann, make_member, who
):
    viewer = make_member("eve", is_staff=who == "staff", is_superuser=who == "staff")
    if who in ("invited", "removed"):
        services.invite_to_club(private, ann, viewer)
    if who in ("asked", "removed"):
        services.join_club(private, viewer)
    if who == "removed":
        services.remove_from_club(private, ann, viewer)
    viewer = None if who == "guest" else viewer
    shown = all_that_is_shown(browser(viewer), api(viewer), private)
    assert "Back room" in shown
    for secret in ("A confidence", "@bob", '"bob"', "Bob", "@ann", '"ann"'):
        assert secret not in shown


def test_a_guest_sees_an_open_clubs_posts_and_members_as_text(api, browser, club, ann, bob, post):
    services.edit_club(club, ann, name="<i>Name", description="<i>About")
    post(club, bob, "<i>Post")
    shown = browser().get(club.get_absolute_url()).text
    for text in ("&lt;i&gt;Name", "&lt;i&gt;About", "&lt;i&gt;Post", "@bob"):
        assert text in shown
    assert "<i>" not in shown + browser().get("/clubs/").text
    assert api()("GET", f"/clubs/{club.pk}/posts").json()["items"][0]["sender"] == "bob"


def test_what_was_said_in_private_stays_with_those_who_were_there(
    api, browser, private, ann, bob, cat, post
):
    services.edit_club(private, ann, is_private=False)
    post(private, bob, "For all")
    services.join_club(private, cat)
    for viewer in (None, cat, bob):
        shown = all_that_is_shown(browser(viewer), api(viewer), private)
        assert "For all" in shown
        assert ("A confidence" in shown) == (viewer == bob)


def test_a_block_hides_a_member_and_their_posts(api, browser, club, bob, cat, post):
    post(club, bob, "From Bob")
    block_member(bob, cat)
    shown = all_that_is_shown(browser(cat), api(cat), club)
    assert "@ann" in shown
    assert "Bob" not in shown


def test_the_public_pages_answer_without_redis(browser, club, bob, post, stop_redis):
    post(club, bob, "Still here")
    client = browser(bob)
    stop_redis()
    assert club.name in client.get("/clubs/").text
    assert "Still here" in client.get(club.get_absolute_url()).text


@pytest.mark.parametrize("path", ["/clubs/0/", f"/clubs/{10**30}/", "/api/v1/clubs/7"])
def test_a_club_that_never_was_is_not_found(browser, path):
    assert browser().get(path).status_code == 404


def test_only_the_private_stretches_stay_hidden(api, browser, club, ann, bob, cat, post):
    for stretch in "12":
        post(club, bob, f"Aloud {stretch}")
        services.edit_club(club, ann, is_private=True)
        secret = post(club, bob, f"Secret {stretch}")
        assert "Aloud" not in all_that_is_shown(browser(), api(), club)
        services.edit_club(club, ann, is_private=False)
    reporting = f"/conversations/{club.pk}/messages/%d/report"
    for joins in (False, True):
        if joins:
            services.join_club(club, cat)
        for viewer in (None, cat):
            shown = all_that_is_shown(browser(viewer), api(viewer), club)
            assert "Aloud 1" in shown and "Aloud 2" in shown and "Secret" not in shown
        assert api(cat)("POST", reporting % 1, {"reason": "spam"}).status_code == 201
        assert api(cat)("POST", reporting % secret.seq, {"reason": "spam"}).status_code == 404
    for words, count in (("aloud", 2), ("secret", 0)):
        assert len(api(cat)("GET", f"/messages/search?q={words}").json()["items"]) == count


def test_a_newcomer_pages_across_a_private_stretch(api, browser, club, ann, bob, cat, post):
    post(club, bob, "Aloud")
    services.edit_club(club, ann, is_private=True)
    fill(club.conversation, bob, ["Secret"] * 55)
    services.edit_club(club, ann, is_private=False)
    fill(club.conversation, bob, ["Later"] * 50)
    services.join_club(club, cat)
    window = browser(cat).get(f"/messages/{club.pk}/").context["history"]
    earlier = browser(cat).get(f"/messages/{club.pk}/?before={window.first}").context["history"]
    assert (window.has_earlier, earlier.has_earlier) == (True, False)
    found = api(cat)("GET", f"/conversations/{club.pk}/messages?limit=2").json()["items"]
    assert [m.seq for m in earlier.messages] == [m["seq"] for m in found] == [1, 58]


def test_opening_a_club_does_not_publish_who_was_in_it(api, private, ann, bob, cat, post):
    def listed(viewer):
        found = api(viewer)("GET", f"/clubs/{private.pk}/members").json()["items"]
        return [member["username"] for member in found]

    services.edit_club(private, ann, is_private=False)
    services.join_club(private, cat)
    assert listed(None) == listed(cat) == ["ann", "cat"]
    assert listed(ann) == listed(bob) == ["ann", "bob", "cat"]
    post(private, bob)
    assert listed(None) == ["ann", "bob", "cat"]
