"""People you may know. A `walk` along follows, and books in common, propose them.

SQL checks them. The queries are raw, because each runs for every list that the benchmark times.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from numpy.typing import NDArray

from accounts.models import Member
from core import db
from core.batches import batched
from shop.catalogue.models import Book
from social.graph import popularity
from social.graph.edges import NEAREST, Edges, own_edges
from social.graph.queries import can_see_follows
from social.graph.strength import half_lives_in_sql
from social.recommendations.walk import DEFAULT_BLEND, Walk, candidates, learned_blend
from social.shelves.models import LIKED_FROM_STARS, Audience

CHECKED_AT_A_TIME = 80

FAVOURITES, READERS_OF_EACH = 12, 30

Alike = dict[int, dict[str, float]]  # By member: the titles in common, each with its weight.

LATEST_FOLLOW = "SELECT {since} FROM social_follow"
IS_FAVOURITE = f"(is_liked OR rating >= {LIKED_FROM_STARS})"
OWN_FAVOURITES = f"""
    SELECT book_id, title FROM social_entry JOIN shop_book book ON book.id = book_id AND is_listed
    WHERE member_id = %s AND {IS_FAVOURITE} ORDER BY changed_at DESC LIMIT {FAVOURITES}"""
SAME_FAVOURITE = f"""SELECT * FROM (
    SELECT member_id, book_id FROM social_entry entry
    WHERE book_id = %s AND {IS_FAVOURITE} AND audience = '{Audience.EVERYONE}'
    AND (SELECT is_active AND is_confirmed AND NOT is_private FROM accounts_member
        WHERE accounts_member.id = member_id)
    LIMIT {READERS_OF_EACH}) readers"""
NO_BLOCK = """
    NOT EXISTS (SELECT 1 FROM social_block WHERE blocker_id = {viewer} AND blocked_id = person.id)
    AND NOT EXISTS (
        SELECT 1 FROM social_block WHERE blocker_id = person.id AND blocked_id = {viewer})"""
IS_FOLLOWED = """
    EXISTS (SELECT 1 FROM social_follow WHERE follower_id = {viewer} AND followed_id = person.id)"""
PASSABLE = f"""
    SELECT id FROM accounts_member person WHERE id IN ({{ids}}) AND is_active AND is_confirmed
    AND {NO_BLOCK} AND (NOT is_private OR {IS_FOLLOWED})"""

SUGGESTIBLE = f"""
    SELECT id, is_private FROM accounts_member person
    WHERE id IN ({{ids}}) AND id <> {{viewer}} AND is_active AND is_confirmed
    AND {NO_BLOCK} AND NOT {IS_FOLLOWED}
    AND NOT EXISTS (SELECT 1 FROM social_followrequest
        WHERE follower_id = {{viewer}} AND followed_id = person.id)
    AND NOT EXISTS (SELECT 1 FROM social_dismissedperson
        WHERE member_id = {{viewer}} AND person_id = person.id)"""

FOLLOWERS_AMONG = """
    SELECT follower_id FROM social_follow {by_pair}
    WHERE followed_id = %s AND follower_id IN ({people})"""
# For each person: how many public members that the viewer follows link to them, and one of these.
THROUGH_FOLLOWED = """
    SELECT shared.person, shared.how_many, named.name, named.username FROM (
        SELECT theirs.{person} AS person, COUNT(*) AS how_many, MIN(known.id) AS first_id
        FROM social_follow mine {by_pair}
        JOIN social_follow theirs {by_pair}
            ON theirs.{known} = mine.followed_id AND theirs.{person} IN ({people})
        JOIN accounts_member known ON known.id = mine.followed_id
        WHERE mine.follower_id = %s
        AND known.is_active AND known.is_confirmed AND NOT known.is_private
        GROUP BY theirs.{person}
    ) shared JOIN accounts_member named ON named.id = shared.first_id"""


@dataclass(frozen=True)
class SuggestedPerson:
    member: Member
    reason: str


def people_for(member: Member, limit: int) -> list[SuggestedPerson]:
    alike = _readers_alike(member)
    walk = walk_from(member.pk, viewer=member.pk, alike=alike)
    near = set(walk.members[walk.was_reached].tolist())
    plain_reasons = {
        pk: _("Near your circle of readers") if pk in near else _("Among the most active here")
        for pk in _best(walk, member.pk, limit)
    }
    if len(plain_reasons) < limit:
        popular = popularity.most_followed()
        is_private = _suggestible(member.pk, popular)
        for pk in popular:
            if pk in is_private and not is_private[pk] and len(plain_reasons) < limit:
                plain_reasons.setdefault(pk, _("Among the most followed here"))
    people = _members(list(plain_reasons))
    by_books = {pk: _also_enjoyed(alike[pk]) for pk in plain_reasons if pk in alike}
    reasons = plain_reasons | by_books | _reasons(member, people)
    return [SuggestedPerson(person, reasons[person.pk]) for person in people]


def people_near(member: Member, viewer: Member | None, limit: int) -> list[Member]:
    """Readers in the same circles as the member, whom neither of the two follows yet."""
    if member == viewer or not can_see_follows(viewer, member):
        return []
    viewer_id = viewer.pk if viewer else 0
    walk = walk_from(member.pk, viewer=viewer_id)
    return _members(_best(walk, viewer_id, limit, apart_from=member))


def _best(walk: Walk, viewer: int, limit: int, apart_from: Member | None = None) -> list[int]:
    members, scores, public = walk.members.tolist(), {}, 0
    for positions in batched(range(len(members)), CHECKED_AT_A_TIME):
        is_private = _suggestible(viewer, (members[position] for position in positions), apart_from)
        for position in positions:
            if (pk := members[position]) in is_private:
                scores[pk] = (walk.private_scores if is_private[pk] else walk.scores)[position]
                public += not is_private[pk]
        if public >= limit:  # No later member can score higher than these.
            break
    return sorted((pk for pk in scores if scores[pk]), key=lambda pk: -scores[pk])[:limit]


def _suggestible(
    viewer: int, ids: Iterable[int], apart_from: Member | None = None
) -> dict[int, bool]:
    """Those whom the viewer could follow and has not dismissed, and whether each is private."""
    if not (listed := ",".join(map(str, ids))):
        return {}
    query = SUGGESTIBLE.format(ids=listed, viewer=int(viewer))
    if apart_from:
        query += f" AND NOT {IS_FOLLOWED.format(viewer=int(apart_from.pk))}"
    return {pk: bool(is_private) for pk, is_private in db.fetch(query)}


def _members(ids: list[int]) -> list[Member]:
    found = Member.objects.in_bulk(ids)
    return [found[pk] for pk in ids if pk in found]


# The walk


class Today:
    """The graph as the viewer may walk it. `viewer` is 0 for a guest."""

    def __init__(self, viewer: int) -> None:
        self.viewer = viewer

    def own_edges(self, member: int) -> Edges:
        return own_edges(member)

    def edges_of(self, members: list[int]) -> list[Edges]:
        return NEAREST.of(members)

    def passable(self, members: Collection[int]) -> Collection[int]:
        query = PASSABLE.format(ids=",".join(map(str, members)), viewer=int(self.viewer))
        return {pk for (pk,) in db.fetch(query)}

    def activity(self) -> NDArray[np.void]:
        return popularity.activity()

    def latest(self) -> float:
        return float(
            db.fetch(LATEST_FOLLOW.format(since=half_lives_in_sql("MAX(since)")))[0][0] or 0
        )


def walk_from(start: int, *, viewer: int, alike: Alike | None = None) -> Walk:
    """Someone else's walk finds only the people around them."""
    is_own = start == viewer
    shares = {pk: sum(books.values()) for pk, books in (alike or {}).items()}
    found = candidates(Today(viewer), start, is_own=is_own, alike=shares)
    return found.ranked(learned_blend() if is_own else DEFAULT_BLEND)


