from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from django.db import connection

from accounts.models import Member
from core import db
from social.graph import edges, popularity
from social.graph.models import Follow
from social.graph.services import block_member, follow_member, strengthen_follow
from social.recommendations import people as recommendations_people
from social.recommendations.people_training import FOLLOW, learn_blend
from social.recommendations.walk import SIGNALS
from social.shelves.models import Entry


def suggested(member, limit=10):
    return {
        found.member.username: found.reason
        for found in recommendations_people.people_for(member, limit)
    }


@pytest.mark.main_flow
def test_friends_of_friends_come_first_with_their_true_reason(network):
    people = network("me>a me>b a>both b>both a>one one>far fan>me")
    assert list(suggested(people["me"]).items()) == [
        ("fan", "Follows you"),
        ("both", "Followed by a and 1 other"),
        ("one", "Followed by a"),
        ("far", "Near your circle of readers"),
    ]


@pytest.mark.parametrize(("close", "expected"), [("a", "x"), ("b", "y")])
def test_the_walk_prefers_the_stronger_edge(network, close, expected):
    people = network("me>a me>b a>x b>y")
    strengthen_follow(people["me"], people[close])
    assert list(suggested(people["me"], 1)) == [expected]


def test_the_order_does_not_show_whom_another_member_writes_to(network):
    people = network("me>a a>x a>y")
    before = list(suggested(people["me"]))
    strengthen_follow(people["a"], people[before[-1]])
    assert list(suggested(people["me"])) == before


def test_an_old_follow_does_not_turn_up_because_another_member_writes_to_it(network, monkeypatch):
    monkeypatch.setattr(edges, "STRONGEST_EDGES", 2)
    monkeypatch.setattr(popularity, "activity", lambda: np.empty(0, popularity.ACTIVE))
    people = network("a>old old>beyond fan>a a>x a>y other>a me>a")

    def seen_by_others():
        return list(suggested(people["me"]).items()), recommendations_people.people_near(
            people["a"], None, 10
        )

    def own_walk():
        return recommendations_people.walk_from(people["a"].pk, viewer=people["a"].pk).members

    before = seen_by_others()
    assert people["beyond"].pk not in own_walk()
    for _ in range(20):
        strengthen_follow(people["a"], people["old"])
        strengthen_follow(people["fan"], people["a"])
    assert seen_by_others() == before
    assert people["beyond"].pk in own_walk()


def test_nobody_followed_blocked_or_deactivated_is_suggested(network):
    people = network("me>a a>followed a>blocked a>blocker a>gone a>fine me>followed")
    block_member(people["me"], people["blocked"])
    block_member(people["blocker"], people["me"])
    Member.objects.filter(username="gone").update(is_active=False)
    assert list(suggested(people["me"])) == ["fine"]


def test_a_newcomer_is_offered_the_most_followed(network, ann, api):
    network("a>star b>star a>b")
    items = api(ann)("GET", "/recommendations/people").json()["items"]
    assert [item["username"] for item in items] == ["star", "b"]


def rows_read():
    return sum(int(count) for _name, count in db.fetch("SHOW STATUS LIKE 'Handler_read%%'"))


@pytest.mark.parametrize("redis_is_down", [False, True])
def test_a_stars_followers_are_never_all_read(network, stop_redis, redis_is_down):
    if connection.vendor != "mysql":
        pytest.skip("SQLite does not count the rows it reads")
    people = network("me>star")
    Member.objects.bulk_create(Member(username=f"fan{number}") for number in range(5000))
    fans = Member.objects.filter(username__startswith="fan")
    Follow.objects.bulk_create(Follow(follower=fan, followed=people["star"]) for fan in fans)
    popularity.activity()
    if redis_is_down:
        stop_redis()
    before = rows_read()
    assert len(suggested(people["me"])) == 10
    assert edges.STRONGEST_EDGES < rows_read() - before < 1500


def test_a_new_follow_counts_at_once_even_beside_old_ones(network):
    people = network("b>new")
    me, a, old = (Member.objects.create(username=name) for name in ("me", "a", "old"))
    then = datetime(2011, 1, 1, tzinfo=UTC)
    for follower, followed in (me, a), (a, old):
        Follow.objects.create(follower=follower, followed=followed, since=then, active_at=then)
    assert suggested(me, 1) == {"old": "Followed by a"}
    follow_member(me, people["b"])
    assert list(suggested(me).items()) == [("new", "Followed by b"), ("old", "Followed by a")]


