from datetime import UTC, datetime, timedelta
from functools import partial
from importlib import import_module
from math import inf
from uuid import uuid4

import pytest
from django.db import connection
from django.utils import timezone

from core.redis.client import redis
from messenger.conversations.services import send_message
from social.graph import edges, services, strength
from social.graph.models import Block, Follow


def names(call, path):
    return [item["username"] for item in call("GET", path).json()["items"]]


@pytest.mark.main_flow
def test_friends_are_those_who_follow_each_other(api, ann, bob):
    as_ann, as_bob = api(ann), api(bob)
    for _ in range(2):
        assert as_ann("PUT", "/following/bob").status_code == 204
    assert (names(as_bob, "/followers"), names(as_bob, "/friends")) == (["ann"], [])
    as_bob("PUT", "/following/ann")
    assert (names(as_ann, "/friends"), names(as_bob, "/friends")) == (["bob"], ["ann"])
    as_ann("DELETE", "/following/bob")
    assert names(as_ann, "/following") == names(as_bob, "/friends") == []


def test_contact_moves_a_follow_up_but_not_without_bound(api, ann, bob, make_member):
    services.follow_member(ann, bob)
    services.follow_member(ann, make_member("cleo"))
    for _ in range(100):
        services.strengthen_follow(ann, bob)
    strongest, other = api(ann)("GET", "/following").json()["items"]
    assert strongest["username"] == "bob"
    assert other["weight"] < strongest["weight"] < services.MAX_WEIGHT


def test_others_see_follows_by_date_and_not_by_weight(ann, bob, make_member, client):
    cleo = make_member("cleo")
    services.follow_member(ann, bob)
    services.follow_member(ann, cleo)
    services.strengthen_follow(ann, bob)
    assert list(client.get("/people/ann/").context["page"]) == [cleo, bob]


@pytest.mark.main_flow
def test_a_block_ends_and_bars_follows_both_ways(api, ann, bob):
    services.follow_member(ann, bob)
    services.follow_member(bob, ann)
    api(ann)("PUT", "/blocks/bob")
    assert names(api(bob), "/following") == names(api(ann), "/following") == []
    assert names(api(ann), "/blocks") == ["bob"]
    api(bob)("DELETE", "/blocks/ann")
    assert api(bob)("PUT", "/following/ann").status_code == 403
    assert api(ann)("PUT", "/following/bob").status_code == 403
    api(ann)("DELETE", "/blocks/bob")
    assert api(bob)("PUT", "/following/ann").status_code == 204


def test_the_blocked_cannot_find_the_blocker(ann, bob, make_member, client):
    services.follow_member(ann, make_member("cleo"))
    services.block_member(ann, bob)
    client.force_login(bob)
    assert client.get("/people/ann/").status_code == 404
    assert list(client.get("/people/cleo/?show=followers").context["page"]) == []
    assert list(client.get("/people/?name=ann").context["named"]) == []
    client.force_login(ann)
    assert "Unblock" in client.get("/people/bob/").text


def test_a_follow_racing_a_block_never_survives(make_member, race, drift):
    pairs = [(make_member(f"a{n}"), make_member(f"b{n}")) for n in range(8)]
    follows = [partial(services.follow_member, one, other) for one, other in pairs]
    race(follows + [partial(services.block_member, other, one) for one, other in pairs])
    assert (Follow.objects.count(), Block.objects.count(), drift()) == (0, 8, [])


def test_racing_changes_leave_redis_as_sql_is(ann, bob, race, drift):
    def write(sender, recipient):
        send_message(sender=sender, recipient=recipient, text="Hello", key=uuid4().hex)

    for _ in range(5):
        for key in edges.BY_RELATION.values():
            key.rebuild([ann.pk, bob.pk])
        actions = [services.follow_member, services.unfollow_member, write]
        race([partial(act, *pair) for act in actions for pair in ((ann, bob), (bob, ann))])
        assert drift() == []


@pytest.mark.parametrize(("path", "status"), [("/following/ann", 422), ("/blocks/nobody", 404)])
def test_oneself_and_strangers_are_refused(api, ann, path, status):
    assert api(ann)("PUT", path).status_code == status


def test_a_link_does_not_follow_and_a_form_leads_only_to_this_site(ann, bob, client):
    client.force_login(ann)
    client.get("/people/bob/follow/")
    assert not Follow.objects.exists()
    response = client.post("/people/bob/follow/", {"next": "//elsewhere.example/"})
    assert (response.url, Follow.objects.count()) == ("/people/bob/", 1)


def weights(call):
    return [
        (item["username"], item["weight"]) for item in call("GET", "/following").json()["items"]
    ]


@pytest.mark.main_flow
def test_weights_fade_up_to_the_graphs_newest_activity(api, ann, bob, make_member):
    newest = datetime(2013, 1, 1, tzinfo=UTC)
    Follow.objects.create(follower=ann, followed=make_member("cleo"), weight=3, active_at=newest)
    long_before = newest - 2 * strength.HALF_LIFE
    Follow.objects.create(follower=ann, followed=bob, weight=8, active_at=long_before)
    assert weights(api(ann)) == [("cleo", 3), ("bob", 2)]


@pytest.mark.main_flow
@pytest.mark.parametrize(("weight", "age", "grown"), [(8, 1, 4.3), (8, 20, 1.45), (50, 0, 50)])
def test_contact_adds_to_what_is_left_of_a_weight(api, ann, bob, weight, age, grown):
    then = timezone.now() - age * strength.HALF_LIFE
    Follow.objects.create(follower=ann, followed=bob, weight=weight, active_at=then)
    services.strengthen_follow(ann, bob)
    assert weights(api(ann)) == [("bob", grown)]
    assert Follow.objects.get().weight == pytest.approx(grown, rel=1e-4)


@pytest.mark.main_flow
def test_follows_and_keys_from_before_fading_are_carried_forward(api, ann, bob, drift):
    then = timezone.now() - timedelta(days=3)
    Follow.objects.create(follower=ann, followed=bob, weight=2.5, active_at=then)
    Follow.objects.update(strength=0)
    redis().zadd(edges.FOLLOWING.name(ann.pk), {"": -inf, str(bob.pk): 2.5})
    with connection.schema_editor() as editor:
        import_module("social.migrations.0006_fill_strength").fill(None, editor)
    assert (drift(), weights(api(ann))) == ([], [("bob", 2.5)])
