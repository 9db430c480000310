"""Once a send is answered, every device gets it exactly once and in order, whatever Redis holds."""

from collections import defaultdict
from itertools import count

import pytest
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from core.redis.client import redis
from messenger.conversations import groups, unread
from messenger.conversations.models import Conversation
from messenger.conversations.queries import participant_for
from messenger.conversations.services import Draft, delete_message, post_message, send_message
from messenger.inbox import queries, redis_list, services
from messenger.inbox.models import Inbox

CAP = 3
PEOPLE = st.integers(0, 2)


class Messenger(RuleBasedStateMachine):
    """Each member has a device that polls and acknowledges, and one that resumes from a cursor."""

    def __init__(self, members):
        super().__init__()
        Conversation.objects.all().delete()
        Inbox.objects.all().delete()
        redis().flushall()
        self.members, self.numbers, self.sent, self.snapshot = members, count(), [], {}
        # What each member must receive, in order. A deleted message keeps its place.
        self.owed, self.deleted, self.read = defaultdict(list), set(), defaultdict(set)
        self.acknowledged, self.resumed = defaultdict(int), defaultdict(int)
        first = groups.start_group(members[0], members[1:], Draft("hello", "hello"))
        self.group = first.conversation_id
        for member in members[1:]:
            self.owed[member].append(first)

    def expected(self, member, after):
        numbered = list(enumerate(self.owed[member], start=1))[after:]
        return [(seq, "" if message in self.deleted else message.text) for seq, message in numbered]

    @rule(sender=PEOPLE, recipient=PEOPLE, burst=st.integers(1, CAP + 1))
    def send(self, sender, recipient, burst):
        sender, recipient = self.members[sender], self.members[recipient]
        for _ in range(burst):
            text = f"{next(self.numbers)} 𠮷📚"

            def attempt(text=text):
                if sender == recipient:
                    return post_message(participant_for(sender, self.group), Draft(text, text))
                return send_message(sender=sender, recipient=recipient, text=text, key=text)

            message = attempt()
            self.sent.append((attempt, message))
            for member in set(self.members) - {sender} if sender == recipient else [recipient]:
                self.owed[member].append(message)

    @precondition(lambda self: self.sent)
    @rule(which=st.integers(0))
    def retry(self, which):
        attempt, message = self.sent[which % len(self.sent)]
        assert attempt() == message

    @precondition(lambda self: self.sent)
    @rule(which=st.integers(0, CAP))
    def delete(self, which):
        _attempt, message = self.sent[-1 - which % len(self.sent)]
        delete_message(participant_for(message.sender, message.conversation_id), message.seq)
        self.deleted.add(message)

    @rule(who=PEOPLE, limit=st.integers(1, 2 * CAP))
    def acknowledge(self, who, limit):
        member = self.members[who]
        if page := queries.waiting_deliveries(member, limit=limit):
            services.acknowledge(member, page[-1]["seq"])
            self.acknowledged[member] += len(page)

    @rule(who=PEOPLE)
    def read_the_group(self, who):
        member = self.members[who]
        participant = participant_for(member, self.group)
        moves = participant.read_seq < participant.conversation.last_seq
        unread.mark_read(participant, participant.conversation.last_seq)
        owed = self.owed[member]
        self.read[member] |= {message for message in owed if message.conversation_id == self.group}
        while moves and set(owed[self.acknowledged[member] :][:1]) & self.read[member]:
            self.acknowledged[member] += 1

    @rule(who=PEOPLE)
    def reconnect(self, who):
        member = self.members[who]
        missed = queries.stored_deliveries(member.pk, after=self.resumed[member], limit=1000)
        assert [(i["seq"], i["text"]) for i in missed] == self.expected(
            member, self.resumed[member]
        )
        self.resumed[member] += len(missed)

    @rule()
    def empty_redis(self):
        redis().flushall()

    @rule()
    def back_redis_up(self):
        self.snapshot = {key: redis().dump(key) for key in redis().scan_iter("messenger:*")}

    @precondition(lambda self: self.snapshot)
    @rule()
    def bring_back_a_stale_redis(self):
        redis().flushall()
        for key, value in self.snapshot.items():
            redis().restore(key, 0, value)

    @invariant()
    def every_inbox_holds_what_is_unacknowledged(self):
        for member in self.members:
            assert len(redis_list.INBOX_LIST.stored(member.pk) or []) <= CAP
            waiting = [
                (item["seq"], item["text"])
                for item in queries.waiting_deliveries(member, limit=999)
            ]
            assert waiting == self.expected(member, self.acknowledged[member])
            waiting = set(self.owed[member]) - self.read[member] - self.deleted
            assert unread.unread_count(member) == len(waiting)


@pytest.fixture
def run(make_member, settings):
    settings.INBOX_CAP = CAP
    members = [make_member(name) for name in ("ann", "bob", "cleo")]
    options = hypothesis_settings(max_examples=15, stateful_step_count=25, phases=["generate"])
    return lambda: run_state_machine_as_test(lambda: Messenger(members), settings=options)


def test_the_promise_holds(run):
    run()


def test_it_would_not_if_the_list_were_simply_believed(run, monkeypatch):
    monkeypatch.setattr(queries, "_page", lambda entries, *_: [entry.item for entry in entries])
    with pytest.raises(AssertionError):
        run()
