from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from core.outbox import PendingEvent, deliver_events
from core.tests.outbox import dying_after_the_commit
from messenger.clubs.services import invite_to_club, join_club, start_club
from messenger.conversations import unread
from messenger.inbox.queries import waiting_deliveries
from project.privacy.services import delete_members
from shop.orders import refunds
from shop.orders.services import (
    Tracking,
    add_note,
    cancel_as_buyer,
    cancel_order,
    mark_collected,
    mark_ready,
    record_payment,
    ship_order,
)
from social.graph.models import Follow
from social.graph.services import block_member, follow_member, unfollow_member


def told(member):
    return [item["text"] for item in waiting_deliveries(member)]


@pytest.fixture
def owner(make_member):
    return make_member("owner", is_staff=True, is_superuser=True)


@pytest.fixture
def order(make_order, make_book, ann):
    return make_order({make_book("a"): 1}, member=ann)


@pytest.mark.main_flow
def test_a_follower_is_announced_once_however_often_they_follow(ann, bob, api):
    for _ in range(3):
        follow_member(bob, ann)
        unfollow_member(bob, ann)
    deliver_events()
    [item] = api(ann)("GET", "/inbox").json()["items"]
    assert (item["kind"], item["url"]) == ("follower", "/people/bob/")
    assert item["text"] == "Bob (@bob) now follows you."
    assert told(bob) == []


def test_missed_notices_arrive_once_though_workers_race(ann, bob, order, race):
    with dying_after_the_commit():
        follow_member(bob, ann)
        mark_ready(order)
    assert told(ann) == []
    race([deliver_events] * 4)
    assert told(ann) == ["Bob (@bob) now follows you.", f"{order} is ready to collect."]


def test_notices_need_no_redis(ann, bob, order, stop_redis):
    stop_redis()
    follow_member(bob, ann)
    mark_ready(order)
    assert len(told(ann)) == 2


def test_nothing_is_announced_across_a_block(ann, bob):
    with dying_after_the_commit():
        follow_member(bob, ann)
    block_member(ann, bob)
    deliver_events()
    assert told(ann) == []


def test_imported_follows_tell_nobody(ann, bob):
    Follow.objects.bulk_create([Follow(follower=bob, followed=ann)])
    follow_member(bob, ann)
    deliver_events()
    assert told(ann) == []


def test_a_buyer_hears_of_transfer_shipment_and_refund(ann, make_order, make_book, shipping_shop):
    order = make_order(
        {make_book("a"): 1}, member=ann, delivery="shipping", payment="bank-transfer"
    )
    record_payment(order)
    ship_order(order, Tracking("DHL", "123"))
    refunds.issue_refund(order, key="r", reason="Lost in the post")
    assert told(ann) == [
        f"Your payment for order {order.pk} has arrived.",
        f"{order} is on its way. DHL 123",
        f"A refund on order {order.pk}: $14.00. Lost in the post",
    ]


def test_a_buyer_is_not_told_what_they_did_or_what_staff_noted(ann, order, owner, make_order):
    add_note(order, "Difficult", by=owner)
    mark_collected(order, by=owner)
    book = order.lines.get().book
    cancel_as_buyer(make_order({book: 1}, member=ann))
    cancel_order(make_order({book: 1}), by=owner)
    deliver_events()
    assert told(ann) == []


def test_a_missed_event_is_told_before_the_next(ann, order, owner):
    with dying_after_the_commit():
        mark_ready(order)
    cancel_order(order, by=owner, reason="Damaged")
    deliver_events()
    assert told(ann) == [
        f"{order} is ready to collect.",
        f"The shop cancelled order {order.pk}. Damaged",
    ]


def test_an_event_that_commits_after_a_higher_id_is_not_skipped(ann, bob, order, make_order, race):
    other = make_order({order.lines.get().book: 1}, member=bob)
    with transaction.atomic():
        with dying_after_the_commit():
            mark_ready(order)
        race([lambda: (mark_ready(other), deliver_events())])
    assert (len(told(ann)), len(told(bob))) == (0, 1)
    deliver_events()
    assert (len(told(ann)), len(told(bob))) == (1, 1)


def test_an_outage_of_days_loses_nothing_and_old_events_are_read_once(
    ann, order, django_assert_num_queries
):
    with dying_after_the_commit():
        mark_ready(order)
    PendingEvent.objects.update(due_at=timezone.now() - timedelta(days=3))
    deliver_events()
    assert len(told(ann)) == 1
    assert not PendingEvent.objects.exists()
    with django_assert_num_queries(1):
        deliver_events()


def test_the_page_shows_notices_as_text_and_marks_them_read(ann, make_member, client):
    follow_member(make_member("eve", name="<b>Eve</b>"), ann)
    assert client.get("/messages/notices/").status_code == 302
    client.force_login(ann)
    first, second = (client.get("/messages/notices/").text for _ in range(2))
    assert "&lt;b&gt;Eve&lt;/b&gt; (@eve) now follows you." in first
    assert ">New<" in first
    assert ">New<" not in second
    assert (unread.unread_count(ann), told(ann)) == (0, [])


def test_the_api_lists_and_marks_only_ones_own(ann, bob, make_member, api):
    follow_member(bob, ann)
    follow_member(make_member("cy"), ann)
    newer, older = api(ann)("GET", "/notices").json()["items"]
    assert newer["text"] == "@cy now follows you."
    assert api(bob)("GET", "/notices").json() == {"unread": 0, "items": []}
    api(bob)("POST", "/notices/read", {"upto": newer["id"]})
    assert api(ann)("POST", "/notices/read", {"upto": older["id"]}).status_code == 204
    answer = api(ann)("GET", "/notices").json()
    assert (answer["unread"], [n["is_read"] for n in answer["items"]]) == (1, [False, True])


def test_a_deleted_members_name_leaves_every_notice(ann, bob, api, client, drift):
    follow_member(bob, ann)
    invite_to_club(start_club(bob, name="His"), bob, ann)
    join_club(start_club(ann, name="Hers", is_private=True), bob)
    assert ["Bob" in text for text in told(ann)] == [True] * 3
    delete_members([bob.pk])
    waiting = api(ann)("GET", "/inbox").json()["items"]
    assert [(item["seq"], item["text"], item["url"], item["is_deleted"]) for item in waiting] == [
        (seq, "", None, True) for seq in (1, 2, 3)
    ]
    assert api(ann)("GET", "/notices").json() == {"unread": 0, "items": []}
    client.force_login(ann)
    assert "No notices yet" in client.get("/messages/notices/").text
    assert drift() == []
