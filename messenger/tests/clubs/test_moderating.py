import pytest

from core.errors import Conflict, Forbidden
from messenger import pubsub
from messenger.clubs import queries, services
from messenger.clubs.models import Club
from messenger.conversations.models import Message
from social.graph.services import block_member


def test_a_plain_member_may_do_nothing_that_a_moderator_does(api, browser, club, bob, cat):
    call, base = api(bob), f"/clubs/{club.pk}"
    for folder in ("members", "invitations", "moderators", "bans"):
        for method in ("PUT", "DELETE"):
            assert call(method, f"{base}/{folder}/cat").status_code == 403
    assert call("PATCH", base, {"name": "Mine"}).status_code == 403
    assert call("DELETE", base).status_code == 403
    assert call("GET", f"{base}/members?status=banned").status_code == 403
    for page in ("edit", "book", "people/members", "people/banned"):
        assert browser(bob).get(f"{base}/{page}/").status_code == 403


def test_the_removed_may_return_and_the_banned_may_not(api, club, ann, bob):
    moderate, base = api(ann), f"/clubs/{club.pk}"
    moderate("DELETE", f"{base}/members/bob")
    assert "removed you" in bob.notices.get().text
    assert services.join_club(club, bob)
    moderate("PUT", f"{base}/bans/bob")
    api(bob)("DELETE", f"{base}/membership")
    assert api(bob)("PUT", f"{base}/membership").status_code == 403
    assert api(bob)("GET", f"{base}/membership").json() == {"status": "banned"}
    assert moderate("PUT", f"{base}/invitations/bob").status_code == 409
    moderate("DELETE", f"{base}/bans/bob")
    assert services.join_club(club, bob)


def test_blocking_the_moderator_is_no_escape_from_a_ban(browser, club, ann, bob):
    block_member(bob, ann)
    assert "@bob" in browser(ann).get(f"/clubs/{club.pk}/people/members/?name=bo").text
    browser(ann).post(f"/clubs/{club.pk}/moderate/", {"do": "ban", "member": "bob"})
    assert not bob.participations.exists()


def test_nor_from_the_moderators_sight(api, club, ann, bob, post):
    post(club, bob, "Spam")
    block_member(bob, ann)
    assert (
        api(ann)("GET", f"/conversations/{club.pk}/messages").json()["items"][0]["text"] == "Spam"
    )


def test_a_mistyped_username_is_explained(browser, club, ann):
    form = {"do": "invite", "member": "@nobody"}
    page = browser(ann).post(f"/clubs/{club.pk}/moderate/", form, follow=True)
    assert "no member called nobody" in page.text


def test_a_new_moderator_cannot_seize_the_club(club, ann, bob):
    services.appoint_moderator(club, ann, bob)
    assert "now a moderator" in bob.notices.get().text
    for write in (services.dismiss_moderator, services.remove_from_club, services.ban_from_club):
        with pytest.raises(Forbidden):
            write(club, bob, ann)
    with pytest.raises(Forbidden):
        services.close_club(club, bob)


def test_the_last_moderator_steps_down_only_after_appointing_another(club, ann, bob):
    with pytest.raises(Conflict):
        services.dismiss_moderator(club, ann, ann)
    services.appoint_moderator(club, ann, bob)
    services.dismiss_moderator(club, ann, ann)
    assert queries.club_host(club) == bob


def test_the_club_passes_to_the_longest_member_and_closes_with_the_last(club, ann, bob, cat):
    services.join_club(club, cat)
    services.leave_club(club, ann)
    assert queries.club_host(club) == bob
    assert "now a moderator" in bob.notices.get().text
    services.leave_club(club, cat)
    services.leave_club(club, bob)
    assert not Club.objects.exists()


def test_members_about_to_be_deleted_hand_their_clubs_on(club, private, ann, bob, cat):
    services.join_club(club, cat)
    services.leave_all_clubs([ann.pk, bob.pk])
    assert (queries.club_host(club), queries.get_club(club.pk).size) == (cat, 1)
    assert list(Club.objects.all()) == [club]


def test_closing_deletes_the_posts_tells_members_and_ends_their_streams(
    browser, private, ann, bob, monkeypatch
):
    published = []
    monkeypatch.setattr(pubsub, "_publish", lambda *event: published.append(event))
    browser(ann).post(f"/clubs/{private.pk}/close/")
    assert not Message.objects.exists()
    assert "has closed" in bob.notices.latest("pk").text
    assert (f"member:{bob.pk}", "left", {"conversation": private.pk}) in published
    assert browser(bob).get(private.get_absolute_url()).status_code == 404


def test_staff_appoint_and_close_but_cannot_read_or_let_themselves_in(staff_client, private, bob):
    base = f"/admin/messenger/club/{private.pk}"
    for path in ("/admin/messenger/club/?q=back", f"{base}/change/", f"{base}/delete/"):
        page = staff_client.get(path).text
        assert "Back room" in page
        assert "A confidence" not in page
    assert "Nobody in" in staff_client.post(f"{base}/change/", {"new_moderator": "owner"}).text
    staff_client.post(f"{base}/change/", {"new_moderator": "bob"})
    assert queries.find_participant(private, bob).role == "moderator"
    staff_client.post(f"{base}/delete/", {"post": "yes"})
    assert not Message.objects.exists()
