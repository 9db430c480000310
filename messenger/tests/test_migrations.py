"""What an earlier version stored."""

from django.core.management import call_command

from messenger import deleting, groups, history, seats, sending, unread
from messenger.about_orders import staffing, writing
from messenger.clubs import founding, joining
from messenger.clubs.viewing import Sight
from messenger.drafts import Draft
from messenger.models import Conversation, Departure, Seat
from messenger.safety import reporting
from social import graph


def test_it_opens_whole_and_no_post_becomes_public(ann, bob, make_member, make_order, make_book):
    def say(member, pk, text):
        return sending.post(seats.seat_for(member, pk), Draft(text, text))

    cat, dan = make_member("cat"), make_member("dan")
    owner = make_member("owner", is_staff=True, is_superuser=True)
    group = groups.start(ann, [bob, cat], Draft("Hi", "g"), title="Us").conversation_id
    groups.rename(seats.seat_for(bob, group), "Poets")
    groups.leave(seats.seat_for(cat, group))
    club = founding.found(ann, name="Club", is_private=True)
    say(ann, club.pk, "Secret")
    founding.edit(club, ann, is_private=False)
    joining.join(club, cat)
    joining.join(club, dan)
    say(cat, club.pk, "Aloud")
    graph.block(dan, cat)
    deleting.erase(sending.send(sender=ann, recipient=dan, text="Oops", key="d"))
    Seat.objects.filter(member=dan).update(own_unread=0)
    book = make_book("a")
    asked, answered = (make_order({book: 1}, member=bob) for _ in range(2))
    for order in (asked, answered):
        writing.write(bob, order, Draft("When?", str(order)))
    writing.write(owner, answered, Draft("Today.", "o"))

    try:
        call_command("migrate", "messenger", "0002", verbosity=0)
    finally:
        call_command("migrate", verbosity=0)

    assert list(Departure.objects.values_list("member", "was_removed")) == [(cat.pk, False)]
    assert groups.maker_of(Conversation.objects.get(pk=group)) == ann
    assert reporting.group_subject(ann, group).author == bob
    assert [question.order for question in staffing.unanswered(owner)] == [asked]
    assert unread.unread_count(dan) == 0
    founding.edit(club, ann, is_private=True)
    founding.edit(club, ann, is_private=False)
    for posts in (
        Sight(None, club.pk).recent_posts(9),
        history.after(seats.seat_for(cat, club.pk), 0, 9),
    ):
        assert [post.text for post in posts if not post.is_event] == ["Aloud"]
