from functools import partial

import pytest

from accounts.models import Member
from core.outbox import deliver_events
from core.tests.outbox import dying_after_the_commit
from social.graph import services
from social.graph.models import Follow, FollowRequest
from social.recommendations import people as recommendations_people
from social.tests.graph.test_follows import names
from social.tests.recommendations.test_people import suggested


@pytest.fixture
def pia(make_member):
    return make_member("pia", is_private=True)


def make_private(member):
    member.is_private = True
    member.save()


def notices(member):
    return list(member.notices.values_list("kind", flat=True))


@pytest.mark.main_flow
def test_a_request_is_no_follow_until_approved(api, ann, pia):
    as_ann, as_pia = api(ann), api(pia)
    for _ in range(2):
        assert as_ann("PUT", "/following/pia").status_code == 202
    assert names(as_ann, "/following") == []
    assert names(as_pia, "/follow-requests") == ["ann"]
    assert names(as_ann, "/follow-requests?sent=true") == ["pia"]
    for _ in range(2):
        assert as_pia("PUT", "/follow-requests/ann").status_code == 204
    assert as_ann("PUT", "/following/pia").status_code == 204
    assert (names(as_ann, "/following"), names(as_pia, "/follow-requests")) == (["pia"], [])
    assert (notices(pia), notices(ann)) == (["follow-request"], ["follow-approved"])
    as_pia("DELETE", "/followers/ann")
    assert names(as_ann, "/following") == []


@pytest.mark.parametrize(
    ("who", "method", "path"),
    [
        ("pia", "DELETE", "/follow-requests/ann"),
        ("ann", "DELETE", "/following/pia"),
        ("pia", "PUT", "/blocks/ann"),
        ("ann", "PUT", "/blocks/pia"),
    ],
)
def test_a_declined_withdrawn_or_blocked_request_is_gone(api, ann, pia, who, method, path):
    services.follow_member(ann, pia)
    api(Member.objects.get(username=who))(method, path)
    assert api(pia)("PUT", "/follow-requests/ann").status_code == 409
    assert (Follow.objects.count(), notices(ann)) == (0, [])


def test_nobody_approves_their_own_request(api, ann, pia):
    services.follow_member(ann, pia)
    assert api(ann)("PUT", "/follow-requests/pia").status_code == 409
    assert not Follow.objects.exists()


def test_a_missed_notice_is_sent_later_and_asking_again_sends_none(ann, pia):
    with dying_after_the_commit():
        services.follow_member(ann, pia)
    assert notices(pia) == []
    deliver_events()
    assert notices(pia) == ["follow-request"]
    services.decline_follower(pia, ann)
    services.follow_member(ann, pia)
    assert notices(pia) == ["follow-request"]


def test_an_approval_racing_a_block_never_survives(pia, make_member, race):
    askers = [make_member(f"m{number}") for number in range(6)]
    for asker in askers:
        services.follow_member(asker, pia)
    race(
        [
            partial(act, pia, asker)
            for asker in askers
            for act in (services.approve_follower, services.block_member)
        ]
    )
    assert (Follow.objects.count(), FollowRequest.objects.count()) == (0, 0)


def test_the_pages_go_from_the_setting_to_removing_a_follower(ann, bob, client):
    client.force_login(bob)
    client.post("/account/", {"name": "Bob", "is_private": "on"})
    client.force_login(ann)
    assert "Withdraw your request" in client.post("/people/bob/follow/", follow=True).text
    client.force_login(bob)
    assert "1 member asks to follow you" in client.get("/people/").text
    assert "/people/ann/approve/" in client.get("/follow-requests/").text
    client.post("/people/ann/approve/")
    assert "/people/ann/remove/" in client.get("/people/bob/?show=followers").text
    client.post("/people/ann/remove/")
    assert not Follow.objects.exists()


@pytest.mark.main_flow
@pytest.mark.parametrize(("viewer", "sees"), [(None, False), ("out", False), ("fan", True)])
def test_only_followers_see_a_private_members_follows(network, client, viewer, sees):
    people = network("fan>pia pia>idol idol>pia out>elsewhere")
    make_private(people["pia"])
    if viewer:
        client.force_login(people[viewer])
    assert ("/people/idol/" in client.get("/people/pia/").text) == sees
    for circle in ("followers", "friends"):
        page = client.get(f"/people/idol/?show={circle}").context
        assert list(page["page"]) == [people["pia"]] * sees
        assert [count for *_, count in page["tabs"]] == [1, sees, sees]


def test_a_private_member_is_never_named_or_counted_in_a_reason(network):
    people = network("me>pia me>a pia>x a>x pia>y")
    make_private(people["pia"])
    assert suggested(people["me"]) == {"x": "Followed by a", "y": "Near your circle of readers"}


def test_a_strangers_suggestions_do_not_show_a_private_members_follows(network):
    people = network("pia>me pia>secret me>idol hidden>idol")
    make_private(people["pia"])
    make_private(people["hidden"])
    assert suggested(people["me"]) == {"pia": "Follows you"}
    assert recommendations_people.people_near(people["secret"], None, 10) == []
    services.follow_member(people["me"], people["pia"])
    assert suggested(people["me"]) == {}


def test_a_button_in_a_list_says_what_it_did(ann, bob, pia, client):
    def press(path):
        return client.post(path, {"next": "/people/"}, follow=True).text

    client.force_login(ann)
    assert "You have asked to follow pia." in press("/people/pia/follow/")
    assert "You now follow Bob." in press("/people/bob/follow/")
    services.block_member(bob, ann)
    assert "You now follow" not in press("/people/bob/follow/")
