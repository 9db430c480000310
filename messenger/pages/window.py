"""Which part of a conversation a page shows."""

from dataclasses import dataclass

from django.http import QueryDict

from messenger import history
from messenger.models import Message, Seat

PAGE_SIZE = 50
# How many messages stand above the one that a page opens at.
LEAD_IN = 5


@dataclass(frozen=True)
class Window:
    seat: Seat
    shown: list[Message]
    sought: int | None = None
    first_unread: int | None = None

    @property
    def first(self) -> int:
        return self.shown[0].seq if self.shown else self.seat.first_seq

    @property
    def last(self) -> int:
        return self.shown[-1].seq if self.shown else self.seat.first_seq - 1

    @property
    def has_earlier(self) -> bool:
        return self.first > history.oldest(self.seat)

    @property
    def has_later(self) -> bool:
        return self.last < self.seat.conversation.last_seq


def number(query: QueryDict, name: str) -> int | None:
    text = query.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 16 else None


def window_for(seat: Seat, query: QueryDict) -> Window:
    """`before`, `after` or `at` a number, or the `latest`. By default, at the first unread."""
    before, after, at = (number(query, name) for name in ("before", "after", "at"))
    if before and before > history.oldest(seat):
        return Window(seat, history.before(seat, before, PAGE_SIZE))
    if after is not None and after < seat.conversation.last_seq:
        return Window(seat, history.after(seat, after, PAGE_SIZE), sought=after + 1)
    if at is not None:
        return Window(seat, _around(seat, at), sought=at)
    if "latest" in query or not seat.unread:
        return Window(seat, history.before(seat, None, PAGE_SIZE))
    shown = _around(seat, seat.read_seq + 1)
    readable = (m for m in shown if not (m.deleted_at or m.is_hidden))
    unread = (m.seq for m in readable if m.seq > seat.read_seq and m.sender_id != seat.member_id)
    return Window(seat, shown, first_unread=next(unread, None))


def _around(seat: Seat, seq: int) -> list[Message]:
    latest_page = seat.conversation.last_seq - PAGE_SIZE
    return history.after(seat, min(seq - 1 - LEAD_IN, latest_page), PAGE_SIZE)
