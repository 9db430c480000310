"""Imports a file of who likes which book, a batch at a time."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from django.db import connection
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.queries import is_username
from accounts.services import get_or_create_members
from core.batches import batched
from core.db import atomic_write
from core.errors import Invalid
from core.tables.reader import Row
from shop.catalogue.models import Book
from shop.imports.cells import read_sku
from social.imports.exports import UNDATED_AGE
from social.shelves.models import Audience, Entry, StandardShelf, wider_than

COLUMNS = {
    "member": ["member", "username", "user", "reader", "membername", "memberid", "userid", "login"],
    "sku": ["sku", "booksku", "book", "item", "bookid", "itemid", "productcode", "itemcode"],
}
BATCH_SIZE = 5000


@dataclass
class Counts:
    added: int = 0
    unchanged: int = 0
    skipped: int = 0


def import_likes(
    rows: Iterable[Row],
    *,
    skip: Callable[[int, str], object],
    show_progress: Callable[[int], object],
) -> Counts:
    """Creates the members that are missing. A like that exists is left as it is."""
    books, counts = dict(Book.objects.values_list("sku", "pk")), Counts()
    members: dict[str, int] = {}  # By the name as the file spells it.
    for batch in batched(rows, BATCH_SIZE):
        likes = []
        for row in batch:
            try:
                likes.append(_parse_row(row, books, members))
            except Invalid as problem:
                skip(row.line, str(problem))
                counts.skipped += 1
        new = [name for name, _book in likes if name not in members]
        ids = get_or_create_members(new)
        members.update((name, ids[name.lower()]) for name in new)
        added = _insert_likes({(members[name], book) for name, book in likes})
        counts.added += added
        counts.unchanged += len(likes) - added
        show_progress(batch[-1].line)
    return counts


def _parse_row(row: Row, books: dict[str, int], members: dict[str, int]) -> tuple[str, int]:
    """Returns the username and the book's id."""
    if row.problem:
        raise Invalid(row.problem)
    name, sku = row.cells.get("member", "").removeprefix("@"), row.cells.get("sku", "")
    if not (name and sku):
        raise Invalid(_("It needs both a member and a SKU."))
    if name not in members and not is_username(name):
        raise Invalid(_("%(name)r cannot be a username.") % {"name": name[:60]})
    if not (book := books.get(sku) or books.get(read_sku(sku))):
        raise Invalid(_("No book has the SKU %(sku)r.") % {"sku": sku[:80]})
    return name, book


@atomic_write
def _insert_likes(pairs: set[tuple[int, int]]) -> int:
    """Returns how many were not liked before. An entry that exists is shown no more widely."""
    if not pairs:
        return 0
    # By hand, since the ORM is slow to build statements this long.
    with connection.cursor() as cursor:
        listed = ",".join(f"({member:d},{book:d})" for member, book in sorted(pairs))
        if connection.vendor == "sqlite":  # It looks a bare list up without the index.
            listed = f"SELECT * FROM (VALUES {listed})"
        cursor.execute(
            "SELECT member_id, book_id, id, is_liked FROM social_entry "
            f"WHERE (member_id, book_id) IN ({listed})"
        )
        existing = cursor.fetchall()
        absent = sorted(pairs.difference(row[:2] for row in existing))
        at = connection.ops.adapt_datetimefield_value(timezone.now() - UNDATED_AGE)
        cursor.executemany(
            "INSERT INTO social_entry (member_id, book_id, status, is_liked, audience, changed_at) "
            "VALUES (%s, %s, %s, %s, %s, %s)",
            [(member, book, "", 1, Audience.EVERYONE.value, at) for member, book in absent],
        )
    unliked = [pk for _member, _book, pk, is_liked in existing if not is_liked]
    added = len(absent) + Entry.objects.filter(pk__in=unliked).update(is_liked=True)
    _keep_private(pairs, set(absent))
    return added


def _keep_private(pairs: set[tuple[int, int]], new: set[tuple[int, int]]) -> None:
    """For the members who have narrowed their whole library, or their Liked shelf."""
    likers = {member for member, _book in pairs}
    for shelf in StandardShelf.objects.filter(member__in=likers, key__in=["all", "liked"]):
        covered = new if shelf.key == "all" else pairs
        Entry.objects.filter(
            member=shelf.member_id,
            book__in=[book for member, book in covered if member == shelf.member_id],
            audience__in=wider_than(shelf.audience),
        ).update(audience=shelf.audience)
