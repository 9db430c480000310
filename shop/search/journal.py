"""The numbered journal of catalogue changes. An entry commits together with its change."""

import secrets
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import count
from typing import Any, NamedTuple

from django.db import IntegrityError, connection, transaction
from django.utils import timezone

from shop.search.models import Revision

RETENTION = timedelta(days=1)


class Version(NamedTuple):
    number: int = 0
    token: str = ""


@dataclass
class Changes:
    books: set[int] = field(default_factory=set)
    figures: set[int] = field(default_factory=set)
    tags: set[str] = field(default_factory=set)


def record_changes(
    *, books: Collection[int] = (), figures: Collection[int] = (), tags: Collection[str] = ()
) -> None:
    """Call it last in the transaction: other writers of the catalogue wait from here on."""
    if books or figures or tags:
        add_revision(books=list(books), figures=list(figures), tags=list(tags))


def add_revision(**changed: list[Any]) -> None:
    """Even an empty one has each index read the synonyms and choices again."""
    # A number is taken only once the one before it has committed, so revisions commit in order.
    # Of two writers that take the same, the second waits for the first, then takes the next.
    for number in count(latest_version().number + 1):
        with suppress(IntegrityError), transaction.atomic():
            Revision.objects.create(number=number, token=secrets.token_hex(8), **changed)
            return


def latest_version() -> Version:
    # Every search asks this, and the ORM would take three times as long as the database.
    with connection.cursor() as cursor:
        table = Revision._meta.db_table
        cursor.execute(f"SELECT number, token FROM {table} ORDER BY number DESC LIMIT 1")
        return Version(*cursor.fetchone() or ())


def changes_between(known: Version, newest: Version) -> Changes | None:
    """What changed after `known`; None if the journal does not go back to it."""
    revisions = Revision.objects.filter(number__range=(known.number, newest.number))
    rows = list(revisions.order_by("number"))
    if not rows or Version(rows[0].number, rows[0].token) != known:
        return None
    changed = Changes()
    for revision in rows[1:]:
        changed.books.update(revision.books)
        changed.figures.update(revision.figures)
        changed.tags.update(revision.tags)
    return changed


def invalidate_indexes() -> None:
    """No index finds its version in the journal any more, so each is built again from SQL."""
    Revision.objects.update(token=secrets.token_hex(8))


def trim() -> None:
    """Keeps the last of the old revisions too, since an idle process may still be at it."""
    old = Revision.objects.filter(made_at__lt=timezone.now() - RETENTION)
    if last := old.order_by("number").values_list("number", flat=True).last():
        Revision.objects.filter(number__lt=last).delete()
