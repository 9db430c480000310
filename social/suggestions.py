"""People you may know. The walk proposes them, and SQL decides who may be shown."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.utils.translation import gettext as _

from accounts.models import Member
from core import db
from core.batches import batched
from core.db import atomic_write
from core.errors import Invalid
from social import circles, standing, walk
from social.models import DismissedPerson
from social.people_reasons import reasons_for

CHECKED_AT_A_TIME = 80

STRANGERS = f"""
    SELECT id, is_private FROM accounts_member person
    WHERE id IN ({{ids}}) AND id <> {{viewer}} AND is_active AND is_confirmed
    AND {walk.NO_BLOCK} AND NOT {walk.IS_FOLLOWED}
    AND NOT EXISTS (SELECT 1 FROM social_followrequest
        WHERE follower_id = {{viewer}} AND followed_id = person.id)
    AND NOT EXISTS (SELECT 1 FROM social_dismissedperson
        WHERE member_id = {{viewer}} AND person_id = person.id)"""


@dataclass(frozen=True)
class Suggestion:
    member: Member
    reason: str


def people_for(member: Member, limit: int) -> list[Suggestion]:
    arrivals = walk.from_member(member.pk, viewer=member.pk)
    near = set(arrivals.members[arrivals.was_reached].tolist())
    plain_reasons = {
        pk: _("Near your circle of readers") if pk in near else _("Among the most active here")
        for pk in _best(arrivals, member.pk, limit)
    }
    if len(plain_reasons) < limit:
        popular = most_followed()
        strangers = _strangers(member.pk, popular)
        for pk in popular:
            if pk in strangers and not strangers[pk] and len(plain_reasons) < limit:
                plain_reasons.setdefault(pk, _("Among the most followed here"))
    people = _members(list(plain_reasons))
    reasons = plain_reasons | reasons_for(member, people)
    return [Suggestion(person, reasons[person.pk]) for person in people]


def around(member: Member, viewer: Member | None, limit: int) -> list[Member]:
    """Readers in the same circles as the member, whom neither of the two follows yet."""
    if member == viewer or not circles.is_open_to(viewer, member):
        return []
    viewer_id = viewer.pk if viewer else 0
    arrivals = walk.from_member(member.pk, viewer=viewer_id)
    return _members(_best(arrivals, viewer_id, limit, apart_from=member))


@atomic_write
def dismiss(member: Member, person: Member) -> None:
    """For good. The person is not told, and can still be found and followed."""
    if member == person:
        raise Invalid(_("You are never suggested to yourself."))
    DismissedPerson.objects.get_or_create(member=member, person=person)


def most_followed() -> list[int]:
    return standing.most_followed()


def _best(
    arrivals: walk.Arrivals, viewer: int, limit: int, apart_from: Member | None = None
) -> list[int]:
    members, scores, public = arrivals.members.tolist(), {}, 0
    for places in batched(range(len(members)), CHECKED_AT_A_TIME):
        strangers = _strangers(viewer, (members[place] for place in places), apart_from)
        for place in places:
            if (pk := members[place]) in strangers:
                scores[pk] = (arrivals.discreet_scores if strangers[pk] else arrivals.scores)[place]
                public += not strangers[pk]
        if public >= limit:  # No later score can be higher than theirs.
            break
    return sorted((pk for pk in scores if scores[pk]), key=lambda pk: -scores[pk])[:limit]


def _strangers(
    viewer: int, ids: Iterable[int], apart_from: Member | None = None
) -> dict[int, bool]:
    """Those whom the viewer could follow and has not dismissed, and whether each is private."""
    if not (listed := ",".join(map(str, ids))):
        return {}
    query = STRANGERS.format(ids=listed, viewer=int(viewer))
    if apart_from:
        query += f" AND NOT {walk.IS_FOLLOWED.format(viewer=int(apart_from.pk))}"
    return {pk: bool(is_private) for pk, is_private in db.fetch(query)}


def _members(ids: list[int]) -> list[Member]:
    found = Member.objects.in_bulk(ids)
    return [found[pk] for pk in ids if pk in found]
