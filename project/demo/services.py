"""Adds the demo to an empty site, through the site's own functions, and removes it."""

import random
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

from django.db import transaction
from django.utils import timezone

from accounts.models import Member
from accounts.services import create_member
from analytics.counters.services import start_ranking
from analytics.ranking.services import update_popularity
from core.db import after_commit
from core.errors import Conflict, Refusal
from core.jobs import start_soon
from messenger.conversations import mail
from messenger.conversations.models import Conversation, Participant
from messenger.conversations.services import send_message
from messenger.inbox.services import invalidate_inboxes
from project.demo import chapters, community, stock, traffic
from project.models import Demo
from project.privacy.services import delete_members
from shop.catalogue.models import Book, Reason, StockMovement
from shop.catalogue.services import delete_books
from shop.imports.services import import_file
from shop.orders.models import OrderLine
from shop.orders.queries import ordered_ebooks
from social.graph.services import follow_member
from social.recommendations.tasks import refresh_recommendations

CATALOGUE = Path(__file__).with_name("books.csv")


@transaction.atomic
def fill_empty_site() -> bool:
    """False, with nothing changed, if the site has books or members, or has had the demo."""
    others = Member.objects.filter(is_superuser=False)
    if Demo.objects.exists() or Book.objects.exists() or others.exists():
        return False
    chance = random.Random(0)
    import_file(CATALOGUE)
    chapters.add_serials()
    books = list(Book.objects.order_by("pk"))
    stock.add_editions()
    people = {
        username: create_member(username, name=name, bio=f"{bio}\n{community.MEMBER_NOTE}")
        for username, name, bio in community.MEMBERS
    }
    demo = Demo.objects.create()
    demo.books.set(Book.objects.all())
    demo.members.set(people.values())
    _add_follows(list(people.values()), chance)
    _add_conversations(people)
    community.add_clubs(people)
    _add_views(books, chance)
    community.add_shelves(people, chance)
    start_soon(refresh_recommendations)
    return True


def _add_follows(people: list[Member], chance: random.Random) -> None:
    for follower in people:
        for followed in chance.sample([p for p in people if p != follower], chance.randint(3, 5)):
            follow_member(follower, followed)


def _add_conversations(people: dict[str, Member]) -> None:
    for usernames, lines in community.CONVERSATIONS:
        one, other = (people[username] for username in usernames)
        for text, (sender, recipient) in zip(lines, cycle([(one, other), (other, one)])):
            follow_member(sender, recipient)
            send_message(sender=sender, recipient=recipient, text=text, key=text)


def _add_views(books: list[Book], chance: random.Random) -> None:
    traffic.add_traffic(books, chance)
    update_popularity()
    after_commit(start_ranking, timezone.localdate())


def welcome_member(user: Member, **signal: Any) -> None:
    """While the demo is there, a newcomer has a follower and a message to find."""
    demo = Demo.objects.filter(removed_at=None).first()
    if demo and (host := demo.members.filter(username=community.HOST, is_active=True).first()):
        with suppress(Refusal):  # A greeting is not worth a failed sign-up.
            follow_member(host, user)
            send_message(
                sender=host, recipient=user, text=community.WELCOME, key=f"welcome {user.pk}"
            )
        mail.skip_reminders(user)


class Removal(NamedTuple):
    books: int
    members: int
    kept_skus: list[str]


@transaction.atomic
def remove_demo() -> Removal:
    """All that is the owner's stays: orders, and any demo book edited, imported over, stocked,
    pre-ordered or bought as an e-book.
    """
    demo = Demo.objects.filter(removed_at=None).first()
    if demo is None:
        raise Conflict("This site has no demo to remove.")
    untouched = demo.books.filter(saved_at__lte=demo.filled_at)
    stocked = StockMovement.objects.filter(
        at__gt=demo.filled_at, reason__in=[Reason.DELIVERY, Reason.COUNT], change__gt=0
    )
    untouched = untouched.exclude(pk__in=stocked.values("edition__book"))
    unsold = untouched.exclude(pk__in=ordered_ebooks().values("book"))
    unsold = unsold.exclude(pk__in=OrderLine.objects.filter(awaited__gt=0).values("book"))
    books = list(unsold.values_list("pk", flat=True))
    members = list(demo.members.values_list("pk", flat=True))
    community.remove_clubs(members)
    _delete_conversations_with(members)
    delete_members(members)
    delete_books(books)
    traffic.remove_traffic()
    demo.removed_at = timezone.now()
    demo.save()
    return Removal(len(books), len(members), list(demo.books.values_list("sku", flat=True)))


def _delete_conversations_with(members: list[int]) -> None:
    """Not groups, in which real members may have written to each other."""
    direct = Conversation.objects.filter(members__in=members, kind=Conversation.Kind.DIRECT)
    ids = list(direct.values_list("pk", flat=True))
    seats = Participant.objects.filter(conversation__in=ids)
    invalidate_inboxes(set(seats.values_list("member_id", flat=True)))
    Conversation.objects.filter(pk__in=ids).delete()
