"""After any sequence of actions, the live graph equals a rebuild from SQL."""

from collections import Counter
from contextlib import suppress
from uuid import uuid4

import pytest
from django.db.models import Q
from django.http import Http404
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from accounts.models import Member
from core.errors import Refusal
from core.redis.client import redis
from core.tables.reader import Row
from messenger.conversations.services import send_message
from project.privacy.services import delete_members
from shop.catalogue.models import Book
from social.graph import edges, services
from social.graph.models import Block, Follow, FollowRequest
from social.imports.follows import import_follows
from social.reviews.models import ReviewLike
from social.reviews.services import like_review, write_review

NAMES = ["a", "b", "private"]
PAIRS = st.permutations(NAMES).map(lambda names: names[:2])


def member(name):
    return Member.objects.get_or_create({"is_private": name == "private"}, username=name)[0]


def message(sender, recipient):
    send_message(sender=sender, recipient=recipient, text="Hello", key=uuid4().hex)


def like_a_review(liker, author):
    like_review(liker, write_review(author, Book.objects.get(), "Good."))


def import_a_file(one, other):
    pairs = (one, other), (other, one)
    cells = (
        {"follower": a.username, "followed": b.username, "since": "2015-01-01"} for a, b in pairs
    )
    import_follows([Row(*numbered) for numbered in enumerate(cells)], skip=lambda *_: None)


def delete(one, _other):
    delete_members([one.pk])


# Each action, with the one before it without which it would seldom have anything to change.
ACTIONS = {
    services.follow_member: None,
    services.approve_follower: lambda followed, follower: services.follow_member(
        follower, followed
    ),
    services.decline_follower: lambda followed, follower: services.follow_member(
        follower, followed
    ),
    services.unfollow_member: services.follow_member,
    services.remove_follower: lambda followed, follower: services.follow_member(follower, followed),
    message: services.follow_member,
    like_a_review: services.follow_member,
    services.block_member: services.follow_member,
    services.unblock_member: services.block_member,
    import_a_file: None,
    delete: services.follow_member,
}
effects = Counter()


def stored_graph():
    return [list(model.objects.order_by("pk").values()) for model in (Follow, FollowRequest, Block)]


class Community(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        for model in Follow, FollowRequest, Block, ReviewLike:
            model.objects.all().delete()
        Member.objects.update(is_private=Q(username="private"), is_active=True)
        redis().flushall()
        self.ids = {member(name).pk for name in NAMES}

    def act(self, action, pair):
        people = [member(name) for name in pair]
        self.ids.update(person.pk for person in people)
        before = stored_graph()
        with suppress(Refusal, Http404):
            action(*people)
        effects[action] += stored_graph() != before

    @rule(action=st.sampled_from(list(ACTIONS)), pair=PAIRS, is_redis_emptied=st.booleans())
    def act_alone(self, action, pair, is_redis_emptied):
        if is_redis_emptied:
            redis().flushall()
        self.act(action, pair)

    @rule(action=st.sampled_from([action for action in ACTIONS if ACTIONS[action]]), pair=PAIRS)
    def prepare_and_act(self, action, pair):
        self.act(ACTIONS[action], pair)
        self.redis_equals_sql()
        self.act(action, pair)

    @rule(name=st.sampled_from(NAMES), field=st.sampled_from(["is_private", "is_active"]))
    def switch(self, name, field):
        person = member(name)
        setattr(person, field, not getattr(person, field))
        person.save()

    @invariant()
    def redis_equals_sql(self):
        ids = sorted(self.ids)
        for key in edges.KEYS:
            assert not key.drifted(ids), f"drift in {key.pattern}"
            # So that the next action meets built keys.
            key.rebuild([pk for pk in ids if key.stored(pk) is None])

    @invariant()
    def a_pair_is_in_one_state(self):
        follows = set(Follow.objects.values_list("follower", "followed"))
        requests = set(FollowRequest.objects.values_list("follower", "followed"))
        blocks = set(map(frozenset, Block.objects.values_list("blocker", "blocked")))
        assert not follows & requests
        assert not blocks & set(map(frozenset, follows | requests))


@pytest.fixture
def run(make_book, monkeypatch):
    make_book("reviewed")
    monkeypatch.setattr(edges, "STRONGEST_EDGES", 1)  # So that follows compete for a place.
    effects.clear()
    briefly = settings(
        max_examples=14,
        stateful_step_count=15,
        phases=[Phase.generate],
        report_multiple_bugs=False,
    )
    return lambda: run_state_machine_as_test(Community, settings=briefly)


def test_live_graph_equals_a_rebuild(run):
    run()
    assert [action.__name__ for action in ACTIONS if not effects[action]] == []


@pytest.mark.parametrize("write", ["refresh_pair", "forget_edges"])
def test_the_machine_notices_a_missed_write(run, monkeypatch, write):
    monkeypatch.setattr(edges, write, lambda *members: None)
    with pytest.raises(AssertionError, match="drift in"):
        run()
