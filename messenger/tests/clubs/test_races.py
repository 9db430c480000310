"""One write is held between its check and its change, while the other tries to get past."""

from functools import partial
from threading import Event

import pytest
from django.db import connection

from core.errors import Conflict
from messenger import seats, sending
from messenger.clubs import directory, joining, moderating, roster
from messenger.drafts import Draft

pytestmark = pytest.mark.skipif(connection.vendor != "mysql", reason="SQLite has one writer")


@pytest.fixture
def overtakes(race, monkeypatch):
    """Holds `first` as it reaches a step. True if `second` finished meanwhile."""

    def run(first, module, step, second, patience=0.3):
        reached, finished, overtaken = Event(), Event(), []
        real = getattr(module, step)

        def held(*args, **kwargs):
            reached.set()
            overtaken.append(finished.wait(patience))
            return real(*args, **kwargs)

        def follow():
            assert reached.wait(10)
            second()
            finished.set()

        monkeypatch.setattr(module, step, held)
        race([first, follow])
        return overtaken[0]

    return run


def test_a_ban_that_races_a_join_leaves_the_member_out(overtakes, club, ann, cat):
    join = partial(joining.join, directory.get(club.pk), cat)
    ban = partial(moderating.ban, directory.get(club.pk), ann, cat)
    assert not overtakes(join, roster, "admit", ban)
    assert roster.seat_of(club, cat) is None
    assert roster.standing_of(club, cat).kind == "banned"


def test_without_the_locks_that_join_would_undo_the_ban(overtakes, club, ann, cat, monkeypatch):
    monkeypatch.setattr(seats, "lock", lambda conversation: None)
    monkeypatch.setattr("accounts.services.lock_members", lambda *members: None)
    join = partial(joining.join, directory.get(club.pk), cat)
    ban = partial(moderating.ban, directory.get(club.pk), ann, cat)
    assert overtakes(join, roster, "admit", ban, patience=10)
    assert roster.seat_of(club, cat)


def test_a_post_that_races_its_authors_removal_is_refused(overtakes, club, ann, bob):
    remove = partial(moderating.remove, directory.get(club.pk), ann, bob)
    post = partial(sending.post, seats.seat_for(bob, club.pk), Draft("Last word", "k"))
    assert not overtakes(remove, roster, "unseat", post)
    assert not club.conversation.messages.exists()


def test_two_moderators_stepping_down_at_once_leave_one(race, club, ann, bob):
    moderating.appoint(club, ann, bob)
    results = race([partial(moderating.dismiss, directory.get(club.pk), m, m) for m in (ann, bob)])
    assert sum(isinstance(result, Conflict) for result in results) == 1
    assert roster.moderators(club).count() == 1
