"""The numbered list of writes to the catalogue. It commits with them, so it misses none."""

import secrets
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import count
from typing import NamedTuple

from django.db import IntegrityError, connection, transaction
from django.utils import timezone

from shop.search.models import Revision

KEPT_FOR = timedelta(days=1)


class Stamp(NamedTuple):
    number: int = 0
    token: str = ""


@dataclass
class Changed:
    books: set[int] = field(default_factory=set)
    figures: set[int] = field(default_factory=set)
    tags: set[str] = field(default_factory=set)


def record(
    *, books: Collection[int] = (), figures: Collection[int] = (), tags: Collection[str] = ()
) -> None:
    """Call it last in the transaction: other writers of the catalogue wait from here on."""
    if not (books or figures or tags):
        return
    changed = {"books": list(books), "figures": list(figures), "tags": list(tags)}
    # A number is taken only once the one before it has committed, so revisions commit in order.
    # Of two writers that take the same, the second waits for the first, then takes the next.
    for number in count(latest().number + 1):
        with suppress(IntegrityError), transaction.atomic():
            Revision.objects.create(number=number, token=secrets.token_hex(8), **changed)
            return


def latest() -> Stamp:
    # Every search asks this, and the ORM would take three times as long as the database.
    with connection.cursor() as cursor:
        table = Revision._meta.db_table
        cursor.execute(f"SELECT number, token FROM {table} ORDER BY number DESC LIMIT 1")
        return Stamp(*cursor.fetchone() or ())


def between(known: Stamp, newest: Stamp) -> Changed | None:
    """What changed after `known`; None if the journal does not go back to it."""
    revisions = Revision.objects.filter(number__range=(known.number, newest.number))
    rows = list(revisions.order_by("number"))
    if not rows or Stamp(rows[0].number, rows[0].token) != known:
        return None
    changed = Changed()
    for revision in rows[1:]:
        changed.books.update(revision.books)
        changed.figures.update(revision.figures)
        changed.tags.update(revision.tags)
    return changed


def trim() -> None:
    """Keeps the last of the old revisions too, since an idle process may stand at it."""
    old = Revision.objects.filter(made_at__lt=timezone.now() - KEPT_FOR)
    if last := old.order_by("number").values_list("number", flat=True).last():
        Revision.objects.filter(number__lt=last).delete()
