"""One write is held between its check and its change, while the other tries to get past."""

from functools import partial
from threading import Event

import pytest
from django.db import connection

from core.errors import Conflict
from messenger.clubs import queries, services
from messenger.conversations.queries import participant_for
from messenger.conversations.services import Draft, post_message

pytestmark = pytest.mark.skipif(connection.vendor != "mysql", reason="SQLite has one writer")


@pytest.fixture
def overtakes(race, monkeypatch):
    """Holds `first` as it reaches a step. True if `second` finished meanwhile."""

    def run(first, step, second, timeout=0.3):
        reached, finished, overtaken = Event(), Event(), []
        real = getattr(services, step)

        def held(*args, **kwargs):
            reached.set()
            overtaken.append(finished.wait(timeout))
            return real(*args, **kwargs)

        def follow():
            assert reached.wait(10)
            second()
            finished.set()

        monkeypatch.setattr(services, step, held)
        race([first, follow])
        return overtaken[0]

    return run


def test_a_ban_that_races_a_join_leaves_the_member_out(overtakes, club, ann, cat):
    join = partial(services.join_club, queries.get_club(club.pk), cat)
    ban = partial(services.ban_from_club, queries.get_club(club.pk), ann, cat)
    assert not overtakes(join, "_add_member", ban)
    assert queries.find_participant(club, cat) is None
    assert queries.find_non_member(club, cat).kind == "banned"


def test_without_the_locks_that_join_would_undo_the_ban(overtakes, club, ann, cat, monkeypatch):
    monkeypatch.setattr(services, "lock_conversation", lambda conversation: None)
    monkeypatch.setattr("accounts.services.lock_members", lambda *members: None)
    join = partial(services.join_club, queries.get_club(club.pk), cat)
    ban = partial(services.ban_from_club, queries.get_club(club.pk), ann, cat)
    assert overtakes(join, "_add_member", ban, timeout=10)
    assert queries.find_participant(club, cat)


def test_a_post_that_races_its_authors_removal_is_refused(overtakes, club, ann, bob):
    remove = partial(services.remove_from_club, queries.get_club(club.pk), ann, bob)
    post = partial(post_message, participant_for(bob, club.pk), Draft("Last word", "k"))
    assert not overtakes(remove, "_remove_members", post)
    assert not club.conversation.messages.exists()


def test_two_moderators_stepping_down_at_once_leave_one(race, club, ann, bob):
    services.appoint_moderator(club, ann, bob)
    results = race(
        [partial(services.dismiss_moderator, queries.get_club(club.pk), m, m) for m in (ann, bob)]
    )
    assert sum(isinstance(result, Conflict) for result in results) == 1
    assert queries.club_moderators(club).count() == 1
