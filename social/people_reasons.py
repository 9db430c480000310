"""Why a person is suggested: from follows that anyone may see, never from weights or messages."""

from collections.abc import Callable, Collection
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from accounts.models import Member
from core import db

FOLLOWERS_AMONG = """
    SELECT follower_id FROM social_follow {by_pair}
    WHERE followed_id = %s AND follower_id IN ({people})"""
# For each person, how many public members whom the viewer follows are joined to them, and one.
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


def reasons_for(member: Member, people: Collection[Member]) -> dict[int, str]:
    """By id, for those who are joined to the member or to someone the member follows."""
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
