import pytest

from messenger.conversations.queries import messages_after, participant_for
from messenger.conversations.services import (
    Draft,
    add_participant,
    remove_participants,
    send_message,
    write_to_participants,
)
from messenger.live import queries, stream
from messenger.tests.helpers import erase
from social.graph.services import block_member


@pytest.fixture
def post(club, ann):
    def by_ann(*texts):
        return [write_to_participants(club, ann, Draft(text, text[:20])) for text in texts][-1]

    return by_ann


def test_a_post_reaches_the_members_and_nobody_else(live, post, ann, bob, make_member):
    post("Earlier")
    eve = make_member("eve")
    anns, bobs, eves = live.open(ann), live.open(bob), live.open(eve)
    message = post("Hello")
    assert anns.take("post") == bobs.take("post") == [message.as_dict()]
    erase(message)
    assert bobs.take("deleted") == [{"conversation": message.conversation_id, "seq": 2}]
    send_message(sender=ann, recipient=eve, text="Hi", key="direct")
    assert eves.until("delivery") == []


def test_posts_published_out_of_order_come_once_in_order(live, post, bob, unpublished, monkeypatch):
    monkeypatch.setattr(queries, "PAGE_SIZE", 2)
    device = live.open(bob)
    post(*"12345")
    for index in (4, 0, 4):
        unpublished.send(*unpublished[index])
    assert device.texts("post", 5) == list("12345")
    post("6")
    unpublished.send(*unpublished[-1])
    assert device.texts("post") == ["6"]


def test_joining_and_posts_are_found_though_never_published(
    live, checking, club, post, make_member, unpublished
):
    eve = make_member("eve")
    device = live.open(eve)
    post("Before")
    add_participant(club, eve, history=True)
    post("1", "2")
    assert device.until("sync") == []
    assert device.texts("post", 2) == ["1", "2"]


def test_a_newcomer_gets_posts_at_once(live, club, post, make_member):
    eve = make_member("eve")
    device = live.open(eve)
    add_participant(club, eve, history=True)
    post("Welcome")
    assert device.take("joined") == [{"conversation": club.pk}]
    assert device.texts("post") == ["Welcome"]


def test_a_lost_left_leaks_nothing(live, club, post, ann, bob, unpublished):
    bobs, anns = live.open(bob), live.open(ann)
    post("Public")
    unpublished.send(*unpublished[-1])
    assert bobs.texts("post") == anns.texts("post") == ["Public"]
    remove_participants(club, bob)
    erase(post("Secret", "Deleted"))
    unpublished.send(*unpublished[-1])
    assert anns.take("deleted")
    unpublished.send(f"member:{bob.pk}", "read", {})
    assert not {"post", "deleted"} & set(bobs.until("read"))


@pytest.mark.parametrize("author_blocks", [True, False])
def test_a_post_across_a_block_is_hidden_as_in_history(live, club, post, ann, bob, author_blocks):
    anns, bobs = live.open(ann), live.open(bob)
    block_member(*((ann, bob) if author_blocks else (bob, ann)))
    post("Hello")
    [hidden] = messages_after(participant_for(bob, club.pk), 0, 10)
    assert hidden.is_hidden
    assert bobs.take("post") == [hidden.as_dict()]
    assert anns.texts("post") == ["Hello"]


def test_blocking_a_moderator_hides_nothing_from_their_stream(live, club, post, ann, bob):
    bob.participations.update(role="moderator")
    bobs = live.open(bob)
    block_member(ann, bob)
    post("Spam")
    assert bobs.texts("post") == ["Spam"]


def test_a_slow_reader_misses_no_post_and_delays_nobody(
    live, checking, post, ann, bob, monkeypatch
):
    monkeypatch.setattr(stream, "BUFFER_BYTES", 1000)
    slow, quick = live.open(bob), live.open(ann)
    slow.stall()
    texts = [f"{number} {'x' * 300}" for number in range(15)]
    post(*texts)
    assert quick.texts("post", 15) == texts
    slow.read_on()
    assert slow.texts("post", 15) == texts