def _readers_alike(member: Member) -> Alike:
    """A book counts for less the more people have it. Only others' public entries count."""
    if not (own := db.fetch(OWN_FAVOURITES, member.pk)):
        return {}
    query = " UNION ALL ".join([SAME_FAVOURITE] * len(own))
    rows = db.fetch(query, *(book for book, _title in own))
    readers, titles = Counter(book for _reader, book in rows), dict(own)
    alike: Alike = defaultdict(dict)
    for reader, book in rows:
        if reader != member.pk:
            alike[reader][titles[book]] = readers[book] ** -0.5
    return alike


# Reasons. They name only follows that anyone may see, and never weights or messages.


def _reasons(member: Member, people: Collection[Member]) -> dict[int, str]:
    """By id, for those who are linked to the member or to someone the member follows."""
    if not people:
        return {}
    ids = [person.pk for person in people]
    reasons = {pk: _("Follows you") for (pk,) in _fetch(FOLLOWERS_AMONG, member, ids)}
    ids = [pk for pk in ids if pk not in reasons]
    reasons |= _through(member, ids, _followed_by, person="followed_id", known="follower_id")
    ids = [person.pk for person in people if person.pk not in reasons and not person.is_private]
    return reasons | _through(member, ids, _also_follows, person="follower_id", known="followed_id")


def _through(
    member: Member, ids: list[int], wording: Callable[[int], str], **columns: str
) -> dict[int, str]:
    if not ids:
        return {}
    return {
        pk: wording(count - 1) % {"name": name or username, "count": count - 1}
        for pk, count, name, username in _fetch(THROUGH_FOLLOWED, member, ids, **columns)
    }


def _fetch(query: str, member: Member, ids: list[int], **columns: str) -> list[tuple[Any, ...]]:
    people, by_pair = ",".join(map(str, ids)), db.force_index("one_follow_per_pair")
    return db.fetch(query.format(people=people, by_pair=by_pair, **columns), member.pk)


def _followed_by(others: int) -> str:
    if not others:
        return _("Followed by %(name)s")
    return ngettext(
        "Followed by %(name)s and %(count)d other",
        "Followed by %(name)s and %(count)d others",
        others,
    )


def _also_follows(others: int) -> str:
    if not others:
        return _("Follows %(name)s, as you do")
    return ngettext(
        "Follows %(name)s and %(count)d other, as you do",
        "Follows %(name)s and %(count)d others, as you do",
        others,
    )


def _also_enjoyed(titles: dict[str, float]) -> str:
    others = len(titles) - 1
    facts = {"title": Book(title=max(titles, key=titles.__getitem__)).cover_title, "count": others}
    if not others:
        return _("Also enjoyed %(title)s") % facts
    return (
        ngettext(
            "Also enjoyed %(title)s and %(count)d other book",
            "Also enjoyed %(title)s and %(count)d other books",
            others,
        )
        % facts
    )