def test_the_walk_prefers_the_fresher_edge(network):
    people = network("a>x b>y")
    me, now = Member.objects.create(username="me"), datetime.now(UTC)
    for name, weight, days in ("a", 4, 400), ("b", 1, 0):
        at = now - timedelta(days=days)
        Follow.objects.create(follower=me, followed=people[name], weight=weight, active_at=at)
    assert list(suggested(me)) == ["y", "x"]


@pytest.mark.main_flow
def test_each_reason_is_one_that_holds(network):
    people = network("me>a me>b twin>a twin>b far>away")
    assert suggested(people["me"]) == {
        "twin": "Follows a and 1 other, as you do",
        "far": "Among the most active here",
        "away": "Among the most active here",
    }


def test_messages_make_nobody_look_active(network):
    people = network("a>b c>d")
    before = popularity.activity().tobytes()
    strengthen_follow(people["a"], people["b"])
    assert popularity.activity().tobytes() == before != b""


def test_without_times_the_end_of_a_file_is_not_taken_for_news(network, monkeypatch):
    monkeypatch.setattr(popularity, "LATEST_FOLLOWS", 10)
    star, late, *fans = (Member.objects.create(username=f"m{number}") for number in range(42))
    then = datetime(2020, 1, 1, tzinfo=UTC)
    for followed, followers in (star, fans), (late, fans[:10]):
        Follow.objects.bulk_create(
            Follow(follower=fan, followed=followed, since=then) for fan in followers
        )
    activity = dict(popularity.activity()[["member", "activity"]].tolist())
    assert activity[star.pk] > activity[late.pk]


@pytest.mark.main_flow
def test_a_dismissed_person_never_returns(network, api, client):
    people = network("me>a a>x a>y a>z")
    assert api(people["me"])("DELETE", "/recommendations/people/x").status_code == 204
    client.force_login(people["me"])
    client.post("/people/y/dismiss/")
    follow_member(people["x"], people["me"])
    assert list(suggested(people["me"])) == ["z"]


def test_the_walk_does_not_pass_through_a_blocked_member(network):
    people = network("me>a a>foe foe>behind")
    assert suggested(people["me"])["behind"] == "Near your circle of readers"
    block_member(people["foe"], people["me"])
    assert suggested(people["me"]) == {"behind": "Among the most active here"}


def test_a_profile_shows_known_followers_and_readers_nearby(network, client):
    people = network("me>known known>them stranger>them them>idol peer>idol foe>idol")
    block_member(people["foe"], people["me"])
    client.force_login(people["me"])
    page = client.get("/people/them/").context
    assert page["known"] == [people["known"]]
    assert set(page["similar"]) == {people["stranger"], people["peer"]}


def test_a_newcomer_with_a_library_is_offered_readers_who_openly_enjoyed_the_same(shop, ann, like):
    like(ann, shop["tide"], shop["reef"])
    Member.objects.filter(username="reader1").update(is_private=True)
    Entry.objects.filter(member__username="reader2").update(audience="followers")
    assert suggested(ann) == {"reader0": "Also enjoyed Reef and 1 other book"}


@pytest.mark.parametrize("follows_back", [True, False])
def test_the_weights_are_learned_from_what_members_did_next(follows_back):
    chance, pairs = np.random.default_rng(0), {}
    while len(pairs) < 3000:
        one, other = chance.choice(300, 2, replace=False).tolist()
        pairs |= dict.fromkeys([(one, other), *[(other, one)] * follows_back])
    times = np.arange(len(pairs)) / 1000
    rows = [(*pair, at, at) for pair, at in zip(pairs, times, strict=True)]
    if follows_back:  # Each answer comes a while later.
        rows = sorted(
            ((*row[:2], row[2], row[3] + n % 2 / 5) for n, row in enumerate(rows)),
            key=lambda row: row[3],
        )
    blend = dict(zip(SIGNALS, learn_blend(np.array(rows, FOLLOW)), strict=True))
    assert (blend["follows_you"] + blend["lately"] > 1) == follows_back
