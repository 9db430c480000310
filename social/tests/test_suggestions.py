import pytest

from accounts.models import Member
from social import edges, graph, suggestions
from social.models import Follow


@pytest.fixture
def network(db):
    def build(follows):
        people = {}
        for pair in follows.split():
            for name in pair.split(">"):
                people[name] = Member.objects.get_or_create(username=name)[0]
            graph.follow(*(people[name] for name in pair.split(">")))
        return people

    return build


def suggested(member, limit=10):
    return {found.member.username: found.reason for found in suggestions.people_for(member, limit)}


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
    graph.strengthen(people["me"], people[close])
    assert list(suggested(people["me"], 1)) == [expected]


def test_the_order_does_not_show_whom_another_member_writes_to(network):
    people = network("me>a a>x a>y")
    before = list(suggested(people["me"]))
    graph.strengthen(people["a"], people[before[-1]])
    assert list(suggested(people["me"])) == before


def test_nobody_followed_blocked_or_deactivated_is_suggested(network):
    people = network("me>a a>followed a>blocked a>blocker a>gone a>fine me>followed")
    graph.block(people["me"], people["blocked"])
    graph.block(people["blocker"], people["me"])
    Member.objects.filter(username="gone").update(is_active=False)
    assert list(suggested(people["me"])) == ["fine"]


def test_a_newcomer_is_offered_the_most_followed(network, ann, api):
    network("a>star b>star a>b")
    items = api(ann)("GET", "/recommendations/people").json()["items"]
    assert [item["username"] for item in items] == ["star", "b"]


def test_the_walk_reads_only_a_stars_strongest_edges(network):
    people = network("me>star")
    Member.objects.bulk_create(Member(username=f"fan{number}") for number in range(500))
    fans = Member.objects.filter(username__startswith="fan")
    Follow.objects.bulk_create(Follow(follower=fan, followed=people["star"]) for fan in fans)
    edges.forget([people["star"].pk])
    assert 1 < len(suggestions._walk(people["me"].pk)) <= suggestions.STRONGEST_EDGES + 2
