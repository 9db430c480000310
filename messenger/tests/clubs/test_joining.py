from functools import partial

import pytest

from core.errors import Conflict, Forbidden
from core.redis.rate_limit import Rate, RateLimited
from messenger.clubs import queries, services
from messenger.conversations.models import Preferences
from social.graph.services import block_member


@pytest.mark.main_flow
def test_a_latecomer_gets_the_whole_history_and_none_of_it_unread(api, club, bob, cat, post):
    post(club, bob, "One")
    post(club, bob, "Two")
    call, thread = api(cat), f"/conversations/{club.pk}"
    assert call("PUT", f"/clubs/{club.pk}/membership").json() == {"status": "member"}
    assert [item["text"] for item in call("GET", f"{thread}/messages").json()["items"]] == [
        "One",
        "Two",
    ]
    assert call("GET", thread).json()["unread"] == 0
    post(club, bob, "Three")
    assert call("GET", thread).json()["unread"] == 1
    call("DELETE", f"/clubs/{club.pk}/membership")
    assert call("GET", f"{thread}/messages").status_code == 404
    assert call("GET", f"/clubs/{club.pk}").json()["size"] == 2


@pytest.mark.main_flow
def test_a_request_waits_for_a_moderator_and_both_are_told(browser, private, ann, cat):
    address = private.get_absolute_url()
    assert "with the moderators" in browser(cat).post(f"{address}join/", follow=True).text
    assert not cat.participations.exists()
    assert "@cat" in browser(ann).get(ann.notices.get().url).text
    browser(ann).post(f"{address}moderate/", {"do": "accept", "member": "cat"})
    assert "A confidence" in browser(cat).get(address).text
    assert "now a member" in cat.notices.get().text
    assert not private.non_members.exists()


def test_nobody_is_put_in_a_club_without_asking(private, ann, cat):
    with pytest.raises(Conflict):
        services.accept_request(private, ann, cat)
    services.invite_to_club(private, ann, cat)
    with pytest.raises(Conflict):
        services.accept_request(private, ann, cat)
    assert list(queries.clubs_inviting(cat)) == [private]


def test_inviting_someone_who_asked_lets_them_in(private, ann, cat):
    services.join_club(private, cat)
    services.invite_to_club(private, ann, cat)
    assert queries.find_participant(private, cat)


def test_doing_and_undoing_sends_one_notice(private, ann, cat):
    for _ in range(3):
        services.invite_to_club(private, ann, cat)
        services.cancel_pending(private, ann, cat)
        services.join_club(private, cat)
        services.withdraw_or_decline(private, cat)
    assert (ann.notices.count(), cat.notices.count()) == (1, 1)


def test_a_declined_invitation_cannot_be_repeated(private, ann, cat):
    services.invite_to_club(private, ann, cat)
    services.withdraw_or_decline(private, cat)
    services.cancel_pending(private, ann, cat)
    with pytest.raises(Forbidden):
        services.invite_to_club(private, ann, cat)
    assert services.join_club(private, cat) is None


def test_invitations_are_limited_by_the_day(club, ann, cat, make_member, monkeypatch):
    monkeypatch.setattr(services, "INVITATION_RATE", Rate.parse("1/day"))
    services.invite_to_club(club, ann, cat)
    with pytest.raises(RateLimited):
        services.invite_to_club(club, ann, make_member("dan"))


def test_an_invitation_respects_who_may_write(private, ann, cat):
    Preferences.objects.create(member=cat, accepts="nobody")
    with pytest.raises(Forbidden):
        services.invite_to_club(private, ann, cat)
    assert not cat.notices.exists()


def test_a_block_voids_an_invitation_and_hides_a_request(api, private, ann, cat):
    services.invite_to_club(private, ann, cat)
    block_member(ann, cat)
    assert not queries.clubs_inviting(cat)
    assert services.join_club(private, cat) is None
    assert not ann.notices.exists()
    assert api(ann)("GET", f"/clubs/{private.pk}/members?status=asked").json()["items"] == []


def test_a_block_with_the_host_keeps_one_out_of_an_open_club(club, ann, cat):
    block_member(ann, cat)
    with pytest.raises(Forbidden):
        services.join_club(club, cat)


def test_a_dismissed_moderators_invitations_end(private, ann, bob, cat):
    services.appoint_moderator(private, ann, bob)
    services.invite_to_club(private, bob, cat)
    services.dismiss_moderator(private, ann, bob)
    assert services.join_club(private, cat) is None


def test_simultaneous_joins_give_one_seat_each_and_a_true_size(club, make_member, race):
    joiners = [make_member(f"m{n}") for n in range(4)] * 2
    race([partial(services.join_club, queries.get_club(club.pk), member) for member in joiners])
    assert queries.get_club(club.pk).size == club.conversation.participants.count() == 6


def test_a_link_from_the_sign_in_page_joins_nothing(browser, club, cat):
    assert browser(cat).get(f"/clubs/{club.pk}/join/").url == club.get_absolute_url()
    assert not cat.participations.exists()
