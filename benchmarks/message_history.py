"""Whether opening an inbox or a conversation slows down as stored messages grow.

python -m benchmarks.message_history

One member's 20 conversations hold every message, and all of them wait unacknowledged in that
member's inbox: the worst case for each page.
"""

from collections.abc import Callable
from statistics import median
from typing import Any

from django.test import Client

from benchmarks import bare_sql, timing
from benchmarks.site import throwaway_site
from benchmarks.tables import print_header

SIZES = (10_000, 1_000_000)
CONVERSATIONS = 20
ROUNDS = 100


def execute(sql: str) -> None:
    bare_sql.execute(sql)


def fill(name: str, messages: int) -> tuple[Any, int]:
    """Returns the member, and one of their conversations."""
    from accounts.models import Member
    from messenger.conversations.models import Conversation
    from messenger.conversations.services import send_message
    from messenger.inbox.models import Inbox

    reader, each = Member.objects.create(username=name), messages // CONVERSATIONS
    for number in range(CONVERSATIONS):
        writer = Member.objects.create(username=f"{name}-{number}")
        pk = send_message(
            sender=writer, recipient=reader, text="Hello", key="first"
        ).conversation_id
        execute(
            "INSERT INTO messenger_message (conversation_id, seq, sender_id, key_digest, text,"
            " search_text, book_sku, is_event, sent_at)"
            f" SELECT {pk}, seq, {writer.pk}, SHA2(seq, 256), REPEAT('Some words. ', 8),"
            f" REPEAT('some words. ', 8), '', 0, NOW() FROM seq_2_to_{each}"
        )
        execute(
            "INSERT INTO messenger_delivery (inbox_id, seq, message_id)"
            f" SELECT {reader.pk}, {number * each} + seq, id FROM messenger_message"
            f" WHERE conversation_id = {pk} AND seq > 1"
        )
        Conversation.objects.filter(pk=pk).update(last_seq=each)
        Inbox.objects.filter(pk=reader.pk).update(last_seq=(number + 1) * each)
    execute("ANALYZE TABLE messenger_message, messenger_delivery")
    return reader, pk


def milliseconds(ask: Callable[[], Any]) -> float:
    def answered() -> None:
        if (status := ask().status_code) != 200:
            raise SystemExit(f"A page answered {status}.")

    return timing.milliseconds(answered)


def pages(reader: Any, conversation: int) -> dict[str, Callable[[], Any]]:
    from accounts import tokens

    client = Client(
        headers={"Host": "localhost", "Authorization": f"Bearer {tokens.issue_token(reader)}"}
    )
    client.force_login(reader)
    return {
        "Inbox, API": lambda: client.get("/api/v1/inbox"),
        "List of conversations": lambda: client.get("/messages/"),
        "A conversation": lambda: client.get(f"/messages/{conversation}/?at=250"),
        "Its history, API": lambda: client.get(f"/api/v1/conversations/{conversation}/messages"),
        # It stores no messages, so its ratio is the machine's own drift.
        "Peer: the empty cart": lambda: client.get("/cart/"),
    }


def main() -> None:
    times: dict[str, list[float]] = {}
    with throwaway_site():
        for size, before in zip(SIZES, (0, *SIZES), strict=False):
            asked = pages(*fill(f"reader{size}", size - before))
            rounds = [{n: milliseconds(ask) for n, ask in asked.items()} for _ in range(ROUNDS)]
            for name in asked:
                times.setdefault(name, []).append(median(row[name] for row in rounds))
    print_header("Median", f"{SIZES[0]:,} messages", f"{SIZES[1]:,}", "Ratio")
    for name, (small, large) in times.items():
        print(f"| {name} | {small:.1f} ms | {large:.1f} ms | {large / small:.2f} |")


if __name__ == "__main__":
    main()
