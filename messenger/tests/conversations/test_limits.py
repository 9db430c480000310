from datetime import timedelta
from functools import partial

import pytest
from django.utils import timezone

from accounts.models import Member
from core.redis.client import redis
from core.redis.rate_limit import RateLimited
from messenger.conversations import services
from messenger.conversations.models import Conversation, Message, StrangerContact
from messenger.conversations.services import MAX_LENGTH, send_message
from social.graph.services import follow_member

HELLO = {"to": "bob", "text": "Hello", "key": "k"}


def crowd(size):
    Member.objects.bulk_create(Member(username=f"m{number}") for number in range(size))
    return list(Member.objects.filter(username__startswith="m").order_by("pk"))


def spend(sender, count, hours_ago=0):
    when = timezone.now() - timedelta(hours=hours_ago)
    first = 10**9 + StrangerContact.objects.count()
    StrangerContact.objects.bulk_create(
        StrangerContact(sender=sender, stranger_id=first + n, made_at=when) for n in range(count)
    )


def greet(sender, recipient):
    return send_message(sender=sender, recipient=recipient, text="Hi", key=recipient.username)


def test_the_hundred_and_first_stranger_is_refused_even_after_redis_is_emptied(api, ann, bob):
    spend(ann, 98)
    strangers = crowd(2)
    for stranger in strangers:
        greet(ann, stranger)
    redis().flushall()
    refused = api(ann)("POST", "/messages", HELLO)
    assert refused.status_code == 429
    assert "100 people a day" in refused.json()["detail"]
    assert 86_000 < int(refused["Retry-After"]) <= 86_400
    assert Conversation.objects.count() == 2
    assert greet(ann, strangers[-1]).seq == 1  # A retry.
    assert send_message(sender=ann, recipient=strangers[0], text="More", key="more").seq == 2


def test_simultaneous_first_messages_do_not_pass_the_limit(ann, race):
    spend(ann, 98)
    results = race([partial(greet, ann, stranger) for stranger in crowd(8)])
    assert sum(isinstance(result, RateLimited) for result in results) == 6
    assert Message.objects.count() == 2


def test_a_group_counts_each_stranger_once_and_all_or_none(api, ann):
    spend(ann, 1, hours_ago=23)
    spend(ann, 97, hours_ago=20)
    people = crowd(4)
    names = [person.username for person in people]
    refused = api(ann)("POST", "/groups", {**HELLO, "members": names})
    assert refused.status_code == 429
    assert 3 * 3600 < int(refused["Retry-After"]) <= 4 * 3600  # Until there is room for all four.
    group = api(ann)("POST", "/groups", {**HELLO, "members": names[:2]}).json()["conversation"]
    assert greet(ann, people[0]).seq == 1
    added = api(ann)("POST", f"/conversations/{group}/members", {"members": names[2:3]})
    assert added.status_code == 429


def test_followers_and_those_who_wrote_first_are_no_strangers(api, ann):
    spend(ann, 100)
    follower, writer, followed = crowd(3)
    follow_member(follower, ann)
    follow_member(ann, followed)
    greet(writer, ann)
    assert api(ann)("POST", "/groups", {**HELLO, "members": ["m0", "m1"]}).status_code == 201
    with pytest.raises(RateLimited):
        greet(ann, followed)


def test_yesterdays_strangers_are_forgotten(ann, bob):
    spend(ann, 100, hours_ago=24)
    greet(ann, bob)
    assert StrangerContact.objects.get().stranger_id == bob.pk


def test_staff_have_no_limit(make_member, bob):
    clerk = make_member("clerk", is_staff=True)
    spend(clerk, 100)
    assert greet(clerk, bob).seq == 1


def test_exactly_600_messages_a_minute_pass_and_a_retry_is_never_refused(api, ann, bob):
    for _ in range(598):
        services.count_message(ann)
    call = api(ann)
    answers = [call("POST", "/messages", {**HELLO, "key": key}) for key in "abc"]
    assert [answer.status_code for answer in answers] == [201, 201, 429]
    assert 0 < int(answers[-1]["Retry-After"]) <= 60
    assert call("POST", "/messages", {**HELLO, "key": "b"}).json() == answers[1].json()
    assert Message.objects.count() == 2
    assert api(bob)("POST", "/messages", {**HELLO, "to": "ann"}).status_code == 201


def test_the_size_limit_holds_on_every_route(api, ann, bob, make_member):
    make_member("cat")
    direct = greet(ann, bob).conversation_id
    for path in ("/messages", "/groups", f"/conversations/{direct}/messages"):
        body = {"to": "bob", "members": ["bob", "cat"], "key": path}
        refused = api(ann)("POST", path, {**body, "text": "📚" * (MAX_LENGTH + 1)})
        assert (refused.status_code, "10000" in refused.json()["detail"]) == (422, True)
        assert api(ann)("POST", path, {**body, "text": "📚" * MAX_LENGTH}).status_code == 201
