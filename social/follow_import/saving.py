"""Saves a file's follows a batch at a time, and tells nobody."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from django.db import connection
from django.db.models.constants import OnConflict
from django.utils.translation import gettext as _

from accounts.services import get_or_create_members
from core import db
from core.batches import batched
from core.db import after_commit, atomic_write
from core.errors import Invalid
from core.tables.reader import Row
from social import edges, fading, nearest, standing
from social.follow_import.rows import RowReader, Wanted
from social.models import Follow, FollowRequest

ROWS_AT_ONCE = 5000
NAMES_REMEMBERED = 500_000
INSERT = """{insert} social_follow
    (follower_id, followed_id, weight, since, active_at, strength, first_strength, awaits_notice)
    VALUES (%s, %s, %s, %s, %s, %s, %s, %s)"""

Pair = tuple[int, int]


@dataclass
class Tally:
    added: int = 0
    requested: int = 0
    unchanged: int = 0
    skipped: int = 0


def import_follows(
    rows: Iterable[Row],
    *,
    day_first: bool | None = None,
    skip: Callable[[int, str], object],
    reached_line: Callable[[int], object] = bool,
) -> Tally:
    """A follow that exists is left as it is. One of a private member becomes a request.

    `rows` may be gone through twice, as a `Table` or a list can.
    """
    reader, tally = RowReader(rows, day_first=day_first), Tally()
    ids: dict[str, int] = {}
    touched: set[int] = set()
    try:
        for batch in batched(rows, ROWS_AT_ONCE):
            wanted, problems = _read(batch, reader)
            if len(ids) > NAMES_REMEMBERED:
                ids.clear()
            names = (name for one in wanted for name in (one.follower, one.followed))
            ids |= get_or_create_members(name for name in names if name.lower() not in ids)
            pairs = [
                ((ids[one.follower.lower()], ids[one.followed.lower()]), one) for one in wanted
            ]
            touched.update(pk for pair, _one in pairs for pk in pair)
            added, requested, refused = _save(pairs)
            for line, reason in sorted(problems + refused):
                skip(line, reason)
            tally.added += added
            tally.requested += requested
            tally.unchanged += len(pairs) - added - requested - len(refused)
            tally.skipped += len(problems) + len(refused)
            reached_line(batch[-1].line)
    finally:
        # Once, since most members appear in many batches.
        after_commit(edges.forget, list(touched))
        after_commit(standing.forget)
    after_commit(nearest.build, sorted(touched))
    return tally


def _read(rows: list[Row], reader: RowReader) -> tuple[list[Wanted], list[tuple[int, str]]]:
    wanted, problems = [], []
    for row in rows:
        try:
            wanted.append(reader.read(row))
        except Invalid as problem:
            problems.append((row.line, str(problem)))
    return wanted, problems


@atomic_write
def _save(pairs: Sequence[tuple[Pair, Wanted]]) -> tuple[int, int, list[tuple[int, str]]]:
    """How many follows and requests are new, and the lines refused."""
    if not pairs:
        return 0, 0, []
    listed = ",".join(map(str, sorted({pk for pair, _one in pairs for pk in pair})))
    # The locks of `graph.follow`, so that no block slips in between the check and the insert.
    members = f"SELECT id, is_private FROM accounts_member WHERE id IN ({listed}) ORDER BY id"
    is_private = dict(db.fetch(db.for_update(members)))
    blocks = db.fetch(
        f"SELECT blocker_id, blocked_id FROM social_block WHERE blocker_id IN ({listed})"
    )
    barred = {*blocks, *((blocked, blocker) for blocker, blocked in blocks)}
    follows: dict[Pair, Wanted] = {}
    requests: dict[Pair, Wanted] = {}
    refused = []
    for pair, one in pairs:
        if pair in barred:
            refused.append((one.line, _("One of these members has blocked the other.")))
        elif not (pair[0] in is_private and pair[1] in is_private):
            refused.append((one.line, _("One of these members has just been deleted.")))
        else:
            (requests if is_private[pair[1]] else follows).setdefault(pair, one)
    asked = db.fetch(
        "SELECT follower_id, followed_id, id FROM social_followrequest "
        f"WHERE follower_id IN ({listed})"
    )
    # Left from when the member was private.
    FollowRequest.objects.filter(pk__in=[row[2] for row in asked if row[:2] in follows]).delete()
    for row in asked:
        requests.pop(row[:2], None)
    return _follow(follows), _request(requests), refused


def _follow(follows: dict[Pair, Wanted]) -> int:
    if not follows:
        return 0
    rows = []
    for pair, one in follows.items():
        at = connection.ops.adapt_datetimefield_value(one.since)
        strength = fading.strength_of(one.weight, one.since)
        rows.append((*pair, one.weight, at, at, strength, strength, False))
    insert = connection.ops.insert_statement(on_conflict=OnConflict.IGNORE)
    with connection.cursor() as cursor:  # The ORM takes several times as long.
        cursor.executemany(INSERT.format(insert=insert), rows)
        return int(cursor.rowcount)


def _request(requests: dict[Pair, Wanted]) -> int:
    if not requests:
        return 0
    followers, followed = zip(*requests, strict=True)
    held = Follow.objects.filter(follower__in=set(followers), followed__in=set(followed))
    new = requests.keys() - set(held.values_list("follower_id", "followed_id"))
    FollowRequest.objects.bulk_create(
        FollowRequest(follower_id=pair[0], followed_id=pair[1], since=one.since)
        for pair, one in requests.items()
        if pair in new
    )
    return len(new)
